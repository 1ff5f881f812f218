// Package sim runs the real controller and store against a fake host, under seeded schedules of
// crashes and faults. A failure names its seed; -seed runs that one again.
package sim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/controllers/session"
	"the-loop/hostprobe"
	"the-loop/internal/harness"
	"the-loop/internal/harness/command"
	"the-loop/internal/home"
	"the-loop/internal/standin"
	"the-loop/internal/store"
)

// The sessions: one that is pasted into and keeps no record, and one with an inbox and a transcript.
const (
	pasted   v1.Name = "pasted"
	recorded v1.Name = "recorded"
)

var names = []v1.Name{pasted, recorded}

// fault is what befalls one write to the disk or one call to tmux.
type fault int

const (
	none fault = iota
	crashBefore
	crashDuring
	crashAfter
	fails
	// failsLate is an error for something that happened all the same.
	failsLate
	faults
)

// crash is the panic that stands for kill -9.
type crash struct{}

type world struct {
	t      *testing.T
	random *rand.Rand
	clock  time.Time
	home   home.Dir
	config *config.Config
	host   *fakeHost
	// nextFault is asked before every write and every call.
	nextFault func() fault
	// durable is how much of each appended file would survive a power cut.
	durable map[string]int64
	hung    bool
	story   []string

	// The daemon, which is nil while it is down.
	store      *store.Store
	prober     *hostprobe.Prober
	controller *session.Controller
	unlock     func()

	sent         int
	acknowledged map[v1.Name][]int
	read         map[v1.Name][]string
	// mayEnd are the agents that somebody has given the controller a reason to end.
	mayEnd map[*fakeProcess]bool
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(seed, 1)), clock: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), home: home.Dir(t.TempDir()),
		config: config.Default(), host: newFakeHost(), nextFault: func() fault { return none }, durable: map[string]int64{},
		acknowledged: map[v1.Name][]int{}, read: map[v1.Name][]string{}, mayEnd: map[*fakeProcess]bool{},
	}
	w.config.Limits.TurnsPerHour = 0
	w.config.Harnesses = map[v1.HarnessName]config.Harness{
		v1.HarnessName(pasted):   {Kind: config.KindCommand, Command: []string{"agent"}, PromptPattern: standin.PromptPattern},
		v1.HarnessName(recorded): {Kind: config.KindClaude},
	}
	w.host.around = func(effect func() error) error {
		if w.hung {
			return errTimeout
		}
		return w.attempt(errTimeout, effect, func() {})
	}
	w.host.ending = func(p *fakeProcess) {
		if !w.mayEnd[p] && w.host.paneOf(p) != nil {
			w.fail("the controller ended a healthy agent of %s", p.name)
		}
	}
	t.Cleanup(w.down)
	return w
}

func (w *world) now() time.Time {
	w.clock = w.clock.Add(time.Microsecond)
	return w.clock
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
}

func (w *world) attempt(failure error, effect func() error, half func()) error {
	f := w.nextFault()
	switch f {
	case none:
		return effect()
	case crashDuring, fails:
		half()
	case crashAfter, failsLate:
		_ = effect() // The caller never hears.
	case crashBefore, faults:
	}
	if w.story = append(w.story, fmt.Sprint("  fault ", f, " of kind: ", failure)); f == fails || f == failsLate {
		return failure
	}
	panic(crash{})
}

// as runs something in the daemon, which it starts if need be, and reports whether that succeeded.
func (w *world) as(what string, act func() error) (ok bool) {
	w.story = append(w.story, what)
	defer func() {
		if cause := recover(); cause == (crash{}) {
			w.down()
		} else if cause != nil {
			panic(cause)
		}
	}()
	var err error
	if w.controller == nil {
		err = w.up()
	}
	if err == nil {
		err = act()
	}
	if err != nil {
		w.story = append(w.story, "  "+err.Error())
	}
	return err == nil
}

func (w *world) up() (err error) {
	w.down()
	if w.store, err = store.Open(w.home, store.Options{Now: w.now, Disk: disk{w}}); err != nil {
		return err
	}
	if w.unlock, err = w.store.LockDaemon(context.Background()); err != nil {
		return err
	}
	var records []store.Record
	for _, name := range names {
		if record, err := w.store.Get(name); err == nil {
			records = append(records, record)
		}
	}
	w.prober = hostprobe.New(w.host, w.now)
	w.controller = session.New(session.Options{
		Store: w.store, Config: func() *config.Config { return w.config }, Prober: w.prober, Tmux: w.host, System: w.host,
		Hosts: map[config.HarnessKind]harness.Host{config.KindCommand: command.New(w.now), config.KindClaude: inbox{w}},
		// Nothing wakes it: a resync alone must be enough.
		Wake: func(v1.Name) {}, Orphan: func(v1.Name) {},
	}, records)
	return nil
}

func (w *world) down() {
	if w.unlock != nil {
		w.unlock()
	}
	w.controller, w.unlock = nil, nil
}

// disk is the real one, less the waits for it, plus the faults.
type disk struct{ *world }

func (d disk) Append(path string, data []byte, sync bool) error {
	write := func(data []byte) error { return store.OSDisk{}.Append(path, data, false) }
	if _, known := d.durable[path]; !known {
		d.durable[path] = sizeOf(path)
	}
	return d.attempt(syscall.ENOSPC, func() error {
		err := write(data)
		if sync {
			d.durable[path] = sizeOf(path)
		}
		return err
	}, func() { _ = write(data[:d.random.IntN(len(data))]) })
}

func (d disk) Replace(path string, data []byte) error {
	return d.attempt(syscall.ENOSPC, func() error {
		delete(d.durable, path)
		return errors.Join(os.WriteFile(path+"~", data, 0o600), os.Rename(path+"~", path))
	}, func() {})
}

func (d disk) Truncate(path string, size int64) error {
	return d.attempt(syscall.EIO, func() error {
		d.durable[path] = min(d.durable[path], size)
		return os.Truncate(path, size)
	}, func() {})
}

func (d disk) Remove(path string) error {
	return d.attempt(syscall.EIO, func() error {
		delete(d.durable, path)
		return os.RemoveAll(path)
	}, func() {})
}

func (disk) SyncDir(string) error { return nil }

func sizeOf(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

// inbox is a harness like Claude Code's: no key is pressed, and the transcript tells what was read.
type inbox struct{ *world }

func (inbox) Launch(context.Context, harness.Agent) (harness.Launch, error) {
	return harness.Launch{Argv: []string{"agent"}, Conversation: harness.Conversation{ID: "conversation"}}, nil
}

func (h inbox) process(a harness.Agent) *fakeProcess { return h.host.processes[a.PID-100] }

func (h inbox) Observe(_ context.Context, a harness.Agent) (harness.Report, error) {
	if h.process(a).busy {
		return harness.Report{Activity: harness.Busy}, nil
	}
	return harness.Report{Activity: harness.Idle, Resumable: true}, nil
}

func (h inbox) Deliver(_ context.Context, a harness.Agent, m harness.Message) error {
	return h.attempt(syscall.EPIPE, func() error {
		h.process(a).input = append(h.process(a).input, m.Header()+m.Text)
		return nil
	}, func() {})
}

func (h inbox) Receipt(_ context.Context, a harness.Agent, attempt harness.Attempt) (harness.Receipt, error) {
	switch {
	case slices.ContainsFunc(h.read[a.Session], func(text string) bool { return strings.Contains(text, attempt.PromptMarker()) }):
		return harness.Received, nil
	case a.Ended:
		return harness.Missed, nil
	}
	return harness.Awaited, nil
}

func (h inbox) Remains(a harness.Agent, _ int) harness.Remains {
	return harness.Remains{MidTurn: a.PID != 0 && h.process(a).busy}
}

func (inbox) Usage(harness.Agent, harness.Cursor) (v1.Usage, harness.Cursor, error) {
	return nil, "", nil
}
