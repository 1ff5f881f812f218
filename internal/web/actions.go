package web

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	v1 "the-loop/api/v1"
	"the-loop/internal/store"
)

// sessionHandler answers a request about a session that exists. It returns an error only before it has written.
type sessionHandler func(w http.ResponseWriter, r *http.Request, session store.Record) error

// statusError is an error with the status that it is answered with.
type statusError struct {
	status int
	error
}

func (s *Server) forSession(handle sessionHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		session, err := s.session(v1.Name(r.PathValue("name")))
		if err == nil {
			err = handle(w, r, session)
		}
		if err != nil {
			http.Error(w, firstLine(err), statusOf(err))
		}
	})
}

func (s *Server) session(name v1.Name) (store.Record, error) {
	if err := name.Validate(); err != nil {
		return store.Record{}, statusError{http.StatusNotFound, err}
	}
	session, err := s.store.Get(name)
	if err != nil {
		return store.Record{}, err
	}
	return session, session.CheckExists()
}

// firstLine leaves out the commands that the store's errors suggest, for which the page has buttons.
func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func statusOf(err error) int {
	var known statusError
	switch {
	case errors.As(err, &known):
		return known.status
	case errors.Is(err, store.ErrNotFound), errors.Is(err, store.ErrNoPrompt):
		return http.StatusNotFound
	case errors.Is(err, store.ErrClosed), errors.Is(err, store.ErrInFlight):
		return http.StatusConflict
	case errors.Is(err, store.ErrQueueFull):
		return http.StatusTooManyRequests
	}
	return http.StatusInternalServerError
}

// actions are all the writes, by their path below a session's. Each answers 200 once the change is durable.
func (s *Server) actions() map[string]sessionHandler {
	return map[string]sessionHandler{
		"send":             s.send,
		"wake":             request(s.store.Wake),
		"restart":          request(s.store.Restart),
		"suspend":          s.setState(v1.Suspended),
		"resume":           s.setState(v1.Running),
		"close":            s.setState(v1.Closed),
		"queue/{id}/retry": s.changePrompt((*store.Tx).Retry),
		"queue/{id}/drop": s.changePrompt(func(tx *store.Tx, id v1.PromptID) error {
			return tx.Drop(id, "dropped from the web page")
		}),
	}
}

// send queues the request's body as a prompt.
func (s *Server) send(w http.ResponseWriter, r *http.Request, session store.Record) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, store.MaxPromptSize))
	switch text := string(body); {
	case errors.As(err, new(*http.MaxBytesError)):
		return statusError{http.StatusRequestEntityTooLarge, fmt.Errorf("%w: the limit is %d bytes", store.ErrTooLarge, store.MaxPromptSize)}
	case err != nil:
		return statusError{http.StatusBadRequest, err}
	case strings.TrimSpace(text) == "":
		return statusError{http.StatusBadRequest, errors.New("the prompt is empty")}
	default:
		_, err = s.store.Send(session.Name, text, v1.FromWeb, s.config().Limits.MaxQueued)
		return err
	}
}

func request(ask func(v1.Name) error) sessionHandler {
	return func(_ http.ResponseWriter, _ *http.Request, session store.Record) error {
		err := ask(session.Name)
		if err != nil && session.State() == v1.Suspended {
			return statusError{http.StatusConflict, err}
		}
		return err
	}
}

func (s *Server) setState(state v1.State) sessionHandler {
	return func(_ http.ResponseWriter, _ *http.Request, session store.Record) error {
		_, err := s.store.SetState(session.Name, state, v1.FromWeb)
		return err
	}
}

func (s *Server) changePrompt(change func(*store.Tx, v1.PromptID) error) sessionHandler {
	return func(_ http.ResponseWriter, r *http.Request, session store.Record) error {
		return s.store.Update(session.Name, func(tx *store.Tx) error { return change(tx, v1.PromptID(r.PathValue("id"))) })
	}
}
