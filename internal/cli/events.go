package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
)

// eventQuery is one run of `events`.
type eventQuery struct {
	*app
	follow                  bool
	limit                   int
	since                   time.Duration
	types                   []v1.EventType
	actor, delivery, prompt string
	format                  format
}

func eventTypes() []v1.EventType {
	return []v1.EventType{
		v1.EventIgnored, v1.EventDuplicate, v1.EventRefused, v1.EventQueued, v1.EventDelivered, v1.EventDeliveryFailed,
		v1.EventParked, v1.EventRetried, v1.EventDropped, v1.EventCreated, v1.EventUpdated, v1.EventBound,
		v1.EventSuspended, v1.EventResumed, v1.EventClosed, v1.EventDeleted, v1.EventSpawned, v1.EventRestarted,
		v1.EventExited, v1.EventStopped, v1.EventTurnEnded, v1.EventTokensUsed, v1.EventConversationLost,
		v1.EventZombieKilled, v1.EventPruned, v1.EventWarning,
	}
}

func (a *app) eventsCommand() *cobra.Command {
	q := &eventQuery{app: a}
	cmd := &cobra.Command{
		Use:   "events [SESSION]",
		Short: "Show what was decided, and why",
		Long: `Show the trail of decisions, oldest first, including why an event from GitHub was ignored.
SESSION may be a work item that has no session. -o json prints one event on each line.`,
		Example: `  the-loop events octo/repo#15
  the-loop events --type Ignored,Refused --since 1h
  the-loop events --follow -o json`,
		Args: atMostOneSession,
		RunE: func(cmd *cobra.Command, args []string) error { return q.run(cmd.Context(), sessionArgs(cmd, args)) },
	}
	a.acceptSession(cmd)
	cmd.Flags().BoolVarP(&q.follow, "follow", "f", false, "keep printing new events")
	cmd.Flags().IntVarP(&q.limit, "limit", "n", 100, "show only the last `count` that match; -1 is all")
	durationFlag(cmd, &q.since, "since", 0, "only events newer than this, such as 30m")
	choicesFlag(cmd, &q.types, "type", "only these types", eventTypes()...)
	cmd.Flags().StringVar(&q.actor, "actor", "", "only events that this GitHub `login` caused")
	cmd.Flags().StringVar(&q.delivery, "delivery", "", "only events of this GitHub delivery `id`")
	cmd.Flags().StringVar(&q.prompt, "prompt", "", "only events about the prompt with this `id`")
	choiceFlag(cmd, &q.format, "output", "o", "the format", formatJSON)
	return cmd
}

func (q *eventQuery) run(ctx context.Context, refs []string) error {
	st, err := q.openStore()
	if err != nil {
		return err
	}
	filter, err := q.filter(st, refs)
	if err != nil {
		return err
	}
	// One more than the limit tells whether any were left out.
	limit := q.limit
	if limit > 0 {
		limit++
	}
	events, end, err := st.Events(filter, limit)
	if err != nil {
		return err
	}
	if limit > 0 && len(events) == limit {
		events = events[1:]
		q.errOut.Printf("Earlier events are left out; --limit -1 shows all.\n")
	}
	if len(events) == 0 && !q.follow && q.format == "" {
		q.errOut.Printf("No events match.\n")
		return nil
	}
	show := q.printer()
	show(events...)
	if !q.follow {
		return nil
	}
	q.warnIfDown(st, "nothing arrives from GitHub")
	return st.Follow(ctx, end, filter, func(event v1.Event) { show(event) })
}

func (q *eventQuery) filter(st *store.Store, refs []string) (filter store.EventFilter, err error) {
	about := func(v1.Event) bool { return true }
	if len(refs) > 0 {
		if about, err = eventsAbout(st, refs[0]); err != nil {
			return filter, err
		}
	}
	if q.since > 0 {
		filter.Since = st.Now().Add(-q.since)
	}
	filter.Match = func(e v1.Event) bool {
		return about(e) && (q.types == nil || slices.Contains(q.types, e.Type)) && (q.actor == "" || strings.EqualFold(q.actor, e.Actor)) &&
			(q.delivery == "" || q.delivery == e.Delivery) && (q.prompt == "" || q.prompt == string(e.Prompt))
	}
	return filter, nil
}

// eventsAbout matches a session's events and its work item's. An ignored event has only a work item,
// and a deleted session only a name.
func eventsAbout(st *store.Store, ref string) (func(v1.Event) bool, error) {
	name, err := resolve(st, ref)
	if err == nil {
		record, err := st.Get(name)
		return aboutSession(name, record.Spec.Spec.WorkItem), err
	}
	if !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	if item, err := v1.ParseWorkItem(ref); err == nil {
		return aboutSession(item.Name(), item), nil
	}
	if number, err := strconv.Atoi(strings.TrimPrefix(ref, "#")); err == nil && number > 0 {
		return func(e v1.Event) bool { return e.Item.Number == number }, nil
	}
	if v1.Name(ref).Validate() != nil {
		return nil, err
	}
	return aboutSession(v1.Name(ref), v1.WorkItem{}), nil
}

func aboutSession(name v1.Name, item v1.WorkItem) func(v1.Event) bool {
	return func(e v1.Event) bool {
		return e.Session == name || !item.IsZero() && e.Item.Canonical() == item.Canonical()
	}
}

func (q *eventQuery) printer() func(...v1.Event) {
	if q.format == formatJSON {
		return func(events ...v1.Event) {
			for _, event := range events {
				line, _ := console.JSON(event, "") // It was read from JSON.
				_, _ = q.out.Write(line)
			}
		}
	}
	table := q.out.Table("", "TIME", "TYPE", "ABOUT", "DETAIL")
	return func(events ...v1.Event) {
		for _, e := range events {
			about := string(e.Session)
			if about == "" {
				about = e.Item.Short()
			}
			table.Row(console.Dim.Of(e.Time.Local().Format(time.DateTime)), eventType(e), console.Plain.Of(about), eventDetail(e))
		}
		table.Flush()
	}
}

func eventType(e v1.Event) console.Text {
	trouble := []v1.EventType{v1.EventRefused, v1.EventDeliveryFailed, v1.EventParked, v1.EventExited, v1.EventConversationLost, v1.EventZombieKilled, v1.EventWarning}
	if slices.Contains(trouble, e.Type) {
		return console.Yellow.Of(string(e.Type))
	}
	return console.Plain.Of(string(e.Type))
}

func eventDetail(e v1.Event) console.Text {
	var parts []string
	add := func(prefix, value, suffix string) {
		if value != "" {
			parts = append(parts, prefix+value+suffix)
		}
	}
	add("", e.Trigger, "")
	add("by ", e.Actor, "")
	add("prompt ", string(e.Prompt), "")
	if e.Took > 0 {
		add("after ", e.Took.Std().Round(time.Millisecond).String(), "")
	}
	if len(e.Tokens) > 0 {
		add("", fmt.Sprint(e.Tokens.Total()), " tokens")
	}
	add("(", string(e.Reason), ")")
	if len(parts) > 0 && e.Message != "" {
		parts[len(parts)-1] += ":"
	}
	add("", e.Message, "")
	return console.Plain.Of(strings.Join(parts, " "))
}
