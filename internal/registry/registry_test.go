package registry_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	v1 "the-loop/api/v1"
	"the-loop/internal/registry"
)

// opened is a valid record that lacks its closing brace. A repeated key replaces the earlier one.
const opened = `{"workItem": {"ref": "github:octo/repo#15"}, "harness": "claude", "harnessSessionId": "abc", "cwd": "/w"`

func item(number int) v1.WorkItem { return v1.WorkItem{Repository: "octo/repo", Number: number} }

func TestARecordIsReadInEveryForm(t *testing.T) {
	t.Parallel()
	full := opened + `, "status": "paused", "runner": 7, "tmuxTarget": "", "createdAt": "2026-01-02T03:04:05Z", "lastEventAt": null,
		"recentDeliveries": ["d1"], "pullRequests": [1, "#2", "octo/repo#3", {"workItem": {"ref": "github:octo/repo#4"}},
		{"number": 5}, {"ref": "octo/repo#6", "status": "closed"}]}`
	want := registry.Record{
		Spec:       v1.SessionSpec{WorkItem: item(15), Harness: "claude", ConversationID: "abc", Workdir: "/w", State: v1.Suspended},
		Deliveries: []string{"d1"}, Pulls: []v1.WorkItem{item(1), item(2), item(3), item(4), item(5)},
	}
	for text, source := range map[string]string{
		full: "r.json", "\ufeff" + full + "\r\n": "r.json", "[" + opened + "}," + full + "]": "r.json, record 2", opened + "}\n" + full: "r.json, record 2",
	} {
		got, err := registry.Decode("r.json", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if want.Source = source; !cmp.Equal(want, got[len(got)-1]) {
			t.Error(cmp.Diff(want, got[len(got)-1]))
		}
	}
}

func TestAnErrorNamesTheRecordsOwnKey(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                                      "r.json: is empty",
		opened + ",\n":                          "r.json:2: not valid JSON",
		"[1]":                                   "the record: cannot be a JSON number",
		"{}":                                    "workItem.ref: is missing",
		opened + `, "harnessSessionId": null}x`: "r.json:1: not valid JSON",
		opened + `, "harnessSessionId": ""}`:    "harnessSessionId: is missing",
		opened + `, "harnessSessionId": "../"}`: `harnessSessionId: "../" is not valid`,
		opened + `, "cwd": "src"}`:              `cwd: "src" is not valid; write a full path`,
		opened + `, "cwd": 1}`:                  "cwd: cannot be a JSON number",
		opened + `, "status": "done"}`:          "use active, paused or closed",
		opened + `, "workItem": {"ref": "x"}}`:  `workItem.ref: "x" is not a work item`,
		opened + `, "pullRequests": [true]}`:    "pullRequests[0]:",
	} {
		if _, err := registry.Decode("r.json", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got: %v\nwant: %s", text, err, want)
		}
	}
}
