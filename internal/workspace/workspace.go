// Package workspace gives each work item a git worktree and a branch, from one shared clone of its
// repository, and removes a worktree once nothing in it would be lost.
//
// A worktree's progress is kept in its own git folder, so the two can never disagree.
package workspace

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// Request describes the worktree that a session needs.
type Request struct {
	Session  v1.Name
	Item     v1.WorkItem
	Repo     config.Repository
	Checkout store.Checkout
}

// State says how far a worktree has come. While neither Ready nor Failed, work is under way.
type State struct {
	Ready, Failed bool
	Dir           string
	// TrustRoot is the shared clone, which agents take for the repository root of a linked worktree.
	TrustRoot string
	// Message is the step under way or the failure. It may name local paths, but no credentials.
	Message string
	// RetryAt is when Ensure will next try a failed worktree.
	RetryAt time.Time
}

// Dir returns the folder of a session's worktree.
func Dir(dir home.Dir, name v1.Name) string { return filepath.Join(dir.Workspaces(), string(name)) }

// Exists reports whether a session has a worktree that the-loop made.
func Exists(dir home.Dir, name v1.Name) bool {
	_, ours := findWorktree(dir, name)
	return ours
}

// Branch returns the branch of a work item whose Checkout names none.
func Branch(item v1.WorkItem) string { return "the-loop/issue-" + strconv.Itoa(item.Number) }

// SetupLog returns the file that holds the output of a session's last setup command.
func SetupLog(dir home.Dir, name v1.Name) string {
	return filepath.Join(dir.AgentDir(name), "setup.log")
}

// No session name starts with an underscore, so these cannot collide with a worktree.
func clonesDir(dir home.Dir) string { return filepath.Join(dir.Workspaces(), "_clones") }
func trashDir(dir home.Dir) string  { return filepath.Join(dir.Workspaces(), "_trash") }

// marker is a file in a worktree's git folder that records a finished step.
type marker string

const (
	// checkedOut holds the name of the branch. From then on the worktree may hold somebody's work.
	checkedOut marker = "the-loop-branch"
	setUp      marker = "the-loop-ready"
)

// worktree is a linked worktree of one of our clones.
type worktree struct {
	dir, gitDir string
}

// findWorktree reports false if the session's folder is missing or is something else.
func findWorktree(dir home.Dir, name v1.Name) (worktree, bool) {
	w := worktree{dir: Dir(dir, name)}
	w.gitDir = readPointer(filepath.Join(w.dir, ".git"))
	if !strings.HasPrefix(w.gitDir, clonesDir(dir)+"/") {
		// Git records real paths, and workspaces/ may be a link to a larger disk.
		clones, err := filepath.EvalSymlinks(clonesDir(dir))
		return w, err == nil && strings.HasPrefix(w.gitDir, clones+"/")
	}
	return w, true
}

// readPointer reads one of the two files by which a worktree and its git folder name each other.
func readPointer(file string) string {
	data, _ := os.ReadFile(file) // A file that cannot be read points nowhere.
	target := strings.TrimSuffix(strings.TrimPrefix(string(data), "gitdir: "), "\n")
	if target == "" || filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// root returns the clone, whose .git/worktrees holds the git folder.
func (w worktree) root() string { return filepath.Join(w.gitDir, "..", "..", "..") }

func (w worktree) path(m marker) string { return filepath.Join(w.gitDir, string(m)) }

func (w worktree) has(m marker) bool { return exists(w.path(m)) }

func (w worktree) mark(m marker, text string) error {
	return store.OSDisk{}.Replace(w.path(m), []byte(text))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
