package workspace

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/proc"
	"the-loop/internal/store"
)

func TestEachItemGetsItsOwnBranchFromTheLatestDefaultBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	first := f.settle(f.request(1))
	latest := f.push("trunk", "later")
	second := f.settle(f.request(2))

	f.wantHead(second.Dir, latest)
	if common := f.git(second.Dir, "rev-parse", "--git-common-dir"); common != first.TrustRoot+"/.git" || second.TrustRoot != first.TrustRoot {
		t.Errorf("the clone is %s, but the trust roots are %s and %s", common, first.TrustRoot, second.TrustRoot)
	}
	if files, _ := os.ReadDir(first.TrustRoot); len(files) != 1 {
		t.Errorf("the shared clone has files checked out: %v", files)
	}
	work := f.commit(second.Dir, "work")
	f.git(second.Dir, "push")
	if f.git(f.remote, "rev-parse", "trunk") != latest || f.git(f.remote, "rev-parse", "the-loop/issue-2") != work {
		t.Error("a plain git push did not go to the item's own branch")
	}
}

func TestExistingBranchesAreContinued(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	pushed := f.push("refs/heads/the-loop/issue-1", "earlier-work")
	dir := f.ready(f.request(1))
	f.wantHead(dir, pushed)

	local := f.commit(dir, "unpushed")
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	f.wantHead(f.ready(f.request(1)), local)
}

func TestAPullRequestIsCheckedOutAtItsHeadOrAtTheApprovedCommit(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.push("refs/heads/patch", "unrelated")
	approved := f.push("refs/pull/7/head", "approved")
	head := f.push("refs/pull/7/head", "pushed-after-approval")

	req := f.request(7)
	req.Checkout = store.Checkout{Branch: "pinned", Ref: "refs/pull/7/head", Commit: approved[:10]}
	f.wantHead(f.ready(req), approved)

	req.Session, req.Checkout = "head", store.Checkout{Branch: "patch", Ref: "refs/pull/7/head"}
	f.wantHead(f.ready(req), head)

	req.Session, req.Checkout = "gone", store.Checkout{Branch: "gone", Ref: "refs/pull/7/head", Commit: strings.Repeat("1", 40)}
	f.fails(req, "the approved commit")

	req.Session, req.Checkout = "option", store.Checkout{Branch: "--detach"}
	f.fails(req, "cannot be the name of a branch")
}

func TestTheFirstCommitOfAnEmptyRepositoryIsTheAgents(t *testing.T) {
	t.Parallel()
	f := newEmptyFixture(t)
	dir := f.ready(f.request(1))
	f.ready(f.request(2))
	f.commit(dir, "first")
	if log := f.git(dir, "log", "--format=%s%d"); log != "Add first (HEAD -> the-loop/issue-1)" {
		t.Errorf("history = %q", log)
	}
	if err := Remove(t.Context(), f.home, f.request(2).Session, store.Checkout{}, false); err != nil {
		t.Errorf("an untouched worktree was kept: %v", err)
	}
}

func TestSetupRunsOnceWithoutTheSecretAndHoldsNobodyUp(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	gate := f.colleague + "/gate"
	slow := f.request(1, "sh", "-c", `echo ran >> runs; env; until test -e "$0"; do sleep 0.05; done`, gate)
	f.eventually("setup to start", func() bool { return strings.Contains(f.manager.Ensure(slow).Message, "setup") })
	f.ready(f.request(2, "true"))
	f.write(gate, "")
	dir := f.ready(slow)

	f.restart()
	if state := f.manager.Ensure(slow); !state.Ready || read(dir+"/runs") != "ran\n" {
		t.Errorf("after a restart: %+v, runs %q", state, read(dir+"/runs"))
	}
	if log := read(SetupLog(f.home, slow.Session)); !strings.Contains(log, "PATH=") || strings.Contains(log, "the-webhook-secret") {
		t.Error("the log lacks setup's output, or setup saw the webhook secret")
	}
}

func TestAFailedSetupBacksOffUntilTheSettingsChange(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	req := f.request(1, "sh", "-c", "echo no such target; exit 3")
	f.fails(req, "exit status 3")
	if log := read(SetupLog(f.home, req.Session)); log != "no such target\n" {
		t.Errorf("log = %q", log)
	}
	f.manager.jobs[req.Session].state.RetryAt = time.Now()
	before := time.Now()
	if again := f.fails(req, "exit status 3"); again.RetryAt.Sub(before) < 2*firstRetry {
		t.Errorf("the second failure waits only until %s", again.RetryAt)
	}
	f.ready(f.request(1, "true"))
}

func TestAHungSetupIsEndedWithItsChildren(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.ready(f.request(1))
	w, _ := findWorktree(f.home, f.request(1).Session)
	err := w.runSetup(t.Context(), []string{"sh", "-c", "nohup sleep 600 & wait"}, f.colleague+"/log", 200*time.Millisecond)
	if err == nil || !strings.Contains(err.Error(), "no result within") {
		t.Errorf("err = %v", err)
	}
	if left, _ := proc.Family(proc.ID{}, ownerMark(w.dir)); len(left) > 0 {
		t.Errorf("still running: %v", left)
	}
}

func TestARemoteThatWantsAPasswordFailsWithoutAskingOrLeaking(t *testing.T) {
	f := newFixture(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer server.Close()
	askpass, asked := f.colleague+"/askpass", f.colleague+"/asked"
	f.write(askpass, "#!/bin/sh\ntouch "+asked+"\n")
	f.write(f.colleague+"/gitconfig", "[core]\naskPass = "+askpass+"\n")
	t.Setenv("GIT_CONFIG_GLOBAL", f.colleague+"/gitconfig")
	t.Setenv("GIT_ASKPASS", askpass)
	t.Setenv("SSH_ASKPASS", askpass)

	req := f.request(1)
	for _, credentials := range []string{"", "s3cret@", "octocat:s3cret@"} {
		req.Repo.CloneURL = strings.Replace(server.URL, "://", "://"+credentials, 1) + "/repo.git"
		if state := f.fails(req, "gh auth setup-git"); strings.Contains(state.Message, "s3cret") || exists(asked) {
			t.Errorf("asked: %t, message: %s", exists(asked), state.Message)
		}
	}
	f.ready(f.request(1))
}

func TestSessionsThatStartTogetherShareAFetch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	state := f.settle(f.request(100))
	contacts, gate := f.colleague+"/contacts", f.colleague+"/gate"
	f.git(state.TrustRoot, "config", "remote.origin.uploadpack",
		fmt.Sprintf("echo >> %s; until test -e %s; do sleep 0.05; done; git-upload-pack", contacts, gate))
	for n := range 6 {
		f.manager.Ensure(f.request(n + 1))
	}
	other := f.request(50)
	other.Item.Repository = "octo/other"
	f.ready(other) // While the first repository's remote hangs.

	f.write(gate, "")
	for n := range 6 {
		f.ready(f.request(n + 1))
	}
	if n := len(read(contacts)); n > 4 {
		t.Errorf("six sessions contacted the remote %d times, want two fetches of two contacts at most", n)
	}
}

func TestAFolderInTheWayIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	req := f.request(1)
	notes := Dir(f.home, req.Session) + "/notes"
	f.write(notes, "mine")
	f.write(clonesDir(f.home)+"/octo/repo+busy", string(req.Session)) // Even if we died on the way to making it.
	f.fails(req, "is in the way")
	f.ready(f.request(2))
	if err := Remove(t.Context(), f.home, req.Session, store.Checkout{}, true); err != nil || read(notes) != "mine" {
		t.Errorf("err = %v, notes = %q", err, read(notes))
	}
}

// The test binary plays the daemon, and a git on PATH kills it at the nth call while it carries on itself.
func TestAKillAtAnyStepIsMended(t *testing.T) {
	if dir := os.Getenv("VICTIM_HOME"); dir != "" {
		f := &fixture{T: t, home: home.Dir(dir), remote: os.Getenv("VICTIM_REMOTE")}
		f.manager = NewManager(f.home, logr.Discard(), func(v1.Name) {})
		f.ready(f.request(1, "git", "status"))
		return
	}
	t.Parallel()
	f := newFixture(t)
	git, _ := exec.LookPath("git")
	bin := t.TempDir()
	f.write(bin+"/git", `#!/bin/sh
echo >> "$VICTIM_HOME.calls"
test $(wc -l < "$VICTIM_HOME.calls") -eq "$KILL_AT" && kill -9 $PPID
exec `+git+` "$@"
`)
	for step, homes := 1, string(f.home); ; step++ {
		f.home = home.Dir(homes + strconv.Itoa(step))
		victim := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		victim.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"),
			"VICTIM_HOME="+string(f.home), "VICTIM_REMOTE="+f.remote, "KILL_AT="+strconv.Itoa(step))
		if out, err := victim.CombinedOutput(); err == nil && step > 10 {
			return
		} else if victim.ProcessState.Exited() {
			t.Fatalf("step %d was not killed: %v\n%s", step, err, out)
		}
		f.restart()
		dir := f.ready(f.request(1, "git", "status"))
		if status := f.git(dir, "status", "--short", "--branch"); status != "## the-loop/issue-1" || read(dir+"/README") == "" {
			t.Errorf("after a kill at step %d: %s", step, status)
		}
	}
}

func TestWhatAPowerCutLeftIsMended(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	root := f.settle(f.request(1)).TrustRoot
	f.push("trunk", "later")
	req := f.request(2)
	gitDir, dir := filepath.Join(root, ".git/worktrees", string(req.Session)), Dir(f.home, req.Session)
	for path, text := range map[string]string{
		root + "+busy": string(req.Session),
		root + "/.git/refs/remotes/origin/trunk.lock": "",
		gitDir + "/locked":                            "initializing", gitDir + "/gitdir": dir + "/.git\n", gitDir + "/HEAD": strings.Repeat("0", 40) + "\n",
		dir + "/.git": "gitdir: " + gitDir + "\n", dir + "/half": "",
	} {
		f.write(path, text)
	}
	if f.ready(req); exists(dir+"/half") || !exists(dir+"/later") {
		t.Error("the half-made worktree was not made again")
	}
}

func TestAWorktreeThatWasMovedAwayKeepsItsCommits(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	dir, away := f.ready(f.request(1)), f.colleague+"-rescued"
	f.git(dir, "checkout", "--detach")
	work := f.commit(dir, "work")
	if err := os.Rename(dir, away); err != nil {
		t.Fatal(err)
	}
	f.ready(f.request(2))
	f.wantHead(away, work)
}

func TestADeletedWorktreeGivesUpItsFolderAndItsBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	req := f.request(1)
	dir := f.ready(req)
	f.git(dir, "checkout", "--detach")
	for _, req.Session = range []v1.Name{req.Session, "successor"} {
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		f.ready(req)
	}
}

func TestABranchThatCouldNotBeLookedUpIsNotReset(t *testing.T) {
	f := newFixture(t)
	dir := f.ready(f.request(1))
	work := f.commit(dir, "unpushed")
	git, _ := exec.LookPath("git")
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	f.write(f.colleague+"/bin/git", "#!/bin/sh\ncase \"$*\" in rev-parse*refs/heads/*) exit 128;; esac\nexec '"+git+"' \"$@\"\n")
	t.Setenv("PATH", f.colleague+"/bin:"+os.Getenv("PATH"))
	f.settle(f.request(1))
	if got := f.git(clonesDir(f.home)+"/octo/repo", "rev-parse", "the-loop/issue-1"); got != work {
		t.Errorf("the branch is at %s, want %s", got, work)
	}
}
