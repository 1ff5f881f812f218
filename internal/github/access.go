package github

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	gh "github.com/google/go-github/v93/github"

	v1 "the-loop/api/v1"
)

// Access is what a token can do in one repository. Writing cannot be tried without leaving a trace.
type Access struct {
	// Unreadable and UnreadableChecks name the read permissions that the token lacks, as GitHub's
	// settings do. Without the former, polling fails; without the latter, it misses failed checks.
	Unreadable, UnreadableChecks []string
	LabelMissing                 bool
}

// Repositories returns the names that an entry under repositories stands for, as GitHub has them now.
func (c *Client) Repositories(ctx context.Context, pattern v1.Repository) ([]v1.Repository, error) {
	repos, err := c.repositories(ctx, pattern)
	if err != nil {
		return nil, err
	}
	names := make([]v1.Repository, len(repos))
	for i, repo := range repos {
		names[i] = repoOf(repo).Name
	}
	return names, nil
}

// Access tries each kind of request that the poller makes, and looks for a label.
func (c *Client) Access(ctx context.Context, repo v1.Repository, label string) (access Access, err error) {
	base := "repos/" + string(repo) + "/"
	for _, probe := range []struct {
		permission, list string
		lacks            *[]string
	}{
		{"Issues", "issues/events", &access.Unreadable},
		{"Pull requests", "pulls", &access.Unreadable},
		{"Checks", "commits/HEAD/check-runs", &access.UnreadableChecks},
		{"Commit statuses", "commits/HEAD/status", &access.UnreadableChecks},
		{"Actions", "actions/runs", &access.UnreadableChecks},
	} {
		// An empty repository has no HEAD, which says nothing about the token.
		switch _, err := fetch[json.RawMessage](ctx, c, sized(base+probe.list, 1)); {
		case statusOf(err) == http.StatusForbidden:
			*probe.lacks = append(*probe.lacks, probe.permission)
		case err != nil && statusOf(err) == 0:
			return access, err
		}
	}
	_, err = fetch[*gh.Label](ctx, c, base+"labels/"+url.PathEscape(label))
	if access.LabelMissing = statusOf(err) == http.StatusNotFound; unavailable(err) {
		return access, nil
	}
	return access, err
}
