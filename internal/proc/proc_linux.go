package proc

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // Without it, the start time alone must do.
	return strings.TrimSpace(string(id))
})

var procFS = sync.OnceValues(procfs.NewDefaultFS)

// Lookup describes a live process.
func Lookup(pid int) (Info, error) {
	fs, err := procFS()
	if err != nil {
		return Info{}, err
	}
	var stat procfs.ProcStat
	p, err := fs.Proc(pid)
	if err == nil {
		stat, err = p.Stat()
	}
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) || errors.Is(err, os.ErrPermission) {
		return Info{}, ErrGone
	}
	if err != nil {
		return Info{}, fmt.Errorf("look up process %d: %w", pid, err)
	}
	// A leader shows as a zombie while its other threads still run.
	if stat.State == "X" || stat.State == "Z" && stat.NumThreads <= 1 {
		return Info{}, ErrGone
	}
	id := ID{PID: pid, Start: stat.Starttime, Boot: bootID()}
	return Info{ID: id, Parent: stat.PPID, RSS: int64(stat.ResidentMemory())}, nil
}

func pids() ([]int, error) {
	fs, err := procFS()
	if err != nil {
		return nil, err
	}
	all, err := fs.AllProcs()
	pids := make([]int, len(all))
	for i, p := range all {
		pids[i] = p.PID
	}
	return pids, err
}

func hasEnv(pid int, entry string) bool {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ") // Unreadable means gone, or not ours.
	return bytes.HasPrefix(env, []byte(entry+"\x00")) || bytes.Contains(env, []byte("\x00"+entry+"\x00"))
}

// arguments returns a process's command line, which is empty once it has ended.
func arguments(pid int) ([]string, error) {
	line, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, unix.ESRCH) {
		return nil, nil
	}
	return words(line), err
}

// Wait returns when the process has ended. It need not be a child, and waiting holds no thread.
func (id ID) Wait(ctx context.Context) error {
	fd, err := unix.PidfdOpen(id.PID, 0)
	if errors.Is(err, unix.ESRCH) {
		return nil
	}
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		return fmt.Errorf("watch process %d: %w", id.PID, err)
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	conn, err := file.SyscallConn()
	var unknown error
	if err == nil {
		err = conn.Read(func(uintptr) bool {
			var alive bool
			alive, unknown = id.check()
			return !alive
		})
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(err, unknown)
}
