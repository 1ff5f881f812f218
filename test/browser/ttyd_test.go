package browser

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"

	v1 "the-loop/api/v1"
	"the-loop/internal/home"
	"the-loop/internal/proc"
	"the-loop/internal/ttyd"
	"the-loop/test/rig"
	"the-loop/test/testtool"
)

// ttyds finds the rig's ttyds among all processes, without the product's help.
func ttyds(r *rig.Rig) (pids []int) {
	family, err := proc.Family(proc.ID{}, "HOME="+r.UserHome)
	r.Must(err)
	for _, id := range family {
		if strings.HasPrefix(procFile(id.PID, "cmdline"), "ttyd\x00--interface") {
			pids = append(pids, id.PID)
		}
	}
	return pids
}

func procFile(pid int, name string) string {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(data)
}

// awaitOneTtyd waits until exactly one ttyd runs, on record, and is none of those that ran before.
func awaitOneTtyd(r *rig.Rig, before ...int) (pid int) {
	r.T.Helper()
	r.Eventually("exactly one ttyd runs", func() bool {
		instance, _ := ttyd.Service{Home: r.Home}.Recorded()
		pid = instance.Process.PID
		return slices.Equal(ttyds(r), []int{pid}) && !slices.Contains(before, pid)
	})
	return pid
}

// viewer speaks ttyd's protocol through the page's listener, and so can send what the page never would.
type viewer struct {
	r    *rig.Rig
	conn *websocket.Conn
	seen []byte
}

func connect(r *rig.Rig, name v1.Name) *viewer {
	r.T.Helper()
	v, page := &viewer{r: r}, r.Config.Web.PageURL()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {page}}, Subprotocols: []string{ttyd.Subprotocol}}
	r.Eventually("the terminal accepts a viewer", func() bool {
		var err error
		v.conn, _, err = websocket.Dial(r.T.Context(), page+"/api/sessions/"+string(name)+"/terminal/ws", options) //nolint:bodyclose // The connection owns the body.
		return err == nil
	})
	r.T.Cleanup(func() { _ = v.conn.CloseNow() })
	return v
}

func (v *viewer) send(messages ...string) {
	v.r.T.Helper()
	for _, message := range messages {
		v.r.Must(v.conn.Write(v.r.T.Context(), websocket.MessageBinary, []byte(message)))
	}
}

func (v *viewer) await(text string) {
	v.r.T.Helper()
	ctx, cancel := context.WithTimeout(v.r.T.Context(), rig.Patience)
	defer cancel()
	for !bytes.Contains(v.seen, []byte(text)) {
		_, message, err := v.conn.Read(ctx)
		if err != nil {
			v.r.T.Fatalf("waiting for %q: %v; the terminal sent %q", text, err, v.seen)
		}
		v.seen = append(v.seen, message[1:]...)
	}
}

func (v *viewer) awaitEnd() {
	v.r.T.Helper()
	ctx, cancel := context.WithTimeout(v.r.T.Context(), rig.Patience)
	defer cancel()
	var err error
	for err == nil {
		_, _, err = v.conn.Read(ctx)
	}
	if websocket.CloseStatus(err) != websocket.StatusNormalClosure {
		v.r.T.Fatalf("the terminal did not end by itself: %v", err)
	}
}

const hello = `{"columns":100,"rows":30}`

func TestThereIsExactlyOneTtydThroughKillsRestartsAndReloads(t *testing.T) {
	r := webRig(t)
	r.Env[home.EnvSecret], r.Env["GH_TOKEN"] = rig.Secret, "a test's token"
	r.Declare("a", v1.SessionSpec{})
	r.Start()
	pid := awaitOneTtyd(r)
	if env := procFile(pid, "environ"); !strings.Contains(env, "PATH=") || strings.Contains(env, "a test's") {
		t.Errorf("ttyd's environment is %q", env)
	}
	r.Signal(pid, syscall.SIGKILL)
	pid = awaitOneTtyd(r, pid)

	r.AwaitPhase("a", v1.PhaseIdle)
	for _, end := range []func(){r.Stop, r.Kill} {
		end()
		r.Start()
		v := connect(r, "a")
		v.send(hello)
		v.await("stand-in>")
		if now := awaitOneTtyd(r); now != pid {
			t.Fatalf("ttyd %d was not adopted: %d runs", pid, now)
		}
	}
	// An adopted ttyd is no child of the daemon, and is watched all the same.
	r.Signal(pid, syscall.SIGKILL)
	pid = awaitOneTtyd(r, pid)

	for _, lost := range []string{r.Home.State("ttyd.json"), r.Home.TtydSocket()} {
		r.Kill()
		r.Must(os.Remove(lost))
		r.Start()
		pid = awaitOneTtyd(r, pid)
	}

	r.Config.Web.Enabled = false
	r.WriteConfig()
	r.Eventually("ttyd has ended", func() bool { return len(ttyds(r)) == 0 })
	r.Config.Web.Enabled = true
	r.WriteConfig()
	awaitOneTtyd(r, pid)
}

func TestReadOnlyDropsEveryKeyButStillShowsTheTerminal(t *testing.T) {
	r := webRig(t)
	r.Declare("a", v1.SessionSpec{})
	r.Start()
	r.AwaitPhase("a", v1.PhaseIdle)
	writable := awaitOneTtyd(r)
	r.Config.Web.ReadOnly = true
	r.WriteConfig()
	if args := procFile(awaitOneTtyd(r, writable), "cmdline"); strings.Contains(args, "--writable") {
		t.Errorf("ttyd runs as %q", args)
	}

	v := connect(r, "a")
	v.send(hello)
	v.await("stand-in>")
	// The resize comes last, so once tmux has it, the keys have had their chance.
	v.send("0forbidden\r", "0\x02c", `1{"columns":90,"rows":30}`)
	r.Eventually("the viewer is resized", func() bool { return r.Tmux("list-clients", "-F", "#{client_width} #{client_readonly}") == "90 1" })
	r.Send("a", "still delivered")
	v.await("still delivered")
	if prompts, windows := r.Prompts("a"), r.Tmux("display-message", "-p", "-t", "=loop-a:", "#{session_windows}"); len(prompts) != 1 || windows != "1" {
		t.Errorf("the agent read %q, and its session has %s windows", prompts, windows)
	}
}

func TestAViewerReachesOnlyItsOwnSessionsAgent(t *testing.T) {
	r := webRig(t)
	r.Declare("a-12", v1.SessionSpec{})
	r.Declare("a-1", v1.SessionSpec{Start: v1.OnDemand})
	r.Start()
	r.AwaitPhase("a-12", v1.PhaseIdle)
	pid := awaitOneTtyd(r)
	r.Tmux("new-session", "-d", "-s", "loop-a-1", "cat")
	v := connect(r, "a-1")
	v.send(hello)
	v.awaitEnd() // Attached to either tmux session, it would stay.

	// Messages that are empty, unknown or early end nothing.
	v = connect(r, "a-12")
	v.send("", "0early", "2", "3", "?", hello)
	v.await("stand-in>")
	if bytes.Contains(v.seen, []byte(ttyd.AttachCommand)) || awaitOneTtyd(r) != pid {
		t.Errorf("ttyd was replaced, or gave away its command line: %q", v.seen)
	}

	for _, path := range []string{"/", "/sessions/a-12", "/api/live", "/api/sessions/a-12/terminal"} {
		response, err := http.Get("http://" + r.Config.Webhook.Listen + path)
		r.Must(err)
		if response.Body.Close(); response.StatusCode != http.StatusNotFound {
			t.Errorf("the webhook's port answers %s with %s", path, response.Status)
		}
	}
	if described := r.Run("sessions", "describe", "a-12"); !strings.Contains(described, "http://"+r.Config.Web.Listen+"/sessions/a-12") {
		t.Errorf("describe lacks the session's address:\n%s", described)
	}
}

func TestAMissingOrOldTtydStopsInitAndRunWithGuidance(t *testing.T) {
	r := webRig(t)
	r.WriteConfig()
	r.Env["PATH"] = r.Path("bin")
	r.Must(os.Mkdir(r.Path("bin"), 0o700))
	for _, tool := range []string{"tmux", "git"} {
		r.Must(os.Symlink(testtool.Need(t, tool), r.Path("bin", tool)))
	}
	for _, problem := range []string{"ttyd is not on PATH", "ttyd 1.6.3 is too old"} {
		for _, command := range []string{"init", "run"} {
			if got := r.Try(command); got.Code != 1 || !strings.Contains(got.Stderr, problem) || !strings.Contains(got.Stderr, "brew install ttyd") {
				t.Errorf("%s gave %+v, want %q and guidance", command, got, problem)
			}
		}
		r.Write(r.Path("bin", "ttyd"), "#!/bin/sh\necho ttyd version 1.6.3\n")
	}
}
