// Package notify calls a person when a session needs input, crash-loops or parks an event.
//
// It is a controller of its own, keyed by target: statuses begin and end episodes in memory, and a
// pass sends a target one episode that it has not had. Who has had what is kept across restarts.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/store"
	"the-loop/reconcile"
)

// The bounds of the wait after a failed attempt.
const (
	firstRetry   = time.Second
	longestRetry = 5 * time.Minute
)

// bookkeeping is the key of a pass that only saves.
const bookkeeping targetID = ""

// Notifier sends each episode to each of the config's targets once.
type Notifier struct {
	*reconcile.Engine[targetID]
	store     *store.Store
	config    func() *config.Config
	onAttempt func(error)

	mu       sync.Mutex
	sessions map[v1.Name]episodes
	backoffs map[targetID]backoff

	saveMu sync.Mutex
	saved  []byte
}

// backoff holds back a target whose last attempt failed.
type backoff struct {
	wait  time.Duration
	until time.Time
}

// New returns a Notifier that follows the store's statuses from now on, and sends once it is Run.
// The caller holds the daemon's lock, and calls Resync when the config changes, so that a new target
// hears of episodes under way. onAttempt hears the outcome of every attempt.
func New(s *store.Store, cfg func() *config.Config, log logr.Logger, onAttempt func(error)) *Notifier {
	n := &Notifier{
		store: s, config: cfg, onAttempt: onAttempt,
		sessions: map[v1.Name]episodes{}, backoffs: map[targetID]backoff{}, saved: []byte("{}"),
	}
	n.Engine = reconcile.New("notify", n.pass, reconcile.Options[targetID]{Log: log, Workers: 8, Keys: n.keys})
	remembered, err := n.load()
	if err != nil {
		log.Error(err, "cannot read which notifications were sent, so some may be repeated", "file", n.path())
	}
	for _, item := range s.Published() {
		if all := remembered[item.Metadata.Name]; all != nil {
			n.sessions[item.Metadata.Name] = all
		}
		n.observe(store.StatusChange{Session: item.Session, New: item.Status})
	}
	s.OnStatus(n.observe)
	return n
}

func (n *Notifier) keys() []targetID {
	keys := []targetID{bookkeeping}
	for _, target := range n.config().Notifications {
		keys = append(keys, idOf(target))
	}
	return keys
}

// observe runs on the delivery path, so it touches only memory.
func (n *Notifier) observe(change store.StatusChange) {
	n.mu.Lock()
	defer n.mu.Unlock()
	name := change.Session.Metadata.Name
	all, had := n.sessions[name]
	if !had {
		all = episodes{}
	}
	all.observe(change.Session.Spec.WorkItem, change.New, n.store.Now())
	if len(all) > 0 {
		n.sessions[name] = all
	} else {
		delete(n.sessions, name)
	}
	if had || len(all) > 0 {
		for _, key := range n.keys() {
			n.Add(key)
		}
	}
}

func (n *Notifier) pass(ctx context.Context, id targetID) (reconcile.Result, error) {
	cfg := n.config()
	place := slices.IndexFunc(cfg.Notifications, func(target config.Notification) bool { return idOf(target) == id })
	if place < 0 {
		return reconcile.Result{}, n.save()
	}
	e, message, wait := n.next(cfg, id)
	if e == nil {
		return reconcile.Result{After: wait}, nil
	}
	err := send(ctx, cfg.Notifications[place], message)
	if err != nil && ctx.Err() != nil {
		return reconcile.Result{}, ctx.Err()
	}
	told, newFailure := n.settle(id, e, err)
	if told {
		// Saved here and now, since the daemon may be stopping. A failure is the bookkeeping's to retry.
		_ = n.save()
		n.Add(bookkeeping)
	}
	if newFailure {
		outcome := "trying again"
		if told {
			outcome = "not trying again; check its URL in config.yaml"
		}
		n.store.Record(v1.Event{
			Type: v1.EventWarning, Session: message.Session, Reason: "NotificationFailed", Origin: v1.Origin{Source: v1.FromController},
			Message: fmt.Sprintf("notifications[%d]: %v; %s", place, err, outcome),
		})
	}
	n.onAttempt(err)
	n.Add(id)
	return reconcile.Result{}, nil
}

// next picks what to send to a target, or says how long it must be left alone. Episodes that
// have failed least go first, so that one that always fails holds up no other.
func (n *Notifier) next(cfg *config.Config, id targetID) (best *episode, message Message, wait time.Duration) {
	var bestName v1.Name
	var bestKind Kind
	n.mu.Lock()
	wait = n.backoffs[id].until.Sub(n.store.Now())
	for name, all := range n.sessions {
		for kind, e := range all {
			if slices.Contains(e.Told, id) || !e.Recovered.IsZero() {
				continue
			}
			if best == nil || e.failures < best.failures || e.failures == best.failures && e.Since.Before(best.Since) {
				best, bestName, bestKind = e, name, kind
			}
		}
	}
	if best == nil || wait > 0 {
		n.mu.Unlock()
		return nil, Message{}, wait
	}
	seen := *best
	n.mu.Unlock()
	return best, compose(cfg, n.store.Home(), bestName, bestKind, &seen), 0
}

// settle notes an attempt's outcome. A failure is new unless the target was failing already.
func (n *Notifier) settle(id targetID, e *episode, err error) (told, newFailure bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	answer, answered := errors.AsType[answerError](err)
	if err == nil || answered && answer.final() {
		e.Told = append(e.Told, id)
		delete(n.backoffs, id)
		return true, err != nil
	}
	e.failures++
	before, failing := n.backoffs[id]
	wait := min(max(2*before.wait, firstRetry), longestRetry)
	n.backoffs[id] = backoff{wait: wait, until: n.store.Now().Add(max(wait, answer.retryAfter))}
	return false, !failing
}

func (n *Notifier) path() string { return n.store.Home().State("notified.json") }

func (n *Notifier) load() (map[v1.Name]episodes, error) {
	data, err := os.ReadFile(n.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var remembered map[v1.Name]episodes
	if n.saved = data; err == nil {
		err = json.Unmarshal(data, &remembered)
	}
	if err != nil {
		return nil, err
	}
	return remembered, nil
}

// save writes the episodes that somebody has had. The others can be worked out again.
func (n *Notifier) save() error {
	n.saveMu.Lock()
	defer n.saveMu.Unlock()
	told := map[v1.Name]episodes{}
	n.mu.Lock()
	for name, all := range n.sessions {
		for _, e := range all {
			if len(e.Told) > 0 {
				told[name] = all
			}
		}
	}
	data, err := json.Marshal(told)
	n.mu.Unlock()
	if err != nil || bytes.Equal(data, n.saved) {
		return err
	}
	if err := (store.OSDisk{}).Replace(n.path(), data); err != nil {
		return err
	}
	n.saved = data
	return nil
}
