package tmux

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"the-loop/internal/home"
	"the-loop/test/testtool"
)

// serverWithConf starts a server, and one agent, in a home that has this tmux.conf.
func serverWithConf(t *testing.T, conf string) (c *Client, notes *[]string) {
	t.Helper()
	testtool.Need(t, "tmux")
	dir := home.Dir(t.TempDir())
	saveConf(t, dir, conf)
	c, err := New(dir)
	if err != nil {
		t.Fatal(err)
	}
	notes = new([]string)
	c.Warn = func(note string) { *notes = append(*notes, strings.TrimPrefix(note, dir.Path("tmux.conf:"))) }
	t.Cleanup(func() { _ = c.KillServer(context.Background()) })
	if _, err := c.Spawn(t.Context(), Spawn{Agent: "a", Launch: "1", Dir: "/", Argv: []string{"/bin/cat"}}); err != nil {
		t.Fatal(err)
	}
	return c, notes
}

func saveConf(t *testing.T, dir home.Dir, conf string) {
	t.Helper()
	if err := os.WriteFile(dir.Path("tmux.conf"), []byte(conf), 0o600); err != nil {
		t.Fatal(err)
	}
}

func askServer(t *testing.T, c *Client, args ...string) string {
	t.Helper()
	out, err := exec.Command(c.binary, append([]string{"-u", "-N", "-S", c.home.TmuxSocket()}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v: %s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestBindingsMeanWhatTheyMeanToTmuxItself(t *testing.T) {
	t.Parallel()
	const conf = `# keys
unbind C-b
set -g prefix C-a ; bind C-a send-prefix   # as in screen
bind | split-window -h -c "#{pane_current_path}"
bind '"' display 'it''s #1' \; display "a\tb \"é\" \u00e9 \101"
bind -n M-Left select-pane -L
bind \\ split-window \
  -v
bind -r -N "a note" \; last-pane
bind-key -T copy-mode-vi y send -X copy-pipe-and-cancel "xclip -in"
bind m set mouse
bind x {
  # a } in a comment
  if -F '#{pane_dead}' { display "}" } { display b } ; display c
}
setw -g mode-keys vi
set -s set-clipboard off
set -g status-style bg=red
set -ag status-style fg=#ffffff
`
	ours, notes := serverWithConf(t, "\ufeff"+strings.ReplaceAll(conf, "\n", "\r\n"))
	if err := ours.Adopt(t.Context()); err != nil || len(*notes) > 0 {
		t.Fatal(err, *notes)
	}
	plain, _ := serverWithConf(t, "")
	saveConf(t, plain.home, conf)
	askServer(t, plain, "source-file", plain.home.Path("tmux.conf"))
	for _, question := range [][]string{{"list-keys"}, {"show-options", "-g"}, {"show-options", "-gw"}, {"show-options", "-s"}} {
		if diff := cmp.Diff(strings.Split(askServer(t, plain, question...), "\n"), strings.Split(askServer(t, ours, question...), "\n")); diff != "" {
			t.Errorf("%v: %s", question, diff)
		}
	}
}

func TestAConfCannotChangeWhatWeRelyOn(t *testing.T) {
	t.Parallel()
	ours, notes := serverWithConf(t, `set -g destroy-unattached on
set -g window-size manual
bind a display a; set -s exit-empty on
bind r source-file ~/.tmux.conf \; display reloaded
bind R if -F 1 { setw -g remain-on-exit off }
run '~/.tmux/plugins/tpm/tpm'
set-hook -g session-created kill-server
LEAK=1
%if "#{==:1,1}"
set -g mouse on
%endif
bind NoSuchKey display a
bind -Z b display a
bind b no-such-command
set -g mode-keys neither
set -g prefix C-q
bind c display "open
set -g prefix C-z
`)
	for _, want := range []string{
		`1 is skipped: "destroy-unattached" is not an option for keys or looks`, `2 is skipped: "window-size"`, `3 is skipped: "exit-empty"`,
		`4 is skipped: its key would run "source-file"`, `5 is skipped: its key would run "setw remain-on-exit"`, `6 is skipped: only bind-key`,
		"7 is", "8 is", "9 is skipped: nothing from %if", `12 is skipped: tmux said "unknown key: NoSuchKey"`, "13 is skipped: tmux said",
		"14 is skipped: tmux said", `15 is skipped: tmux said "unknown value: neither"`, "17 is skipped: a quote or a brace is not closed",
	} {
		if !strings.Contains("\n"+strings.Join(*notes, "\n"), "\n"+want) {
			t.Errorf("no note starts with %q in\n%s", want, strings.Join(*notes, "\n"))
		}
	}
	plain, _ := serverWithConf(t, "set -g prefix C-q")
	for _, question := range [][]string{{"show-options", "-gH"}, {"show-options", "-gw"}, {"show-options", "-s"}, {"show-environment", "-g"}, {"list-panes", "-aF", "#S"}} {
		if diff := cmp.Diff(askServer(t, plain, question...), askServer(t, ours, question...)); diff != "" {
			t.Errorf("%v: %s", question, diff)
		}
	}
}

func TestANewDaemonAppliesAChangedConfToTheOldServer(t *testing.T) {
	t.Parallel()
	c, _ := serverWithConf(t, "")
	saveConf(t, c.home, "set mouse on\n")
	if err := c.Adopt(t.Context()); err != nil || askServer(t, c, "show-options", "-gv", "mouse") != "on" {
		t.Fatal("the mouse is still off", err)
	}
}
