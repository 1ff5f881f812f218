package cli

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
)

// phaseDeleted is what a watch shows for a session whose spec has gone.
const phaseDeleted v1.Phase = "Deleted"

// listing is one run of `sessions list`.
type listing struct {
	*app
	all, watch bool
	labels     selector
	format     format
	names      []v1.Name
	table      *console.Table
}

func (a *app) listCommand() *cobra.Command {
	l := &listing{app: a}
	cmd := &cobra.Command{
		Use:     "list [SESSION...]",
		Aliases: []string{"ls", "get"},
		Short:   "List sessions",
		Long: `List sessions, with the phase of each and why it is in it. SINCE is the time in that phase.
--watch then prints a session again whenever it changes, and with the phase Deleted when its spec goes.`,
		Example: `  the-loop sessions list
  the-loop sessions list --all -l team=web -o wide
  the-loop sessions list -o json | jq -r '.items[].status.phase'
  the-loop sessions list --watch`,
		RunE: func(cmd *cobra.Command, args []string) error { return l.run(cmd.Context(), sessionArgs(cmd, args)) },
	}
	a.acceptSession(cmd)
	cmd.ValidArgsFunction = a.completeSessions
	cmd.Flags().BoolVarP(&l.all, "all", "a", false, "include closed sessions")
	cmd.Flags().BoolVarP(&l.watch, "watch", "w", false, "keep printing changes")
	l.labels.addTo(cmd)
	choiceFlag(cmd, &l.format, "output", "o", "the format", formatWide, formatJSON, formatYAML, formatName)
	return cmd
}

func (l *listing) run(ctx context.Context, refs []string) error {
	st, err := l.openStore()
	if err != nil {
		return err
	}
	if l.names, err = resolveAll(st, refs, resolve); err != nil {
		return err
	}
	if err := st.CheckSpecFolder(); err != nil {
		l.warnf("%v", err)
	}
	l.warnIfDown(st, "what is shown may be stale")
	selected := l.selected(st)
	shown := slices.DeleteFunc(slices.Clone(selected), l.hides)
	switch {
	case l.watch:
		return l.follow(ctx, st)
	case l.format == formatJSON:
		return l.printData(l.format, itemsOf(shown))
	case l.format == formatYAML:
		return l.printEncoded(listYAML(shown))
	case len(shown) > 0 || l.format == formatName:
		return l.print(shown)
	case len(selected) > 0:
		l.errOut.Printf("No open sessions; --all shows %s.\n", console.Count(len(selected), "closed session"))
	case l.labels.text != "":
		l.errOut.Printf("No sessions match %s.\n", l.labels.text)
	default:
		l.errOut.Printf("No sessions yet. Label an issue, or run: %s apply -f FILE\n", l.program())
	}
	return nil
}

func (l *listing) selected(st *store.Store) []v1.Item {
	var sessions []v1.Item
	if l.names == nil {
		sessions = st.List()
	}
	for _, name := range l.names {
		if item, err := st.Item(name); err == nil { // An error means just removed.
			sessions = append(sessions, item)
		}
	}
	return slices.DeleteFunc(sessions, func(item v1.Item) bool { return !l.labels.matches(item.Metadata.Labels) })
}

func (l *listing) hides(item v1.Item) bool {
	return item.Status.Phase == v1.PhaseClosed && !l.all && l.names == nil
}

func (l *listing) follow(ctx context.Context, st *store.Store) error {
	last, running := map[v1.Name]v1.Item{}, st.DaemonRunning()
	for {
		began := time.Now()
		var changed []v1.Item
		current := map[v1.Name]v1.Item{}
		for _, item := range l.selected(st) {
			before, known := last[item.Metadata.Name]
			delete(last, item.Metadata.Name)
			if (known || !l.hides(item)) && l.differs(before, item) {
				changed = append(changed, item)
			}
			if !l.hides(item) {
				current[item.Metadata.Name] = item
			}
		}
		for _, name := range slices.Sorted(maps.Keys(last)) {
			if record, err := st.Get(name); err == nil && !record.Exists() {
				changed = append(changed, v1.Item{Session: last[name].Session, Status: v1.SessionStatus{Phase: phaseDeleted, Conditions: []v1.Condition{}}})
			}
		}
		if err := cmp.Or(l.print(changed), l.out.Err()); err != nil {
			return err
		}
		if running {
			l.warnIfDown(st, "what is shown may be stale")
		}
		last, running = current, st.DaemonRunning()
		// With many sessions it looks less often, so that a watch never takes over a tenth of a core.
		if !pause(ctx, max(200*time.Millisecond, 10*time.Since(began))) {
			return nil
		}
	}
}

// differs ignores what the format does not show.
func (l *listing) differs(before, after v1.Item) bool {
	if l.format == formatJSON || l.format == formatYAML {
		return !reflect.DeepEqual(before, after)
	}
	before.Status.PhaseSince, after.Status.PhaseSince = time.Time{}, time.Time{}
	return !slices.Equal(l.row(before), l.row(after))
}

// print prints each session by itself: a row, a name or a document.
func (l *listing) print(sessions []v1.Item) error {
	for _, item := range sessions {
		var err error
		switch l.format {
		case formatName:
			l.out.Printf("%s\n", item.Metadata.Name)
		case formatJSON:
			err = l.printData(l.format, item)
		case formatYAML:
			l.out.Printf("---\n")
			err = l.printEncoded(sessionYAML(item))
		default:
			if l.table == nil {
				l.table = l.out.Table("", l.headers()...)
			}
			l.table.Row(l.row(item)...)
		}
		if err != nil {
			return err
		}
	}
	if l.table != nil {
		l.table.Flush()
	}
	return nil
}

func (l *listing) headers() []string {
	headers := []string{"NAME", "PHASE", "QUEUE", "RESTARTS", "SINCE", "TMUX"}
	if l.format == formatWide {
		headers = append(headers, "WORK-ITEM", "HARNESS", "PID", "TOKENS", "WORKDIR")
	}
	return append(headers, "REASON")
}

func (l *listing) row(item v1.Item) []console.Text {
	s := item.Status
	queue := strconv.Itoa(s.QueueDepth)
	if s.Parked > 0 {
		queue += "+" + strconv.Itoa(s.Parked) + "parked"
	}
	row := []console.Text{console.Plain.Of(string(item.Metadata.Name)), phaseText(s.Phase)}
	row = append(row, console.Cells(console.Plain, queue, strconv.Itoa(s.Restarts), age(s.PhaseSince), s.TmuxTarget)...)
	if l.format == formatWide {
		row = append(row, console.Cells(console.Plain, item.Spec.WorkItem.Short(), string(cmp.Or(s.Harness, item.Spec.Harness)),
			unlessZero(s.PID), strconv.FormatInt(s.Tokens.Total(), 10), cmp.Or(s.Workdir, item.Spec.Workdir))...)
	}
	return append(row, console.Dim.Of(s.Reason))
}

func phaseText(phase v1.Phase) console.Text {
	colour := console.Dim
	switch phase {
	case v1.PhaseIdle:
		colour = console.Green
	case v1.PhaseBusy, v1.PhaseStarting:
		colour = console.Cyan
	case v1.PhaseNeedsInput, v1.PhasePending:
		colour = console.Yellow
	case v1.PhaseCrashLoopBackOff, v1.PhaseUnknown:
		colour = console.Red
	case v1.PhaseSleeping, v1.PhaseSuspended, v1.PhaseClosed:
	}
	return colour.Of(string(phase))
}

// age returns the time since t, or "" for no time.
func age(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return console.Age(time.Since(t))
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
