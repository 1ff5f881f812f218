package route

import (
	"cmp"
	"math"
	"strconv"

	v1 "the-loop/api/v1"
	"the-loop/internal/prompt"
	"the-loop/internal/store"
)

// head returns the pull request's head, from this event or else an earlier one.
func (d *decision) head() Head { return cmp.Or(d.Item.Head, d.lastHead) }

// fromInside reports whether the pull request is known to come from a branch of its own repository.
func (d *decision) fromInside() bool { return d.head() != Head{} && !d.head().Fork }

// checkout says what the worktree of a pull request's own session starts from.
func (d *decision) checkout() store.Checkout {
	checkout := store.Checkout{Ref: "refs/pull/" + strconv.Itoa(d.Item.Number) + "/head"}
	switch {
	case d.fromInside():
		checkout.Branch = d.head().Branch
	case d.said.approved() != "":
		checkout.Commit = d.said.approved()
	case !d.authorized(d.Item.Author):
		checkout.Hold = d.hold(d.head().Commit)
	}
	return checkout
}

// hold says what a stranger's pull request waits for, or is empty once it has turned out to be no fork.
func (d *decision) hold(head string) string {
	if d.fromInside() {
		return ""
	}
	if !isCommit(head) {
		head = "<full commit id>"
	}
	return "the pull request may hold code from somebody who is not authorised; read it, then comment `the-loop start " + head + "`"
}

// approve acts on `the-loop start <commit>` for a session that checks out only approved commits.
func (d *decision) approve(tx *store.Tx) (Result, error) {
	github, commit := tx.GitHub, d.said.approved()
	was := github.Checkout
	switch {
	case d.said.act != start || !owns(tx.Record, d.place()) || was.Hold == "" && was.Commit == "":
		return noChange, nil
	case commit == "" && was.Hold != "":
		return ignored(ReasonNeedsCommit, "%s", was.Hold), nil
	case commit == "" || commit == was.Commit || older(d.At, tx.Life.AsOf) && was.Commit != "":
		return noChange, nil
	}
	github.Checkout.Commit, github.Checkout.Hold = commit, ""
	tx.SetGitHub(github)
	d.note(tx, v1.EventUpdated, "commit %s was approved by %s", commit, d.Actor)
	if was.Commit == "" || !isOpen(tx.Record) {
		return accepted, nil
	}
	// The worktree is the agent's by now, so it is the agent that moves it.
	text, err := d.prompts.Render(prompt.Approval{Subject: d.subject(d.Comment.URL), Actor: d.Actor, Commit: commit})
	if err != nil {
		return Result{}, err
	}
	_, err = tx.Enqueue(store.Prompt{Text: text, Origin: d.origin()}, math.MaxInt)
	return accepted, err
}
