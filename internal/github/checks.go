package github

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	gh "github.com/google/go-github/v93/github"

	"the-loop/internal/route"
)

// deniedFor is how long a kind of check that the token may not read is left alone. A refusal costs quota.
const deniedFor = time.Hour

// findChecks finds the failures on the head of each bound pull request.
func (r *round) findChecks(ctx context.Context) error {
	heads := slices.Compact(slices.Sorted(maps.Values(r.watch.pulls(r.repo.Repo))))
	for _, kind := range []struct {
		permission string
		find       func(ctx context.Context, commit string) error
	}{{"Checks", r.findCheckRuns}, {"Commit statuses", r.findStatuses}, {"Actions", r.findWorkflowRuns}} {
		for _, commit := range heads {
			last, denied := r.repo.denied[kind.permission]
			if commit == "" || denied && time.Since(last) < deniedFor {
				continue
			}
			err := kind.find(ctx, commit)
			if statusOf(err) == http.StatusForbidden {
				if r.repo.denied[kind.permission] = time.Now(); !denied {
					r.log.Info("the token lacks a read permission, so some failed checks are not seen", "repository", r.repo.Name, "permission", kind.permission)
				}
			} else if err != nil && !unavailable(err) {
				return err
			}
		}
	}
	return nil
}

func (r *round) addCheck(trigger string, id int64, at gh.Timestamp, check route.Check) {
	if check.Failed() && !at.Before(r.repo.cursor.floor(checkOverlap)) {
		r.add(fmt.Sprint(trigger, "-", id), route.Event{Kind: route.Checked, Trigger: trigger, At: at.Time, Check: check})
	}
}

func (r *round) findCheckRuns(ctx context.Context, commit string) error {
	pages, err := changedPages[gh.ListCheckRunsResults](ctx, &r.repo.feeds, sized(r.url("commits/%s/check-runs", commit), lightPage))
	for _, page := range pages {
		for _, run := range page.CheckRuns {
			r.addCheck("check_run.completed", run.GetID(), run.GetCompletedAt(), route.Check{
				Commit: commit, Name: run.GetName(), URL: cmp.Or(run.GetHTMLURL(), run.GetDetailsURL()), Conclusion: run.GetConclusion(),
			})
		}
	}
	return err
}

func (r *round) findStatuses(ctx context.Context, commit string) error {
	pages, err := changedPages[gh.CombinedStatus](ctx, &r.repo.feeds, sized(r.url("commits/%s/status", commit), lightPage))
	for _, page := range pages {
		for _, status := range page.Statuses {
			r.addCheck("status", status.GetID(), status.GetUpdatedAt(), route.Check{
				Commit: commit, Name: status.GetContext(), URL: status.GetTargetURL(), Conclusion: status.GetState(),
			})
		}
	}
	return err
}

// findWorkflowRuns matters for a workflow that cannot start, which has no check run, and for a token
// that may read Actions but not Checks.
func (r *round) findWorkflowRuns(ctx context.Context, commit string) error {
	pages, err := changedPages[gh.WorkflowRuns](ctx, &r.repo.feeds, sized(r.url("actions/runs?head_sha=%s", commit), heavyPage))
	for _, page := range pages {
		for _, run := range page.WorkflowRuns {
			r.addCheck("workflow_run.completed", run.GetID(), run.GetUpdatedAt(), route.Check{
				Commit: commit, Name: run.GetName(), URL: run.GetHTMLURL(), Conclusion: run.GetConclusion(), Rollup: true,
			})
		}
	}
	return err
}
