package webhook

import (
	"cmp"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/route"
)

// These types hold only the fields that are used, which makes decoding several times cheaper than
// with a full model of GitHub's payloads.

// envelope is what all events share.
type envelope struct {
	Action     string     `json:"action"`
	Sender     user       `json:"sender"`
	Repository repository `json:"repository"`
}

type payload struct {
	envelope
	Number  int     `json:"number"`
	Issue   item    `json:"issue"`
	Pull    item    `json:"pull_request"`
	Label   label   `json:"label"`
	Comment comment `json:"comment"`
	Review  comment `json:"review"`
	Changes struct {
		NewIssue      item       `json:"new_issue"`
		NewRepository repository `json:"new_repository"`
		OldIssue      item       `json:"old_issue"`
		OldRepository repository `json:"old_repository"`
	} `json:"changes"`

	CheckRun    check `json:"check_run"`
	CheckSuite  check `json:"check_suite"`
	WorkflowRun check `json:"workflow_run"`

	// A commit status is at the top level.
	SHA       string `json:"sha"`
	State     string `json:"state"`
	Context   string `json:"context"`
	TargetURL string `json:"target_url"`
}

type user struct {
	Login string `json:"login"`
}

type label struct {
	Name string `json:"name"`
}

type repository struct {
	ID       int64         `json:"id"`
	FullName v1.Repository `json:"full_name"`
}

func (r repository) repo() route.Repo { return route.Repo{Name: r.FullName, ID: r.ID} }

type item struct {
	Number    int       `json:"number"`
	Title     string    `json:"title"`
	Body      string    `json:"body"`
	User      user      `json:"user"`
	URL       string    `json:"html_url"`
	Labels    []label   `json:"labels"`
	State     string    `json:"state"`
	UpdatedAt timestamp `json:"updated_at"`
	ClosedAt  timestamp `json:"closed_at"`
	MergedAt  timestamp `json:"merged_at"`
	Merged    bool      `json:"merged"`
	// AsPull is present when an issue is really a pull request.
	AsPull *struct{} `json:"pull_request"`
	Head   struct {
		Ref string `json:"ref"`
		SHA string `json:"sha"`
		// Repo is null for a fork that has been deleted.
		Repo *repository `json:"repo"`
	} `json:"head"`
}

func (i item) item(in repository) route.Item {
	out := route.Item{
		Number: i.Number, Title: i.Title, Body: i.Body, Author: i.User.Login, URL: i.URL,
		Closed: i.State == "closed", ClosedAt: i.ClosedAt.Time, UpdatedAt: latest(i.UpdatedAt, i.ClosedAt),
		IsPull: i.AsPull != nil, Merged: i.Merged || !i.MergedAt.IsZero(),
	}
	for _, l := range i.Labels {
		out.Labels = append(out.Labels, l.Name)
	}
	if head := i.Head; head.Ref != "" || head.SHA != "" {
		fork := head.Repo == nil || !strings.EqualFold(string(cmp.Or(head.Repo.FullName, in.FullName)), string(in.FullName))
		out.Head = route.Head{Branch: head.Ref, Commit: head.SHA, Fork: fork}
	}
	return out
}

type comment struct {
	ID          int64     `json:"id"`
	Body        string    `json:"body"`
	User        user      `json:"user"`
	URL         string    `json:"html_url"`
	CreatedAt   timestamp `json:"created_at"`
	UpdatedAt   timestamp `json:"updated_at"`
	SubmittedAt timestamp `json:"submitted_at"`
	State       string    `json:"state"`

	Review            int64  `json:"pull_request_review_id"`
	Path              string `json:"path"`
	Hunk              string `json:"diff_hunk"`
	Line              int    `json:"line"`
	OriginalLine      int    `json:"original_line"`
	StartLine         int    `json:"start_line"`
	OriginalStartLine int    `json:"original_start_line"`
}

func (c comment) comment() route.Comment {
	return route.Comment{
		ID: c.ID, Body: c.Body, URL: c.URL, Verdict: c.State, Review: c.Review, Path: c.Path, Hunk: c.Hunk,
		Line: cmp.Or(c.Line, c.OriginalLine), StartLine: cmp.Or(c.StartLine, c.OriginalStartLine),
	}
}

type check struct {
	Name       string `json:"name"`
	HeadSHA    string `json:"head_sha"`
	Conclusion string `json:"conclusion"`
	URL        string `json:"html_url"`
	DetailsURL string `json:"details_url"`
	App        label  `json:"app"`
}

func (c check) check(rollup bool) route.Check {
	return route.Check{
		Commit: c.HeadSHA, Name: cmp.Or(c.Name, c.App.Name, "checks"), URL: cmp.Or(c.URL, c.DetailsURL),
		Conclusion: c.Conclusion, Rollup: rollup,
	}
}

// timestamp is a time that may be null or empty.
type timestamp struct{ time.Time }

func (t *timestamp) UnmarshalJSON(data []byte) error {
	if string(data) == `""` {
		return nil
	}
	return t.Time.UnmarshalJSON(data)
}

func latest(times ...timestamp) (last time.Time) {
	for _, t := range times {
		if t.After(last) {
			last = t.Time
		}
	}
	return last
}
