package manifest_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
	"the-loop/test/awkward"
)

const (
	header = "apiVersion: the-loop/v1\nkind: Session\n"
	// base is four lines, and what follows it is inside spec.
	base = header + "spec:\n  workdir: /w\n"
)

func TestScalarsReachTextFieldsAsWritten(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"no", "On", "0123", "1.10", "0x1F", "1e3", "1_000", "12:30", "2027-01-02", ".inf", "true", "+1", "a#b"} {
		got, err := manifest.Decode("a.yaml", fmt.Appendf(nil, base+"  prompt: %s\n  args:\n  - %[1]s\n  env:\n    NO: %[1]s\n", text), "a")
		want := v1.SessionSpec{Workdir: "/w", Prompt: text, Args: []string{text}, Env: map[string]string{"NO": text}}
		if diff := cmp.Diff(want, got.Spec); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}

func inUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = append(data, byte(unit), byte(unit>>8))
	}
	return string(data)
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	t.Parallel()
	clean := base + "  prompt: |\n    one\n    two\n  env: {A: x, B: x}\n"
	want := v1.NewSession("a", v1.SessionSpec{Workdir: "/w", Prompt: "one\ntwo\n", Env: map[string]string{"A": "x", "B": "x"}})
	for name, text := range map[string]string{
		"BOM":           "\ufeff" + clean,
		"CRLF":          strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":            strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":        inUTF16(clean),
		"markers":       "# about\n%YAML 1.1\n---\n" + clean + "...\n",
		"empty second":  "---\n---\n" + clean + "---\n# nothing more\n",
		"no last break": strings.TrimSpace(clean),
		"null sections": clean + "  args:\n  harness: null\nmetadata:\n  labels:\n",
		"status":        clean + "metadata: {generation: 7}\nstatus: {phase: Idle, anything: [1]}\n",
		"alias":         strings.Replace(clean, "{A: x, B: x}", "{A: &v x, B: *v}", 1),
		"merge":         strings.Replace(clean, "{A: x, B: x}", "{<<: [{A: x, B: z}, {A: z}], B: x}", 1),
		"JSON":          "{\n\t\"apiVersion\": \"the-loop/v1\",\n\t\"kind\": \"Session\",\n\t\"spec\": {\"workdir\": \"/w\", \"prompt\": \"one\\ntwo\\n\", \"env\": {\"A\": \"x\", \"B\": \"x\"}}\n}",
	} {
		got, err := manifest.Decode("a.yaml", []byte(text), "a")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", name, err, diff)
		}
	}
}

func TestAnErrorNamesThePlaceTheFaultAndTheRemedy(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                                  "a.yaml: is empty",
		"# soon\n---\n":                                     "a.yaml: is empty",
		header:                                              "a.yaml:1: spec: is missing or empty; is the file cut short?",
		header + "spec:\n":                                  "spec: is missing or empty",
		header + "spec:\n  prompt: hi\n":                    "a.yaml:3: spec: needs a workItem",
		header + "spec:\n  workdir: src\n":                  `a.yaml:4: spec.workdir: "src" is not valid; write a full path`,
		header + "spec:\n  workdir: ~\n":                    `a.yaml:4: spec.workdir: YAML reads ~ as no value; write "~"`,
		"kind: Session\nspec: {workdir: /w}":                "apiVersion: is missing; add it, like apiVersion: the-loop/v1",
		"- a\n":                                             "a.yaml:1: expected keys and values, not a list",
		base + "  state:":                                   `a.yaml:5: spec.state: "" is not valid; use Running, Suspended or Closed`,
		base + "  state: Susp":                              "did you mean Suspended?",
		base + "  state: closed\n":                          `spec.state: "closed" is not valid; did you mean Closed?`,
		base + "  Prompt: x\n":                              "a.yaml:5: spec.Prompt: unknown key; did you mean prompt?",
		base + "  idle_timeout: 1m\n":                       "did you mean idleTimeout?",
		base + "  zzz: 1\n":                                 "spec.zzz: unknown key; use workItem, workdir,",
		base + "prompt: x\n":                                "a.yaml:5: prompt: unknown key; it belongs under spec",
		base + "  workdir: /x\n":                            "a.yaml:5: spec.workdir: is already set on line 4",
		base + "  env: {A: 1, A: 2}\n":                      "spec.env.A: is already set",
		base + "---\n" + base:                               "a.yaml:6: a second document starts here",
		base + "\tprompt: x\n":                              "a.yaml:5: this line is indented with a tab",
		base + "  prompt: \"cut":                            "a quote is not closed",
		base + "  args: [a, b":                              "a bracket is not closed",
		base + "  prompt: fix: this\n":                      `a.yaml:5: not valid YAML: mapping values are not allowed in this context; check`,
		base + "  prompt: Fix #15 today\n":                  `a.yaml:5: spec.prompt: YAML reads "#15 today" as a comment`,
		base + "  prompt: !urgent fix\n":                    `spec.prompt: YAML reads "!urgent" as a tag`,
		base + "  prompt: [WIP]\n":                          "spec.prompt: expected one value, not a list; put quotes",
		base + "  prompt: caf\xe9\n":                        "a.yaml:5: this line is not UTF-8",
		base + "  prompt: a\x00\n":                          "a.yaml:5: this line holds a control character",
		base + "<<<<<<< HEAD\n  prompt: a\n":                "a.yaml:5: this is a merge conflict",
		"```yaml\n" + base + "```\n":                        "a.yaml:1: this line is a Markdown fence",
		header + "spec:\n  workdir:\u00a0/w\n  prompt: a\n": "a.yaml:4: this line has a no-break space",
		base + "  args: --model opus\n":                     "write it like [--model, opus]",
		base + "  args: [null]\n":                           `spec.args[0]: YAML reads null as no value; write "null"`,
		base + "  args:\n  - a\n  -\n":                      "spec.args[1]: this item is empty",
		base + "  args: [\"a\\0\"]\n":                       "spec.args[0]: holds a NUL",
		base + "  env: [A=1]\n":                             "write each as KEY: value",
		base + "  env: {A=B: 1}\n":                          `spec.env.A=B: "A=B" is not valid; a variable's name`,
		base + "  idleTimeout: 30\n":                        `spec.idleTimeout: "30" is not a duration; write it like 90s`,
		base + "  tokenBudget: 010\n":                       "no leading zero",
		base + "  tokenBudget: 1.5\n":                       "is not a whole number",
		base + "  tokenBudget: -1\n":                        "use 0 or more",
		base + "  workItem: octo/repo\n":                    "write it like github:owner/repo#15",
		base + "  conversationID: --help\n":                 `spec.conversationID: "--help" is not valid`,
		base + "metadata: {name: My_Task}\n":                `metadata.name: "My_Task" is not a session name; use lower-case letters, digits and dashes, like "my-task"`,
		base + "metadata:\n  name: b\n":                     "a.yaml:6: metadata.name: is b, but the file is that of a",
		base + "metadata: {labels: {'a,b': c}}\n":           `"a,b" is not valid`,
	} {
		if _, err := manifest.Decode("a.yaml", []byte(text), "a"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q\n got: %v\nwant: %s", text, err, want)
		}
	}
}

func TestHugeDeepAndExplosiveFilesAreRefusedInFewWords(t *testing.T) {
	t.Parallel()
	bomb := "status:\n- &a0 {A: x}\n"
	for i := 1; i < 15; i++ {
		bomb += fmt.Sprintf("- &a%d {<<: [%s]}\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	long := strings.Repeat("x", 500_000)
	for name, c := range map[string]struct{ text, want string }{
		"size":         {base + "  prompt: " + long + long + long, "larger than the limit of 1 MB"},
		"nesting":      {base + "  args: " + strings.Repeat("[", 500_000), "nested so deeply"},
		"merge bomb":   {bomb + base + "  env: *a14\n", "once its aliases are written out"},
		"text bomb":    {base + "  args: [&a " + long + strings.Repeat(", *a", 100_000) + "]", "once its aliases are written out"},
		"cycle":        {base + "  env: &e {<<: *e}\n", "nested more than 16 deep"},
		"cycle of two": {base + "  args: &l [*l]\n", "expected one value"},
		"long value":   {base + "  workItem: " + long, "is not a work item"},
		"many faults":  {base + strings.Repeat("  zzz: 1\n", 50_000), "already set"},
	} {
		_, err := manifest.Decode("a.yaml", []byte(c.text), "a")
		if err == nil || !strings.Contains(err.Error(), c.want) || len(err.Error()) > 2000 {
			t.Errorf("%s: got %.3000v", name, err)
		}
	}
}

func TestEncodeRoundTripsAnyText(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		text := awkward.Text().Draw(t, "text")
		arg := strings.ReplaceAll(text, "\x00", "")
		want := v1.NewSession("123", v1.SessionSpec{Workdir: "/" + arg, Prompt: text, Args: []string{arg}, Env: map[string]string{"y": arg, "null": arg}})
		data, err := manifest.Encode(want)
		if err != nil {
			t.Fatal(err)
		}
		got, err := manifest.Decode("123.yaml", data, "123")
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%v %s\n%s", err, diff, data)
		}
		// Other tools read the file too. This one goes through JSON, which has no invalid UTF-8.
		var other v1.Session
		if err := yaml.UnmarshalStrict(data, &other); strings.ToValidUTF8(text, "") == text && (err != nil || !cmp.Equal(want, other)) {
			t.Fatalf("another reader got %+v, %v from\n%s", other, err, data)
		}
	})
}

func TestEncodeWritesAFileFitToEdit(t *testing.T) {
	t.Parallel()
	session := v1.NewSession("a", v1.SessionSpec{WorkItem: v1.WorkItem{Repository: "octo/repo", Number: 15}, Prompt: "one\ntwo", IdleTimeout: 1800e9})
	session.Metadata.Generation = 3
	got, err := manifest.Encode(session)
	want := "# yaml-language-server: $schema=../session.schema.json\n" + header +
		"metadata:\n  name: a\nspec:\n  workItem: github:octo/repo#15\n  prompt: |-\n    one\n    two\n  idleTimeout: 30m\n"
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Fatal(err, diff)
	}
}

func BenchmarkDecode(b *testing.B) {
	data, _ := manifest.Encode(v1.NewSession("a", v1.SessionSpec{WorkItem: v1.WorkItem{Repository: "octo/repo", Number: 15}, Harness: "claude", IdleTimeout: 1800e9}))
	for b.Loop() {
		if _, err := manifest.Decode("a.yaml", data, "a"); err != nil {
			b.Fatal(err)
		}
	}
}
