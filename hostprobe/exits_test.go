package hostprobe

import (
	"os/exec"
	"testing"

	"the-loop/internal/proc"
)

func TestAWatchedProcessCountsAsRunningOnlyUntilItsEndIsAnnounced(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	defer child.Wait() //nolint:errcheck // It is killed.
	info, err := proc.Lookup(child.Process.Pid)
	if err != nil {
		t.Error(err)
	}
	var exits Exits
	stillRunning := make(chan bool)
	exits.Watch(info.ID, func() {
		_, running := exits.Running(info.PID)
		stillRunning <- running
	})
	if id, running := exits.Running(info.PID); !running || id != info.ID {
		t.Errorf("a live process is %v, %v", id, running)
	}
	if err := child.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if <-stillRunning {
		t.Error("it counts as running after its end")
	}
}
