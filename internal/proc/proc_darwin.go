package proc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// stateZombie is SZOMB in sys/proc.h.
const stateZombie = 5

// Lookup describes a live process.
func Lookup(pid int) (Info, error) {
	p, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	// The answer for a pid that nobody has is empty, which the library reports as EIO.
	if err != nil && !errors.Is(err, unix.EIO) && !errors.Is(err, unix.ESRCH) {
		return Info{}, fmt.Errorf("look up process %d: %w", pid, err)
	}
	if err != nil || pid <= 0 || p.Proc.P_stat == stateZombie {
		return Info{}, ErrGone
	}
	// The start is wall-clock time, so it tells boots apart by itself.
	id := ID{PID: pid, Start: uint64(p.Proc.P_starttime.Nano())}
	return Info{ID: id, Parent: int(p.Eproc.Ppid)}, nil
}

func pids() ([]int, error) {
	all, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(all))
	for i := range all {
		pids[i] = int(all[i].Proc.P_pid)
	}
	return pids, err
}

func hasEnv(pid int, entry string) bool {
	args, _ := unix.SysctlRaw("kern.procargs2", pid) // Unreadable means gone, or not ours.
	return bytes.Contains(args, []byte("\x00"+entry+"\x00"))
}

// arguments returns a process's command line, which is empty once it has ended.
func arguments(pid int) ([]string, error) {
	// The answer is the number of arguments, the program's path, the arguments and the environment.
	const countSize = 4
	raw, _ := unix.SysctlRaw("kern.procargs2", pid) // Unreadable means gone, or not ours.
	if len(raw) <= countSize {
		return nil, nil
	}
	all := words(raw[countSize:])
	return all[min(1, len(all)):min(1+int(binary.NativeEndian.Uint32(raw)), len(all))], nil
}

// Wait returns when the process has ended. It need not be a child.
func (id ID) Wait(ctx context.Context) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return fmt.Errorf("watch process %d: %w", id.PID, err)
	}
	defer unix.Close(queue)
	exit := []unix.Kevent_t{{Ident: uint64(id.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}}
	recheck := unix.NsecToTimespec(int64(time.Second))
	for id.Alive() && ctx.Err() == nil {
		if _, err := unix.Kevent(queue, exit, make([]unix.Kevent_t, 1), &recheck); err != nil && !errors.Is(err, unix.EINTR) {
			return fmt.Errorf("watch process %d: %w", id.PID, err)
		}
	}
	return ctx.Err()
}
