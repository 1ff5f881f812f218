package store

// Link is something by which an event finds its session, besides the spec's work item: a bound pull
// request, a head commit, an issue's id. The router chooses the spelling.
type Link string

// GitHub is what the router knows about a session.
type GitHub struct {
	// Links are indexed: Store.Linked finds the sessions that hold one.
	Links    []Link   `json:"links,omitempty"`
	Checkout Checkout `json:"checkout,omitzero"`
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
