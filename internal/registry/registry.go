// Package registry reads JSON registry records, each of which describes a conversation that was started elsewhere.
package registry

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"the-loop/api/schema"
	v1 "the-loop/api/v1"
	"the-loop/internal/manifest"
)

// Record is a conversation to take on.
type Record struct {
	// Source says where the record came from, for messages.
	Source string
	Spec   v1.SessionSpec
	// Deliveries are the ids of the webhooks that the conversation has had.
	Deliveries []string
	// Pulls are its open pull requests.
	Pulls []v1.WorkItem
}

// record is the part of the JSON form that is read. Any other key is another program's business.
type record struct {
	WorkItem         reference         `json:"workItem"`
	Harness          v1.HarnessName    `json:"harness"`
	HarnessSessionID v1.ConversationID `json:"harnessSessionId"`
	Cwd              string            `json:"cwd"`
	Status           string            `json:"status"`
	RecentDeliveries []string          `json:"recentDeliveries"`
	PullRequests     []pull            `json:"pullRequests"`
}

type reference struct {
	Ref string `json:"ref"`
}

// pull is a pull request given as a number, a reference, or a record of its own.
type pull struct {
	ref    string
	closed bool
}

func (p *pull) UnmarshalJSON(data []byte) error {
	var long struct {
		reference
		WorkItem reference   `json:"workItem"`
		URL      string      `json:"url"`
		Number   json.Number `json:"number"`
		Status   string      `json:"status"`
	}
	if json.Unmarshal(data, &long) == nil {
		p.ref, p.closed = cmp.Or(long.WorkItem.Ref, long.Ref, long.URL, long.Number.String()), long.Status == "closed"
	} else if json.Unmarshal(data, &p.ref) != nil {
		p.ref = string(data)
	}
	return nil
}

// Decode reads a file that holds one record, several in a row, or a list of them.
func Decode(file string, data []byte) ([]Record, error) {
	raws, err := split(file, schema.Text(data))
	if err != nil {
		return nil, err
	}
	records, problems := make([]Record, len(raws)), make([]error, len(raws))
	for i, raw := range raws {
		source := file
		if len(raws) > 1 {
			source += ", record " + strconv.Itoa(i+1)
		}
		if records[i], err = decode(raw); err != nil {
			problems[i] = fmt.Errorf("%s: %w", source, err)
		}
		records[i].Source = source
	}
	return records, errors.Join(problems...)
}

func split(file string, text []byte) (raws []json.RawMessage, err error) {
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s: is empty; expected a JSON record", file)
	}
	for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
		var raw json.RawMessage
		var list []json.RawMessage
		switch err := decoder.Decode(&raw); {
		case errors.Is(err, io.EOF):
			return raws, nil
		case err != nil:
			at := int64(len(text))
			if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
				at = min(at, syntax.Offset)
			}
			return nil, fmt.Errorf("%s:%d: not valid JSON: %w", file, 1+bytes.Count(text[:at], []byte("\n")), err)
		case raw[0] == '[' && json.Unmarshal(raw, &list) == nil:
			raws = append(raws, list...)
		default:
			raws = append(raws, raw)
		}
	}
}

func decode(raw []byte) (Record, error) {
	var r record
	if err := json.Unmarshal(raw, &r); err != nil {
		const like = `{"workItem": {"ref": "github:octo/repo#15"}, "harness": "claude", "harnessSessionId": "ID", "cwd": "/src/repo", "status": "active"}`
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return Record{}, fmt.Errorf("%s: cannot be a JSON %s; a record looks like %s", cmp.Or(wrong.Field, "the record"), wrong.Value, like)
		}
		return Record{}, err
	}
	for _, field := range [][2]string{
		{"workItem.ref", r.WorkItem.Ref}, {"harness", string(r.Harness)}, {"harnessSessionId", string(r.HarnessSessionID)}, {"cwd", r.Cwd},
	} {
		if field[1] == "" {
			return Record{}, fmt.Errorf("%s: is missing; a record needs workItem.ref, harness, harnessSessionId and cwd", field[0])
		}
	}
	item, err := v1.ParseWorkItem(r.WorkItem.Ref)
	if err != nil {
		return Record{}, fmt.Errorf("workItem.ref: %w", err)
	}
	state, known := map[string]v1.State{"": "", "active": "", "paused": v1.Suspended, "closed": v1.Closed}[strings.ToLower(r.Status)]
	if !known {
		return Record{}, fmt.Errorf("status: %.80q is not valid; use active, paused or closed", r.Status)
	}
	spec := v1.SessionSpec{WorkItem: item, Harness: r.Harness, ConversationID: r.HarnessSessionID, Workdir: r.Cwd, State: state}
	if err := Check(spec, Keys{Harness: "harness", ConversationID: "harnessSessionId", Workdir: "cwd"}); err != nil {
		return Record{}, err
	}
	pulls, err := openPulls(item.Repository, r.PullRequests)
	return Record{Spec: spec, Deliveries: r.RecentDeliveries, Pulls: pulls}, err
}

func openPulls(repo v1.Repository, pulls []pull) (open []v1.WorkItem, err error) {
	for i, p := range pulls {
		if number, err := strconv.Atoi(strings.TrimPrefix(p.ref, "#")); err == nil {
			p.ref = v1.WorkItem{Repository: repo, Number: number}.String()
		}
		item, err := v1.ParseWorkItem(p.ref)
		if err != nil {
			return nil, fmt.Errorf("pullRequests[%d]: %w", i, err)
		}
		if !p.closed {
			open = append(open, item)
		}
	}
	return open, nil
}

// Keys are the names by which the user gave the parts of a spec.
type Keys struct{ Harness, ConversationID, Workdir string }

// Check holds a spec to the rules for a file, and names a faulty part as the user did.
func Check(spec v1.SessionSpec, keys Keys) error {
	data, err := manifest.Encode(v1.NewSession("", spec))
	if err == nil {
		_, err = manifest.Decode("the spec", data, "")
	}
	if problem, ok := errors.AsType[schema.Problem](err); ok {
		given := map[string]string{"spec.harness": keys.Harness, "spec.conversationID": keys.ConversationID, "spec.workdir": keys.Workdir}
		return fmt.Errorf("%s: %s", cmp.Or(given[problem.Path.String()], problem.File), problem.Message)
	}
	return err
}
