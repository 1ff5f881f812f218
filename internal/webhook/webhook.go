// Package webhook receives GitHub's deliveries: it checks the signature, hands the event to the
// router, and answers with what became of it.
package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/go-logr/logr"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

// Outcome is what became of a request.
type Outcome string

// The outcomes besides the router's own.
const (
	// Unauthorized is a missing or wrong signature.
	Unauthorized Outcome = "unauthorized"
	// Invalid is a wrong path or method, or a body that is malformed, too large or too slow.
	Invalid   Outcome = "invalid"
	QueueFull Outcome = "queue_full"
	// Failed means that the event could not be stored.
	Failed Outcome = "failed"
)

// Outcomes lists every outcome that an Observer can be given.
func Outcomes() []Outcome {
	return []Outcome{Outcome(route.Accepted), Outcome(route.Duplicate), Outcome(route.Ignored), Unauthorized, Invalid, QueueFull, Failed}
}

// The event names that stand in for what a request calls itself.
const (
	OtherEvent = "other"
	Unverified = "unverified"
)

// Events lists the events that the receiver reads.
func Events() []string {
	return []string{
		"check_run", "check_suite", "issue_comment", "issues", "ping", "pull_request",
		"pull_request_review", "pull_request_review_comment", "status", "workflow_run",
	}
}

// Observer hears of each request. The event is one of Events, OtherEvent or Unverified.
type Observer func(event string, outcome Outcome, took time.Duration)

// Options are the parts of a receiver. Only Observe may be left out.
type Options struct {
	Secret  []byte
	Store   *store.Store
	Router  *route.Router
	Config  func() *config.Config
	Log     logr.Logger
	Observe Observer
}

type receiver struct {
	Options
	bodies *bodies
}

// New returns the receiver.
func New(opts Options) http.Handler {
	return &receiver{Options: opts, bodies: &bodies{secret: opts.Secret, dir: opts.Store.Home().State(), spoolLimit: spoolLimit}}
}

// Server returns a server that is fit to face the internet. GitHub waits for 30 s at most.
func Server(addr string, handler http.Handler) *http.Server {
	return &http.Server{
		Addr: addr, Handler: handler, MaxHeaderBytes: 16 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 30 * time.Second, WriteTimeout: time.Minute, IdleTimeout: time.Minute,
	}
}

// refusal is an answer other than 2xx.
type refusal struct {
	status  int
	outcome Outcome
	reason  v1.Reason
	message string
}

func (r *refusal) Error() string { return r.message }

func invalid(status int, reason v1.Reason, format string, args ...any) *refusal {
	return &refusal{status, Invalid, reason, fmt.Sprintf(format, args...)}
}

func malformed(format string, args ...any) *refusal {
	return invalid(http.StatusBadRequest, "BadPayload", format, args...)
}

// refusalFor keeps the disk's own words, which name local paths, for the trail and the log.
func refusalFor(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	switch reason := route.RefusalReason(err); reason {
	case route.ReasonQueueFull:
		return &refusal{http.StatusTooManyRequests, QueueFull, reason, err.Error() + "; redeliver this event once there is room"}
	case route.ReasonTooLarge:
		return invalid(http.StatusRequestEntityTooLarge, reason, "%v", err)
	default:
		return &refusal{http.StatusServiceUnavailable, Failed, reason, "the event could not be stored; `the-loop events` or the log says why; redeliver it afterwards"}
	}
}

func (rc *receiver) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	began := rc.Store.Now()
	name, result, err := rc.receive(w, req)
	status := http.StatusOK
	if result.Outcome == route.Accepted {
		status = http.StatusAccepted
	}
	if err != nil {
		refused := refusalFor(err)
		status, result = refused.status, route.Result{Outcome: route.Outcome(refused.outcome), Reason: refused.reason, Message: refused.message}
		if name == Unverified { // Anyone can send these, so they stay out of the trail and the usual log.
			rc.Log.V(1).Info("Refused a request", "status", status, "reason", refused.reason, "from", req.RemoteAddr)
		}
	}
	if rc.Observe != nil {
		rc.Observe(name, Outcome(result.Outcome), rc.Store.Now().Sub(began))
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(result) // A sender that has gone needs no answer.
}

func (rc *receiver) receive(w http.ResponseWriter, req *http.Request) (name string, _ route.Result, _ error) {
	if req.URL.Path != rc.Config().Webhook.Path {
		return Unverified, route.Result{}, invalid(http.StatusNotFound, "WrongPath", "nothing is here; the payload URL must end in webhook.path")
	}
	if req.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return Unverified, route.Result{}, invalid(http.StatusMethodNotAllowed, "WrongMethod", "this is the-loop's webhook receiver; it takes only POST")
	}
	body, err := rc.bodies.verify(w, req)
	if err != nil {
		return Unverified, route.Result{}, err
	}
	header, delivery := req.Header.Get("X-GitHub-Event"), req.Header.Get("X-GitHub-Delivery")
	if name = header; !slices.Contains(Events(), name) {
		name = OtherEvent
	}
	var event route.Event
	err = body.use(func(data []byte) (err error) {
		event, err = decode(header, req.Header.Get("Content-Type"), data)
		return err
	})
	event.Source, event.Delivery, event.Trigger = v1.FromWebhook, delivery, cmp.Or(event.Trigger, name)
	if err != nil {
		origin := v1.Origin{Source: event.Source, Trigger: event.Trigger, Delivery: delivery}
		rc.Store.Record(v1.Event{Type: v1.EventRefused, Reason: refusalFor(err).reason, Message: err.Error(), Origin: origin})
		return name, route.Result{}, err
	}
	result, err := rc.Router.Route(event)
	return name, result, err
}
