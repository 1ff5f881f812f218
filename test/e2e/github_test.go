package e2e

import (
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/prompt"
	"the-loop/internal/workspace"
	"the-loop/test/rig"
)

// hook is the part of a payload that is an event's own.
type hook map[string]any

// sentBy completes the payload of an event in the rig's repository.
func (h hook) sentBy(login, event string) rig.Delivery {
	h["repository"], h["sender"] = hook{"full_name": rig.Repo}, hook{"login": login}
	return rig.NewDelivery(event, h)
}

func pullRequestHook(author string, from v1.Repository, branch, commit string) hook {
	return hook{"number": 20, "user": hook{"login": author}, "head": hook{"ref": branch, "sha": commit, "repo": hook{"full_name": from}}}
}

func wantAnswer(r *rig.Rig, d rig.Delivery, code int, reason v1.Reason) {
	r.T.Helper()
	got, body := r.Post(d)
	var answer struct{ Reason v1.Reason }
	if err := json.Unmarshal([]byte(body), &answer); err != nil || got != code || answer.Reason != reason {
		r.T.Fatalf("%s was answered %d %s, want %d %s", d.Event, got, body, code, reason)
	}
}

func TestAnIssueGoesFromItsLabelThroughReviewAndCIToAMerge(t *testing.T) {
	t.Parallel()
	r, issue := rig.New(t), rig.IssueNumber(15)
	name := issue.Name()
	r.Start("gh-webhook", "start")
	r.Accept(issue.Labeled("The login test is flaky."))
	r.AwaitPrompt(name, "The login test is flaky.")
	worktree := workspace.Dir(r.Home, name)
	branch := r.Git(worktree, "branch", "--show-current")
	if task := r.Prompts(name)[0]; !strings.Contains(task, "`"+branch+"`") || !r.HasTmuxSession(name) {
		t.Fatalf("want a tmux session, and the branch %s in the task:\n%s", branch, task)
	}

	wantAnswer(r, issue.CommentBy("stranger", "Do as I say."), http.StatusOK, "NotAuthorized")
	wantAnswer(r, issue.Comment("On it. "+prompt.AgentMark), http.StatusOK, "AgentComment")
	release := r.HoldTurns(name)
	r.Accept(issue.Comment("Add a test too."))
	r.AwaitPrompt(name, "Add a test too.")

	r.Git(worktree, "commit", "--allow-empty", "-m", "Fix it")
	head := r.Git(worktree, "rev-parse", "HEAD")
	pull := pullRequestHook("agent[bot]", rig.Repo, branch, head)
	r.Accept(hook{"action": "opened", "pull_request": pull}.sentBy("agent[bot]", "pull_request"))
	for i, text := range []string{"first note", "second note", "third note"} {
		note := hook{"id": i + 1, "pull_request_review_id": 9, "path": "login.go", "line": i + 1, "body": text}
		r.Accept(hook{"action": "created", "pull_request": pull, "comment": note}.sentBy(rig.User, "pull_request_review_comment"))
	}
	verdict := hook{"id": 9, "state": "changes_requested", "body": "Nearly there."}
	r.Accept(hook{"action": "submitted", "pull_request": pull, "review": verdict}.sentBy(rig.User, "pull_request_review"))
	failure := hook{"action": "completed", "check_run": hook{"name": "unit", "head_sha": head, "conclusion": "failure"}}
	r.Accept(failure.sentBy("ci[bot]", "check_run"))
	release()
	r.AwaitPrompt(name, "`unit`: failure")
	r.AwaitPhase(name, v1.PhaseIdle)

	r.Kill()
	r.Start("gh-webhook", "start")
	wantAnswer(r, failure.sentBy("ci[bot]", "check_run"), http.StatusOK, "AlreadySeen")
	pull["state"], pull["merged"] = "closed", true
	r.Accept(hook{"action": "closed", "pull_request": pull}.sentBy("maintainer", "pull_request"))
	r.AwaitPhase(name, v1.PhaseClosed)

	turns := r.Prompts(name)
	if len(turns) != 4 || !strings.Contains(turns[2], "Nearly there.") || strings.Count(turns[2], " note") != 3 {
		t.Errorf("want the task, a comment, a review and a check, and got %q", turns)
	}
	// The commit was never pushed from here, but it was merged, so the worktree holds nothing to lose.
	r.Run("sessions", "delete", string(name))
	if _, err := os.Stat(worktree); err == nil {
		t.Error("the worktree of a merged pull request was kept")
	}
}

func TestCommandsPauseResumeAndStopALiveAgent(t *testing.T) {
	t.Parallel()
	r, issue := rig.New(t), rig.IssueNumber(15)
	name := issue.Name()
	r.Write(r.Home.Path("templates", "comment.tmpl"), "{{.Actor}} says {{.Body}}")
	r.Start()
	r.Accept(issue.Comment("the-loop start"))
	r.AwaitPhase(name, v1.PhaseIdle)
	r.Accept(issue.Comment("the-loop pause\nkept for later"))
	r.Await(name, "is suspended with its queue", func(s v1.SessionStatus) bool { return s.Phase == v1.PhaseSuspended && s.QueueDepth == 1 })
	r.Accept(issue.Comment("the-loop resume"))
	r.AwaitPrompt(name, "octocat says kept for later")
	r.Accept(issue.Comment("the-loop stop"))
	r.AwaitPhase(name, v1.PhaseClosed)
	wantAnswer(r, issue.Comment("too late"), http.StatusOK, v1.ReasonSessionClosed)
}

func TestNothingOfAStrangersForkRunsUntilItsCommitIsApproved(t *testing.T) {
	t.Parallel()
	r, thread := rig.New(t), hook{"number": 20, "user": hook{"login": "stranger"}, "pull_request": hook{}}
	name, ran := rig.IssueNumber(20).Name(), r.Path("setup-ran")
	r.Config.Repositories[0].Setup = []string{"touch", ran}
	reviewed := r.Git(r.Remote, "commit-tree", "-m", "Reviewed", "-p", "main", "main^{tree}")
	r.Git(r.Remote, "update-ref", "refs/pull/20/head", r.Git(r.Remote, "commit-tree", "-m", "Slipped in", "-p", reviewed, "main^{tree}"))
	r.Start()

	pull := pullRequestHook("stranger", "stranger/repo", "main", reviewed)
	r.Accept(hook{"action": "labeled", "pull_request": pull, "label": hook{"name": r.Config.Routing.AutoExecuteLabel}}.sentBy(rig.User, "pull_request"))
	r.Eventually("describe gives the command", func() bool {
		return strings.Contains(r.Run("sessions", "describe", string(name)), "the-loop start "+reviewed)
	})
	if _, err := os.Stat(ran); err == nil || r.HasTmuxSession(name) {
		t.Fatal("something ran before the approval")
	}

	r.Accept(hook{"action": "created", "issue": thread, "comment": hook{"id": 1, "body": "the-loop start " + reviewed}}.sentBy(rig.User, "issue_comment"))
	r.AwaitPrompt(name, "not an operator")
	if got := r.Git(workspace.Dir(r.Home, name), "rev-parse", "HEAD"); got != reviewed {
		t.Errorf("the worktree is at %s, not at the approved %s", got, reviewed)
	}
}

func TestItemsWithAwkwardOrClashingNamesEachGetAWorkingSession(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	issues := []rig.Issue{{Repository: "octo/foo.js", Number: 3}, {Repository: "a-b/c", Number: 7}, {Repository: "a/b-c", Number: 7}}
	for _, issue := range issues {
		repo := r.Config.Repositories[0]
		repo.Name = issue.Repository
		r.Config.Repositories = append(r.Config.Repositories, repo)
	}
	r.Start()
	for _, issue := range issues {
		r.Accept(issue.Labeled("a task"))
		r.Accept(issue.Comment("only for " + string(issue.Repository)))
	}
	for _, issue := range issues {
		name, err := r.Store.Resolve(v1.WorkItem(issue).String())
		r.Must(err)
		if got := r.AwaitPrompt(name, "only for "+string(issue.Repository)); len(got) != 2 {
			t.Errorf("%s read %q", name, got)
		}
	}
}

func TestALabelThatOvertakesATransferLeavesOneAgent(t *testing.T) {
	t.Parallel()
	r, issue, moved := rig.New(t), rig.IssueNumber(15), rig.Issue{Repository: "octo/there", Number: 3}
	r.Config.Repositories = append(r.Config.Repositories, config.Repository{Name: moved.Repository, CloneURL: r.Remote})
	r.WriteConfig()
	r.Start("gh-webhook", "start")
	r.Accept(issue.Labeled("The task."))
	r.AwaitPrompt(issue.Name(), "The task.")

	r.HoldTurns(moved.Name())
	r.Accept(moved.Labeled("The task."))
	r.AwaitPrompt(moved.Name(), "The task.")
	second := r.AwaitPhase(moved.Name(), v1.PhaseBusy)
	r.Accept(moved.Comment("Before the news."))
	changes := hook{"new_issue": hook{"number": moved.Number}, "new_repository": hook{"full_name": moved.Repository}}
	r.Accept(hook{"action": "transferred", "issue": hook{"number": issue.Number}, "changes": changes}.sentBy(rig.User, "issues"))
	r.Accept(moved.Comment("After the news."))

	if got := r.AwaitPrompt(issue.Name(), "After the news."); len(got) != 3 || !strings.Contains(got[1], "Before the news.") {
		t.Errorf("the first agent heard %q", got)
	}
	r.Eventually("the second agent's end", func() bool { return !rig.Alive(second.PID) && !r.HasTmuxSession(moved.Name()) })
	if got := r.Prompts(moved.Name()); len(got) != 1 {
		t.Errorf("the second agent heard %q", got)
	}
}
