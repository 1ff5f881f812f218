package sim

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

var (
	schedules = flag.Uint64("schedules", 2000, "how many random schedules to run")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first")
)

func TestRandomSchedulesKeepThePromises(t *testing.T) {
	t.Parallel()
	for seed := *firstSeed; seed < *firstSeed+*schedules && !t.Failed(); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := newWorld(t, seed)
			rarity := 5 + w.random.IntN(60)
			w.nextFault = func() fault {
				if w.random.IntN(rarity) > 0 {
					return none
				}
				return fault(1 + w.random.IntN(int(faults)-1))
			}
			for range 50 {
				moves[w.random.IntN(len(moves))](w, names[w.random.IntN(len(names))])
				w.checkOneAgentEach()
			}
			w.converge()
		})
	}
}

func TestEachFaultAtEachWriteAndCallKeepsThePromises(t *testing.T) {
	t.Parallel()
	script := []move{send, pass, send, work, pass, work, pass, killAgent, pass, pass, work, send, pass, suspend, pass, resume, pass, work, pass}
	for _, name := range names {
		for at, reached := 0, true; reached && !t.Failed(); at++ {
			for f := none + 1; f < faults; f++ {
				t.Run(fmt.Sprintf("%s, fault %d at %d", name, f, at), func(t *testing.T) {
					w, calls := newWorld(t, uint64(at)), 0
					w.nextFault = func() fault {
						if calls++; calls-1 == at {
							return f
						}
						return none
					}
					for _, move := range script {
						move(w, name)
						w.checkOneAgentEach()
					}
					reached = calls > at
					w.converge()
				})
			}
		}
	}
}

type move func(*world, v1.Name)

// moves are drawn evenly, so the common ones are listed more than once.
var moves = []move{
	send, send, send, send, send, pass, pass, pass, pass, pass, pass, pass, pass, pass, pass, work, work, work, work, work, work,
	killAgent, killAgent, killPane, killServer, killDaemon, powerCut, hang, addWindow, draft, breakSpec, suspend, resume, resume, closeIt,
}

// send does what the webhook handler does, and redelivers once if it gets no answer.
func send(w *world, name v1.Name) {
	w.sent++
	text := fmt.Sprintf("<event %d>", w.sent)
	for range 2 {
		if w.as(fmt.Sprint("send ", text, " to ", name), func() error {
			return w.store.Update(name, func(tx *store.Tx) error {
				if tx.Seen(store.Key(text)) {
					return nil
				}
				if !tx.Exists() {
					if err := tx.Create(v1.NewSession(name, v1.SessionSpec{Workdir: "/", Harness: v1.HarnessName(name)})); err != nil {
						return err
					}
				}
				if err := tx.CheckOpen(); err != nil {
					return err
				}
				_, err := tx.Enqueue(store.Prompt{Text: text, Keys: []store.Key{store.Key(text)}}, 1000)
				return err
			})
		}) {
			w.acknowledged[name] = append(w.acknowledged[name], w.sent)
			return
		}
	}
}

func pass(w *world, name v1.Name) {
	w.as("pass over "+string(name), func() error {
		if w.random.IntN(3) == 0 {
			w.prober.Since(context.Background(), w.now())
		}
		_, err := w.controller.Reconcile(context.Background(), name)
		return err
	})
}

// work lets every agent take a step, and time go by.
func work(w *world, _ v1.Name) {
	for _, name := range names {
		for _, agent := range w.host.agents(name) {
			if text, read := w.host.step(agent); read {
				w.read[name] = append(w.read[name], text)
			}
		}
	}
	w.clock = w.clock.Add(time.Duration(w.random.IntN(3000)) * time.Millisecond)
	w.story = append(w.story, "the agents work")
}

func killAgent(w *world, name v1.Name) {
	w.story = append(w.story, "kill the agent of "+string(name))
	for _, agent := range w.host.agents(name) {
		w.host.kill(agent)
	}
}

func killPane(w *world, name v1.Name) {
	w.story = append(w.story, "kill the pane of "+string(name))
	w.host.removePanes(w.random.IntN(2) == 0, func(p *fakePane) bool { return p.Agent == name })
}

func killServer(w *world, _ v1.Name) {
	w.story = append(w.story, "kill the server")
	w.host.removePanes(w.random.IntN(2) == 0, func(*fakePane) bool { return true })
	w.host.nextPane = 0
}

func killDaemon(w *world, _ v1.Name) {
	w.story = append(w.story, "kill the daemon")
	w.down()
}

func powerCut(w *world, _ v1.Name) {
	killDaemon(w, "")
	killServer(w, "")
	for _, name := range names {
		killAgent(w, name)
	}
	for path, size := range w.durable {
		_ = os.Truncate(path, min(size, sizeOf(path))) // It may never have been made.
	}
	w.story = append(w.story, "  and that was a power cut")
}

func hang(w *world, _ v1.Name) {
	w.hung = !w.hung && w.random.IntN(2) == 0
	w.story = append(w.story, fmt.Sprint("tmux hangs: ", w.hung))
}

func addWindow(w *world, name v1.Name) {
	if slices.ContainsFunc(w.host.panes, func(p *fakePane) bool { return p.Owner == name }) {
		w.host.addPane(name)
	}
}

const draftText = "half a sentence"

func draft(w *world, name v1.Name) {
	for _, agent := range w.host.agents(name) {
		if agent.draft == "" {
			agent.draft = draftText
		} else {
			agent.draft = ""
		}
	}
}

// breakSpec has a pass see a file that an editor has half saved.
func breakSpec(w *world, name v1.Name) {
	path := w.home.Path("sessions", string(name)+".yaml")
	if whole, err := os.ReadFile(path); err == nil && os.WriteFile(path, whole[:w.random.IntN(20)], 0o600) == nil {
		pass(w, name)
		if err := os.WriteFile(path, whole, 0o600); err != nil {
			w.fail("%v", err)
		}
	}
}

func setState(w *world, name v1.Name, state v1.State) bool {
	for _, agent := range w.host.agents(name) {
		w.mayEnd[agent] = w.mayEnd[agent] || state != v1.Running
	}
	return w.as(fmt.Sprint("make ", name, " ", state), func() error {
		_, err := w.store.SetState(name, state, v1.FromCLI)
		return err
	})
}

func suspend(w *world, name v1.Name) { setState(w, name, v1.Suspended) }
func resume(w *world, name v1.Name)  { setState(w, name, v1.Running) }
func closeIt(w *world, name v1.Name) { setState(w, name, v1.Closed) }

func (w *world) checkOneAgentEach() {
	for _, name := range names {
		if n := len(w.host.agents(name)); n > 1 {
			w.fail("%s has %d agents", name, n)
		}
	}
}

// converge ends the faults, lets everything settle, and checks the promises.
func (w *world) converge() {
	w.nextFault, w.hung = func() fault { return none }, false
	for _, process := range w.host.processes {
		process.draft = ""
	}
	for _, name := range names {
		for round := 0; !w.settled(name); round++ {
			if round == 200 {
				w.fail("%s does not converge: %+v", name, w.store.Status(name))
			}
			work(w, name)
		}
		w.checkDeliveries(name)
	}
}

func (w *world) settled(name v1.Name) bool {
	pass(w, name)
	record, err := w.store.Get(name)
	phase, agents := w.store.Status(name).Phase, len(w.host.agents(name))
	switch {
	case err != nil || !record.Exists():
		return err == nil
	case record.State() == v1.Running:
		return phase == v1.PhaseIdle && agents == 1 && len(record.Queue) == 0
	case record.State() == v1.Suspended:
		return phase == v1.PhaseSuspended && agents == 0
	}
	return phase == v1.PhaseClosed && agents == 0 && len(record.Queue) == 0 &&
		!slices.ContainsFunc(w.host.panes, func(p *fakePane) bool { return p.Owner == name })
}

var eventNumber = regexp.MustCompile(`<event (\d+)>`)

func (w *world) checkDeliveries(name v1.Name) {
	accounted, last := map[int]bool{}, 0
	for _, text := range w.read[name] {
		match := eventNumber.FindStringSubmatch(text)
		if strings.Contains(text, draftText) {
			w.fail("%s: a draft was submitted: %q", name, text)
		} else if match == nil {
			continue
		}
		n, _ := strconv.Atoi(match[1])
		if n < last {
			w.fail("%s: event %d came after %d", name, n, last)
		}
		if accounted[n] && (name == recorded || !strings.Contains(text, "possible repeat")) {
			w.fail("%s: event %d was repeated: %q", name, n, w.read[name])
		}
		accounted[n], last = true, n
	}
	record, _ := w.store.Get(name)
	for _, entry := range slices.Concat(record.Queue, record.Parked) {
		if match := eventNumber.FindStringSubmatch(entry.Summary); match != nil {
			n, _ := strconv.Atoi(match[1])
			accounted[n] = true
		}
	}
	for _, n := range w.acknowledged[name] {
		if !accounted[n] {
			w.fail("%s: event %d was acknowledged and lost; it read %q", name, n, w.read[name])
		}
	}
}
