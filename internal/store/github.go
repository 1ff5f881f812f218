package store

import (
	"slices"
	"time"

	v1 "the-loop/api/v1"
)

// Link is something by which an event finds its session, besides the spec's work item: a bound pull
// request, a head commit, an issue's id. The router chooses the spelling.
type Link string

// GitHub is what the router knows about a session.
type GitHub struct {
	// For is the work item that the spec named when the rest was written. SetGitHub fills it in.
	For Link `json:"for,omitempty"`
	// Links are indexed: Store.Linked finds the sessions that hold one.
	Links    []Link   `json:"links,omitempty"`
	Checkout Checkout `json:"checkout,omitzero"`
	// Aliases are the Links that mean the session's own work item, wherever it has moved.
	Aliases []Link `json:"aliases,omitempty"`
	// Pulls are the bound pull requests, and the work item itself if it is one.
	Pulls []Pull `json:"pulls,omitempty"`
}

// view returns a record as its readers see it. Once a person has given the spec another work item,
// what was known of the old one is set aside, but for the merged heads: the worktree still holds those.
func (r Record) view() Record {
	was, now := r.GitHub.For, ItemLink(r.Spec.Spec.WorkItem)
	if r.Spec.Usable && was != "" && was != now && !slices.Contains(r.GitHub.Aliases, now) {
		r.Former, r.GitHub = r.GitHub, GitHub{Checkout: Checkout{Merged: r.GitHub.Checkout.Merged}}
	}
	return r
}

// Pull is a pull request that is bound to a session.
type Pull struct {
	Item   v1.WorkItem `json:"item"`
	RepoID int64       `json:"repoID,omitempty"`
	// Branch and Head, its latest commit, are empty until an event shows them.
	Branch  string    `json:"branch,omitempty"`
	Head    string    `json:"head,omitempty"`
	Ended   bool      `json:"ended,omitempty"`
	EndedAt time.Time `json:"endedAt,omitzero"`
	// AsOf dates Head and Ended, so that a late event does not undo a newer one.
	AsOf time.Time `json:"asOf,omitzero"`
}

// Checkout says what a work item's worktree starts from. The zero value is a new branch off the default one.
type Checkout struct {
	// Branch is the local branch.
	Branch string `json:"branch,omitempty"`
	// Ref is fetched and checked out in place of the default branch, such as refs/pull/7/head.
	Ref string `json:"ref,omitempty"`
	// Commit pins the checkout to one that an authorised user approved.
	Commit string `json:"commit,omitempty"`
	// Hold says, in words fit for a public page, why nothing may be checked out yet.
	Hold string `json:"hold,omitempty"`
	// Merged are the heads of merged pull requests, which count as pushed.
	Merged []string `json:"merged,omitempty"`
}
