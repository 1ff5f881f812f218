// Package proc identifies, finds, watches and ends processes. The calls that differ between
// systems are in one file for each.
package proc

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"
)

// ID names one process for good: a pid alone is reused, above all after a reboot.
type ID struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
	Boot  string `json:"boot,omitempty"`
}

// Info is a live process.
type Info struct {
	ID
	Parent int
	// RSS is resident memory in bytes. It is zero on macOS.
	RSS int64
}

// ErrGone means that a process has ended or is somebody else's secret. Any other error of Lookup,
// such as a lack of file descriptors, says nothing about it.
var ErrGone = errors.New("the process has ended")

// Alive reports whether the process may still run. A zombie does not.
func (id ID) Alive() bool {
	alive, err := id.check()
	return alive || err != nil
}

func (id ID) check() (alive bool, err error) {
	info, err := Lookup(id.PID)
	if errors.Is(err, ErrGone) {
		return false, nil
	}
	return err == nil && info.ID == id, err
}

// Signal sends sig if the process still runs.
func (id ID) Signal(sig syscall.Signal) error {
	// On Linux the handle is a pidfd, so the process that is checked is the one that is signalled.
	handle, err := os.FindProcess(id.PID)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }()
	if alive, err := id.check(); !alive {
		return err
	}
	if err := handle.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("signal process %d: %w", id.PID, err)
	}
	return nil
}

// All lists the live processes.
func All() ([]Info, error) {
	pids, err := pids()
	all := make([]Info, 0, len(pids))
	for _, pid := range pids {
		if info, lookupErr := Lookup(pid); lookupErr == nil {
			all = append(all, info)
		} else if !errors.Is(lookupErr, ErrGone) {
			err = lookupErr
		}
	}
	return all, err
}

// Tree returns the roots that are among all, and everything below them.
func Tree(all []Info, roots ...int) []Info {
	children := map[int][]Info{}
	var tree []Info
	for _, p := range all {
		if slices.Contains(roots, p.PID) {
			tree = append(tree, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(tree); i++ {
		tree = append(tree, children[tree[i].PID]...)
	}
	return tree
}

// Marked lists the other processes that were started with an entry in their environment.
func Marked(entry string) ([]int, error) {
	pids, err := pids()
	return slices.DeleteFunc(pids, func(pid int) bool { return pid == os.Getpid() || !hasEnv(pid, entry) }), err
}

// Family finds root, every process whose environment holds the entry mark, and all below them.
// The mark is what finds a child that left its parent through nohup or setsid.
func Family(root ID, mark string) ([]ID, error) {
	roots, err := Marked(mark)
	if err != nil {
		return nil, err
	}
	if root.Alive() {
		roots = append(roots, root.PID)
	}
	if len(roots) == 0 {
		return nil, nil
	}
	all, err := All()
	var family []ID
	for _, p := range Tree(all, roots...) {
		if p.PID != os.Getpid() {
			family = append(family, p.ID)
		}
	}
	return family, err
}

// End ends root's Family and returns how many processes that was. They get SIGHUP and SIGTERM and,
// after the grace period, SIGKILL. It looks again until none is left, since one may fork as it dies.
func End(ctx context.Context, root ID, mark string, grace time.Duration) (ended int, err error) {
	for ; ctx.Err() == nil; grace = 0 {
		family, err := Family(root, mark)
		if err != nil || len(family) == 0 {
			return ended, err
		}
		ended += len(family)
		if grace > 0 {
			polite, cancel := context.WithTimeout(ctx, grace)
			_ = signalAndWait(polite, family, syscall.SIGHUP, syscall.SIGTERM, syscall.SIGCONT) // SIGKILL follows.
			cancel()
		}
		if err := signalAndWait(ctx, family, syscall.SIGKILL); err != nil {
			return ended, err
		}
	}
	return ended, ctx.Err()
}

func signalAndWait(ctx context.Context, ids []ID, signals ...syscall.Signal) error {
	errs := make([]error, len(ids))
	var group sync.WaitGroup
	for i, id := range ids {
		for _, sig := range signals {
			errs[i] = id.Signal(sig)
		}
		if errs[i] == nil {
			group.Go(func() { errs[i] = id.Wait(ctx) })
		}
	}
	group.Wait()
	return errors.Join(errs...)
}
