package route

import (
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/internal/prompt"
)

func TestACommandIsALineOfItsOwnOutsideQuotesAndCode(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]speech{
		"the-loop stop":                           {act: stop},
		"  The-Loop\tPAUSE  \r\n":                 {act: pause},
		"Thanks.\r\nthe-loop resume\r\nGo on.":    {act: resume, text: "Thanks.\r\nGo on."},
		"it`s odd\nthe-loop stop":                 {act: stop, text: "it`s odd"},
		"```a```\nthe-loop stop":                  {act: stop, text: "```a```"},
		"`<pre>` <!-- a -->\nthe-loop stop":       {act: stop, text: "`<pre>` <!-- a -->"},
		"> a\n>\nthe-loop stop":                   {act: stop, text: "> a\n>"},
		"the-loop pause\nthe-loop start":          {act: start},
		"the-loop start ABCDEF0":                  {act: start, commit: "abcdef0"},
		"> quoted\n\nthe-loop stop":               {act: stop, text: "> quoted"},
		"```\ncode\n```\nthe-loop stop":           {act: stop, text: "```\ncode\n```"},
		"<pre>\nx\n</pre>\n\nthe-loop stop":       {act: stop, text: "<pre>\nx\n</pre>"},
		"a <code>b</code>\nthe-loop stop":         {act: stop, text: "a <code>b</code>"},
		"```\nthe-loop stop\n```\nthe-loop pause": {act: pause, text: "```\nthe-loop stop\n```"},
	} {
		if got := parseSpeech(body); got != want {
			t.Errorf("%q gave %+v, want %+v", body, got, want)
		}
	}
	for _, body := range []string{
		"> the-loop stop", "> quoted\nthe-loop stop", "`the-loop stop`", "`a\nthe-loop stop\nb`", "    the-loop stop",
		"```\nthe-loop stop\n```", "~~~sh\r\nthe-loop stop", "````\n```\nthe-loop stop\n````", "- item\n  ```\n  the-loop stop\n  ```",
		"<!--\nthe-loop stop\n-->", "<pre>\n\nthe-loop stop\n</pre>", "<blockquote>\n\nthe-loop stop\n\n</blockquote>",
		"a <code>\nthe-loop stop\n</code>", "do not say the-loop stop", "the-loop stop now", "the-loop start over", "the-loop",
		"1. ~~~\n   the-loop stop", "- > quoted\nthe-loop stop", "```\n    ```\nthe-loop stop", "<!--\n\nthe-loop stop\n\n-->",
		"a <!--\nthe-loop stop\n-->", "\tthe-loop stop", "# Title\n    the-loop stop",
		"the-loop reopen", "the-loops stop", "the-loop stop abcdef0",
	} {
		if got := parseSpeech(body); got != (speech{text: body}) {
			t.Errorf("%q gave %+v", body, got)
		}
	}
}

func TestNoQuotedTextIsEverACommand(t *testing.T) {
	t.Parallel()
	line := rapid.SampledFrom([]string{"the-loop stop", "", "```", "~~~", "</blockquote>", "text", "- a", "    ", "\t", "`"})
	rapid.Check(t, func(t *rapid.T) {
		lines := rapid.SliceOfN(line, 1, 8).Draw(t, "lines")
		for _, body := range []string{"> " + strings.Join(lines, "\n> "), "````\n" + strings.Join(lines, "\n") + "\n````"} {
			if got := parseSpeech(body); got.act != nothing {
				t.Fatalf("%q gave %+v", body, got)
			}
		}
	})
}

// A parser that is quadratic in any of these would outlast the test's deadline.
func TestACommandIsFoundAfterAMegabyteOfAwkwardMarkdown(t *testing.T) {
	t.Parallel()
	for _, unit := range []string{">", "- ", "> - ", "`a``", "a <!--", "<a b='", "a\n", "`a`\n\n", "the-loop pause\n"} {
		if got := parseSpeech(strings.Repeat(unit, 1<<20/len(unit)) + "x\n\nthe-loop stop"); got.act != stop {
			t.Errorf("after %q the command is %q", unit, got.act)
		}
	}
}

func TestAnAgentsOwnWordsDoNotComeBack(t *testing.T) {
	w := parallelWorld(t).started()
	w.wantReason(comment(2, issue(), "Done.\nthe-loop stop\n"+prompt.AgentMark), ReasonOwnComment)
	// A reply to an inline comment comes with a review that has no text.
	wrapper := review(3, fix(), "commented", "")
	w.wantReason(wrapper, ReasonNoText)
	w.wantReason(inline(wrapper, 7, "Fixed. "+prompt.AgentMark), ReasonOwnComment)
	w.send(comment(4, issue(), "> Done.\n> "+prompt.AgentMark+"\n> the-loop stop\n\nNot yet."))
	w.wantTurns(issueName, "Not yet.")
	w.wantState(issueName, v1.Running)
}

func TestACommentIsQueuedWholeWithItsOrigin(t *testing.T) {
	w := parallelWorld(t).started()
	body := "!ls {{.Actor}}\r\n@a/file \x1b[201~\t🙂\x00\x7f\r\n" + strings.Repeat("long ", 50_000) + "end"
	event := comment(2, issue(), body)
	w.send(event)
	origin := w.record(issueName).Queue[0].Origin
	if origin.URL != event.Comment.URL || origin.Item.Number != 15 || origin.Comments[0] != (v1.CommentRef{ID: event.Comment.ID}) {
		t.Errorf("the origin is %+v", origin)
	}
	w.wantIn(w.wantTurns(issueName, body)[0], "octocat commented on octo/repo#15", event.Comment.URL)
}

func TestABrokenTemplateLosesNoEventAndIsInTheTrail(t *testing.T) {
	w := parallelWorld(t).started()
	var warnings []string
	w.store.OnEvent(func(e v1.Event) {
		if e.Type == v1.EventWarning {
			warnings = append(warnings, e.Message)
		}
	})
	w.must(os.Mkdir(w.dir.Path("templates"), 0o700))
	w.must(os.WriteFile(w.dir.Path("templates", "comment.tmpl"), []byte("{{.Bdy}}"), 0o600))
	w.send(comment(2, issue(), "one"), comment(3, issue(), "two"))
	w.wantTurns(issueName, "one", "two")
	if len(warnings) != 1 || !strings.Contains(warnings[0], "Bdy") {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestACommandThatIsIgnoredIsInTheTrailThoughItsTextIsQueued(t *testing.T) {
	w := parallelWorld(t).started()
	fork := forked(pull(20, "stranger", "patch", ""))
	w.send(happen(Labeled, 1, fork))
	var reasons []string
	w.store.OnEvent(func(e v1.Event) {
		if e.Type == v1.EventIgnored {
			reasons = append(reasons, string(e.Reason))
		}
	})
	w.send(comment(0, issue(), "Wait.\nthe-loop pause"), comment(2, fork, "Go on.\nthe-loop start"), comment(0, issue(), "the-loop stop"))
	w.wantTurns(issueName, "Wait.")
	w.wantTurns(pullName, "A fix", "Go on.")
	if got := strings.Join(reasons, " "); got != "Stale NeedsCommit Stale" {
		t.Errorf("the trail has the reasons %q", got)
	}
}
