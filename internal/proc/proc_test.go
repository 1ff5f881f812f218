package proc

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// start runs a script with a mark in its environment. The script prints the pids of so many children.
func start(t *testing.T, mark, script string, children int) (ids []ID) {
	t.Helper()
	cmd := exec.Command("sh", "-c", script+"\necho $$; exec sleep 600")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), mark}
	out, err := cmd.StdoutPipe()
	must(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() {
		for _, id := range ids {
			_ = id.Signal(syscall.SIGKILL)
		}
		_ = cmd.Wait()
	})
	lines := bufio.NewReader(out)
	for range children + 1 {
		var pid int
		_, err := fmt.Fscanln(lines, &pid)
		must(t, err)
		info, err := Lookup(pid)
		must(t, err)
		ids = append(ids, info.ID)
	}
	return ids
}

func markFor(t *testing.T) string { return "MARK=" + t.TempDir() }

func TestEndFindsHiddenAndStubbornChildrenAndSparesStrangers(t *testing.T) {
	t.Parallel()
	mark := markFor(t)
	family := start(t, mark, `trap '' HUP TERM; (sleep 600 & echo $!); env -i sleep 600 & echo $!`, 2)
	stranger := start(t, mark+"2", "", 0)[0]
	ended, err := End(t.Context(), family[2], mark, 10*time.Millisecond)
	if must(t, err); ended < len(family) || !stranger.Alive() {
		t.Errorf("%d ended; the stranger lives: %v", ended, stranger.Alive())
	}
	for i, id := range family {
		if id.Alive() {
			t.Errorf("process %d of the family lives", i)
		}
	}
}

func TestAReusedPidIsNeitherAliveNorSignalled(t *testing.T) {
	t.Parallel()
	id := start(t, markFor(t), "", 0)[0]
	for _, earlier := range []ID{{PID: id.PID, Start: id.Start - 1, Boot: id.Boot}, {PID: id.PID, Start: id.Start, Boot: "another"}} {
		must(t, errors.Join(earlier.Signal(syscall.SIGKILL), earlier.Wait(t.Context())))
		if earlier.Alive() || !id.Alive() {
			t.Errorf("%+v was taken for %+v", earlier, id)
		}
	}
}

func TestWaitReturnsWhenAProcessEndsThoughNobodyHasReapedIt(t *testing.T) {
	t.Parallel()
	id := start(t, markFor(t), "", 0)[0]
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := id.Wait(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("while it runs: %v", err)
	}
	must(t, errors.Join(id.Signal(syscall.SIGKILL), id.Wait(t.Context())))
	if _, err := Lookup(id.PID); !errors.Is(err, ErrGone) {
		t.Errorf("once it has ended: %v", err)
	}
}

// This one changes a limit of the whole process, so it is not parallel.
func TestAProcessThatCannotBeLookedUpIsNotTakenForDead(t *testing.T) {
	mark := markFor(t)
	id := start(t, mark, "", 0)[0]
	var limit syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	_, err := Lookup(id.PID)
	alive := id.Alive()
	must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	if errors.Is(err, ErrGone) || !alive {
		t.Errorf("with no file descriptor to spare: %v; alive: %v", err, alive)
	}
}

func TestLocateNeverTakesAProgramFromARelativePath(t *testing.T) {
	dir := t.TempDir()
	agent := filepath.Join(dir, "agent")
	must(t, os.WriteFile(agent, nil, 0o700))
	t.Chdir(dir)
	for _, c := range []struct{ program, path, want string }{
		{"agent", "/missing:" + dir, agent}, {"./agent", "", agent}, {agent, "", agent},
		{"agent", ".::../" + filepath.Base(dir), ""}, {"missing", dir, ""},
	} {
		if got, err := Locate(c.program, c.path, dir); got != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%s on %q: %q, %v", c.program, c.path, got, err)
		}
	}
}

func TestUnwrapFindsTheProgramAndNeverAShell(t *testing.T) {
	const word = "600.5"
	for name, c := range map[string]struct {
		script string
		// want is the index of the program among the pids that the script prints, or -1.
		want int
	}{
		"it is the root":           {"sleep 600 & echo $!", 1},
		"it is below":              {"tail -f /dev/null -s " + word + " & echo $!", 0},
		"it is below another":      {"timeout 600 sh -c 'echo $$; exec sleep " + word + "' &", 0},
		"a copy of the root":       {"sleep " + word + " & echo $!", 1},
		"a shell has its argument": {"sh -c 'echo $$; kill -STOP $$; true' " + word + " &", -1},
	} {
		t.Run(name, func(t *testing.T) {
			child, root := startWithChild(t, c.script)
			awaitUnwrap(t, root, word, map[int]ID{0: child, 1: root}[c.want])
		})
	}
}

func TestUnwrapWithNoWordTakesNoChildForTheProgram(t *testing.T) {
	child, root := startWithChild(t, "tail -f /dev/null & echo $!")
	awaitUnwrap(t, root, "tail", child)
	awaitUnwrap(t, root, "", root)
}

func startWithChild(t *testing.T, script string) (child, root ID) {
	ids := start(t, markFor(t), script, 1)
	// The root's own line may come before its child's.
	if first, _ := Lookup(ids[0].PID); first.Parent == os.Getpid() {
		return ids[1], ids[0]
	}
	return ids[0], ids[1]
}

// awaitUnwrap allows for processes that have yet to become their programs.
func awaitUnwrap(t *testing.T, root ID, word string, want ID) {
	t.Helper()
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		got, err := Unwrap(root.PID, word)
		must(t, err)
		if got == want {
			return
		}
		if time.Since(began) > time.Minute {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}
