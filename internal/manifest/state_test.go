package manifest_test

import (
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
)

func TestSetStateChangesNothingElse(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ before, after string }{
		{"spec:\n    state:   Running  # why\n\n    workdir: /w", "spec:\n    state:   Closed  # why\n\n    workdir: /w"},
		{"spec: {workdir: /é/Running, state: 'Running'}\n", "spec: {workdir: /é/Running, state: 'Closed'}\n"},
		{"spec: # what\n   # where\n   workdir: /w\n", "spec: # what\n   state: Closed\n   # where\n   workdir: /w\n"},
		{"spec:\r\n  workdir: /w\r\n", "spec:\r\n  state: Closed\r\n  workdir: /w\r\n"},
		{"spec: { workdir: /w }\n", "spec: { state: Closed, workdir: /w }\n"},
		{`spec: {"workdir": "/w"}`, `spec: {"state": "Closed", "workdir": "/w"}`},
		{"spec:\n  workdir: /w\n  prompt: |\n    state: Running\n  state: null\n", "spec:\n  workdir: /w\n  prompt: |\n    state: Running\n  state: Closed\n"},
		{"spec:\n  <<: {workdir: /w, state: Running}\n", "spec:\n  state: Closed\n  <<: {workdir: /w, state: Running}\n"},
		{"spec:\n  workdir: /w\n---\n# end\n", "spec:\n  state: Closed\n  workdir: /w\n---\n# end\n"},
		{"spec:\n  workdir: /w\n  prompt: &s Running\n  state: *s # why\n", "spec:\n  workdir: /w\n  prompt: &s Running\n  state: Closed # why\n"},
	} {
		const top = "# mine\n" + header
		if got, err := manifest.SetState([]byte(top+c.before), v1.Closed); err != nil || string(got) != top+c.after {
			t.Errorf("%q\n got: %q, %v\nwant: %q", c.before, got, err, top+c.after)
		}
	}
}

func TestSetStateSparesAValueThatIsAnAliasOfTheState(t *testing.T) {
	t.Parallel()
	data, err := manifest.SetState([]byte(base+"  state: &s Running\n  prompt: *s\n"), v1.Closed)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := manifest.Decode("a.yaml", data, "a"); err != nil || got.Spec.State != v1.Closed || got.Spec.Prompt != "Running" {
		t.Fatalf("%v\n%s", err, data)
	}
}

func TestSetStateRefusesABrokenFile(t *testing.T) {
	t.Parallel()
	if _, err := manifest.SetState([]byte(base+"  promt: x\n"), v1.Closed); err == nil || !strings.Contains(err.Error(), "promt") {
		t.Fatal(err)
	}
}
