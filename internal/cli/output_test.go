package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/manifest"
	"the-loop/test/awkward"
)

func awkwardItem(t *rapid.T) v1.Item {
	text := func() string { // A status comes from JSON, which has no invalid UTF-8, and no argument has a NUL.
		return strings.ReplaceAll(strings.ToValidUTF8(awkward.Text().Draw(t, "text"), ""), "\x00", "")
	}
	spec := v1.SessionSpec{Workdir: "/" + text(), Prompt: text(), Args: []string{text()}, Env: map[string]string{"no": text()}}
	status := v1.SessionStatus{Reason: text(), Conditions: []v1.Condition{}, PhaseSince: time.Unix(1.8e9, 5).UTC()}
	if rapid.Bool().Draw(t, "exited") {
		status.LastExit = &v1.Exit{Code: -1, Screen: text()}
	}
	if rapid.Bool().Draw(t, "used") {
		status.Conditions = []v1.Condition{{Type: v1.Ready, Status: v1.True, Message: text()}}
		status.Tokens = v1.Usage{{Model: text(), Input: 1e7}}
	}
	return v1.Item{Session: v1.NewSession("0123", spec), Status: status}
}

func TestAListInYAMLHoldsWhatItDoesInJSON(t *testing.T) {
	t.Parallel()
	lists := rapid.SliceOfN(rapid.Custom(awkwardItem), 0, 4)
	for seed := range 1000 {
		sessions := lists.Example(seed)
		data, err := listYAML(sessions)
		if err != nil || console.Clean(string(data)) != string(data) {
			t.Fatalf("seed %d: it failed, or can steer a terminal: %v\n%q", seed, err, data)
		}
		var want, got any
		asJSON, _ := json.Marshal(itemsOf(sessions))
		_ = json.Unmarshal(asJSON, &want)
		if err := yaml.UnmarshalStrict(data, &got); err != nil || !cmp.Equal(want, got) {
			t.Fatalf("seed %d: %v %s\n%s", seed, err, cmp.Diff(want, got), data)
		}
		applied, err := manifest.DecodeAll(config.Default(), "list", data, "")
		if err != nil || len(applied) != len(sessions) {
			t.Fatalf("seed %d: apply reads %d sessions: %v\n%s", seed, len(applied), err, data)
		}
		for i, m := range applied {
			if diff := cmp.Diff(sessions[i].Session, m.Session); diff != "" {
				t.Fatalf("seed %d: apply reads another spec: %s\n%s", seed, diff, data)
			}
		}
	}
}

func TestYAMLCannotReorderWhatATerminalShows(t *testing.T) {
	t.Parallel()
	const text = "safe\u202eexe.txt"
	var out strings.Builder
	var got []string
	err := (&app{out: console.New(&out)}).printData(formatYAML, []string{text})
	if err != nil || strings.Contains(out.String(), text) || yaml.Unmarshal([]byte(out.String()), &got) != nil || !cmp.Equal(got, []string{text}) {
		t.Errorf("it printed %q: %v", out.String(), err)
	}
}
