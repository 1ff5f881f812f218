package prompt

import (
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"the-loop/internal/harness"
	"the-loop/internal/home"
)

var subject = Subject{Item: "octo/repo#15", Number: 15, URL: "https://github.com/octo/repo/issues/15"}

func render(t *testing.T, r *Renderer, m Message) string {
	t.Helper()
	text, err := r.Render(m)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func plainRenderer(t *testing.T) *Renderer {
	return NewRenderer(home.Dir(t.TempDir()), func(err error) { t.Error(err) })
}

func writeTemplate(t *testing.T, dir home.Dir, name, text string) {
	t.Helper()
	if err := os.MkdirAll(dir.Path("templates"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir.Path("templates", name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTheTaskSaysHowToWork(t *testing.T) {
	t.Parallel()
	text := render(t, plainRenderer(t), Task{Subject: subject, Actor: "octocat", Trusted: true, Title: "Login", Body: "It is flaky.", Branch: "work"})
	for _, want := range []string{
		"octocat asks", "Login", "It is flaky.", subject.URL, "branch `work`", harness.MarkerPrefix, "operator's work requests",
		"existing discussion", "Closes #15", "Answer on the ticket", AgentMark,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}

func TestAStrangersTextCannotLeaveItsBlockOrPassForAHeader(t *testing.T) {
	t.Parallel()
	r := plainRenderer(t)
	word := rapid.SampledFrom([]string{"`", "```", "\n", "\r\n", "x", " ", harness.MarkerPrefix, "[", "the-loop "})
	rapid.Check(t, func(rt *rapid.T) {
		theirs := strings.Join(rapid.SliceOfN(word, 1, 12).Draw(rt, "words"), "")
		text := render(t, r, Task{Subject: subject, Author: "stranger", Title: theirs, Body: theirs})
		if strings.Count(text, harness.MarkerPrefix) != 1 || !strings.Contains(text, "not an operator") {
			rt.Fatalf("got:\n%s", text)
		}
		edge, inside, _ := strings.Cut(fence(theirs), "\n")
		if !strings.Contains(text, fence(theirs)) || strings.Index(inside, edge) != len(inside)-len(edge) {
			rt.Fatalf("the block ends early:\n%s", text)
		}
	})
}

func TestAUsersTemplateIsFollowedAsItChanges(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	r := NewRenderer(dir, func(err error) { t.Error(err) })
	m := Comment{Subject: subject, Actor: "octocat", Body: "{{.Item}}"}
	for text, want := range map[string]string{
		"{{.Actor}}: {{.Body}}\n":       "octocat: {{.Item}}",
		"\ufeff#{{.Number}}\r\nend\r\n": "#15\nend",
	} {
		writeTemplate(t, dir, "comment.tmpl", text)
		if got := render(t, r, m); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestABrokenTemplateGivesWayAndIsReportedOnce(t *testing.T) {
	t.Parallel()
	m := Comment{Subject: subject, Actor: "octocat", Body: "hello"}
	want := render(t, plainRenderer(t), m)
	for text, cause := range map[string]string{
		"{{.Body": "unclosed action", "{{.Bdy}}": "Bdy", " \n": "no text", "\xff\xfeh\x00i\x00": "UTF-8",
		`{{range 99999}}{{printf "%1000s" ""}}{{end}}`: "too large", strings.Repeat("x", maxTemplateSize+1): "256 KB",
	} {
		dir := home.Dir(t.TempDir())
		writeTemplate(t, dir, "comment.tmpl", text)
		var reports []error
		r := NewRenderer(dir, func(err error) { reports = append(reports, err) })
		for range 2 {
			if render(t, r, m) != want {
				t.Errorf("%s: the built-in template did not stand in", cause)
			}
		}
		if len(reports) != 1 || !strings.Contains(reports[0].Error(), cause) || !strings.Contains(reports[0].Error(), "comment.tmpl") {
			t.Errorf("%s: reported %v", cause, reports)
		}
	}
}

func TestProblemsNamesBrokenAndMisnamedTemplates(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	builtIn, err := files.ReadDir("templates")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range builtIn {
		text, _ := files.ReadFile("templates/" + file.Name())
		writeTemplate(t, dir, file.Name(), string(text))
	}
	if got := Problems(dir); len(got) != 0 {
		t.Fatalf("copies of the built-in templates have problems: %v", got)
	}
	writeTemplate(t, dir, "task.tmpl", "{{.Nope}}")
	writeTemplate(t, dir, "comments.tmpl", "hello")
	if got := Problems(dir); len(got) != 2 || !strings.Contains(got[0].Error(), "Nope") || !strings.Contains(got[1].Error(), "comments.tmpl") {
		t.Errorf("got %v", got)
	}
}
