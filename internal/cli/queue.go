package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
)

// promptState says where in a queue a prompt is.
type promptState string

const (
	promptQueued  promptState = "Queued"
	promptSending promptState = "Sending"
	promptParked  promptState = "Parked"
)

// waiting is one entry of `queue list`.
type waiting struct {
	Session  v1.Name     `json:"session"`
	ID       v1.PromptID `json:"id"`
	State    promptState `json:"state"`
	Accepted time.Time   `json:"accepted"`
	Summary  string      `json:"summary"`
	Failures int         `json:"failures,omitempty"`
	Problem  string      `json:"problem,omitempty"`
	Origin   v1.Origin   `json:"origin,omitzero"`
}

func waitingIn(record store.Record) (prompts []waiting) {
	for i, e := range slices.Concat(record.Queue, record.Parked) {
		p := waiting{record.Name, e.ID, promptQueued, e.Accepted, e.Summary, e.Failures, e.Problem, e.Origin}
		switch {
		case i >= len(record.Queue):
			p.State = promptParked
		case e.InFlight():
			p.State = promptSending
		}
		if !record.Exists() {
			p.Problem = "the session's spec was removed"
		}
		prompts = append(prompts, p)
	}
	return prompts
}

func (p waiting) cells() []console.Text {
	state, summary := console.Plain, p.Summary
	if p.Problem != "" {
		state, summary = console.Yellow, "("+p.Problem+") "+summary
	}
	return append([]console.Text{console.Plain.Of(string(p.ID)), state.Of(string(p.State))},
		console.Cells(console.Plain, age(p.Accepted), cmp.Or(p.Origin.Actor, string(p.Origin.Source)), summary)...)
}

func waitingHeaders() []string { return []string{"ID", "STATE", "AGE", "FROM", "PROMPT"} }

// resolveQueue also finds a session whose spec is gone but whose ledger is not.
func resolveQueue(st *store.Store, ref string) (v1.Name, error) {
	return orLeftover(func(st *store.Store, name v1.Name) bool {
		record, err := st.Get(name)
		return err == nil && !record.Touched.IsZero()
	})(st, ref)
}

func (a *app) queueCommand() *cobra.Command {
	cmd := group("queue", "See, retry and drop prompts that are not delivered yet", `  the-loop queue list
  the-loop queue retry octo/repo#15
  the-loop queue drop k3v7q2m5xa`)
	cmd.AddCommand(a.queueListCommand(), a.queueShowCommand(), a.queueRetryCommand(), a.queueDropCommand())
	return cmd
}

func (a *app) queueListCommand() *cobra.Command {
	var f format
	cmd := &cobra.Command{
		Use:     "list [SESSION...]",
		Aliases: []string{"ls"},
		Short:   "List queued and parked prompts, in the order of delivery",
		Example: `  the-loop queue list
  the-loop queue list octo/repo#15 -o json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			st, err := a.openStore()
			if err != nil {
				return err
			}
			names, err := resolveAll(st, sessionArgs(cmd, args), resolveQueue)
			if err != nil {
				return err
			}
			prompts := a.waitingPrompts(st, names)
			if len(prompts) > 0 {
				a.warnIfDown(st, "nothing is being delivered")
			}
			return a.printWaiting(f, prompts)
		},
	}
	a.acceptSession(cmd)
	choiceFlag(cmd, &f, "output", "o", "the format", formatJSON, formatYAML, formatName)
	return cmd
}

// waitingPrompts returns the prompts of some sessions, or with no names of all.
func (a *app) waitingPrompts(st *store.Store, names []v1.Name) (prompts []waiting) {
	var records []store.Record
	var err error
	if names == nil {
		names, err = st.Waiting()
	}
	for _, name := range names {
		record, getErr := st.Get(name)
		records, err = append(records, record), errors.Join(err, getErr)
	}
	if err != nil {
		a.warnf("some queues cannot be read: %v", err)
	}
	for _, record := range records {
		prompts = append(prompts, waitingIn(record)...)
	}
	return prompts
}

func (a *app) printWaiting(f format, prompts []waiting) error {
	switch {
	case f == formatName:
		for _, p := range prompts {
			a.out.Printf("%s\n", p.ID)
		}
	case f != "":
		return a.printData(f, itemsOf(prompts))
	case len(prompts) == 0:
		a.errOut.Printf("Nothing is queued or parked.\n")
	default:
		table := a.out.Table("", append([]string{"SESSION"}, waitingHeaders()...)...)
		for _, p := range prompts {
			table.Row(append(console.Cells(console.Plain, string(p.Session)), p.cells()...)...)
		}
		table.Flush()
	}
	return nil
}

func (a *app) queueShowCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show [SESSION] [ID...]",
		Short:   "Print the whole text of queued or parked prompts",
		Example: "  the-loop queue show k3v7q2m5xa",
	}
	return a.onPrompts(cmd, func(all []waiting) ([]waiting, error) { return all, nil }, func(st *store.Store, p waiting) error {
		var text string
		err := st.Update(p.Session, func(tx *store.Tx) (err error) {
			text, err = tx.Text(p.ID)
			return err
		})
		if err == nil {
			a.out.Printf("%s\n", strings.TrimSuffix(text, "\n"))
		}
		return err
	})
}

func (a *app) queueRetryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "retry [SESSION] [ID...]",
		Short: "Put parked prompts back in the queue",
		Long: `Put parked prompts at the back of the queue. A prompt that waits for its next attempt gets it now.
With a session and no ID, retry all of that session's that are parked or have failed.`,
		Example: `  the-loop queue retry k3v7q2m5xa
  the-loop queue retry octo/repo#15`,
	}
	failed := func(all []waiting) ([]waiting, error) {
		return slices.DeleteFunc(all, func(p waiting) bool { return p.Problem == "" }), nil
	}
	return a.onPrompts(cmd, failed, func(st *store.Store, p waiting) error {
		err := st.Update(p.Session, func(tx *store.Tx) error { return tx.Retry(p.ID) })
		if errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("the spec of %s was removed, so prompt %s has nowhere to go\n  put the spec back:  the-loop apply -f FILE\n  read the prompt:    the-loop queue show %[2]s", p.Session, p.ID)
		}
		if err == nil {
			a.out.Printf("prompt %s queued again for %s\n", p.ID, p.Session)
		}
		return err
	})
}

func (a *app) queueDropCommand() *cobra.Command {
	var all, parked bool
	cmd := &cobra.Command{
		Use:   "drop [SESSION] [ID...]",
		Short: "Remove prompts for good",
		Example: `  the-loop queue drop k3v7q2m5xa
  the-loop queue drop octo/repo#15 --parked`,
	}
	cmd.Flags().BoolVar(&all, "all", false, "drop all of the session's prompts")
	cmd.Flags().BoolVar(&parked, "parked", false, "drop the session's parked prompts")
	cmd.MarkFlagsMutuallyExclusive("all", "parked")
	chosen := func(prompts []waiting) ([]waiting, error) {
		if !all && !parked {
			return nil, usagef("say which prompts to drop: give their IDs, --parked or --all")
		}
		return slices.DeleteFunc(prompts, func(p waiting) bool { return parked && p.State != promptParked }), nil
	}
	return a.onPrompts(cmd, chosen, func(st *store.Store, p waiting) error {
		err := st.Update(p.Session, func(tx *store.Tx) error { return tx.Drop(p.ID, "dropped from the command line") })
		if err == nil {
			a.out.Printf("prompt %s dropped from %s\n", p.ID, p.Session)
		}
		return err
	})
}

// onPrompts makes cmd take prompt ids, a session, or both, and call run for each prompt.
// For a session with no ids, choose picks from all of its prompts.
func (a *app) onPrompts(cmd *cobra.Command, choose func([]waiting) ([]waiting, error), run func(*store.Store, waiting) error) *cobra.Command {
	a.acceptSession(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(sessionArgs(cmd, args)) == 0 {
			return errors.New("name a prompt's ID or a session\n  what is waiting:     the-loop queue list")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, err := a.openStore()
		if err != nil {
			return err
		}
		ids := sessionArgs(cmd, args)
		var names []v1.Name
		if name, err := resolveQueue(st, ids[0]); err == nil {
			names, ids = []v1.Name{name}, ids[1:]
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		prompts := a.waitingPrompts(st, names)
		if len(ids) > 0 {
			prompts, err = withIDs(prompts, ids)
		} else if prompts, err = choose(prompts); err == nil && len(prompts) == 0 {
			a.errOut.Printf("%s has nothing to %s.\n", names[0], cmd.Name())
		}
		for _, p := range prompts {
			err = errors.Join(err, run(st, p))
		}
		return err
	}
	return cmd
}

func withIDs(prompts []waiting, ids []string) (found []waiting, err error) {
	for _, id := range ids {
		i := slices.IndexFunc(prompts, func(p waiting) bool { return string(p.ID) == id })
		if i < 0 {
			return nil, fmt.Errorf("%q is no session and no waiting prompt; a prompt may have been delivered since\n  what is waiting:  the-loop queue list\n  what happened:    the-loop events", id)
		}
		found = append(found, prompts[i])
	}
	return found, nil
}
