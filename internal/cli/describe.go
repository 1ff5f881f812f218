package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/internal/console"
	"the-loop/internal/store"
	"the-loop/internal/tmux"
	"the-loop/internal/workspace"
)

// How much of each long thing describe shows.
const (
	describedEvents  = 15
	describedPrompts = 10
	describedLines   = 15
)

func (a *app) describeCommand() *cobra.Command {
	return a.onSessions(&cobra.Command{
		Use:   "describe SESSION...",
		Short: "Explain a session, and why a prompt is not delivered yet",
		Example: `  the-loop sessions describe octo/repo#15
  the-loop sessions describe https://github.com/octo/repo/pull/16`,
	}, resolve, a.describe)
}

func (a *app) describe(ctx context.Context, t target) error {
	item, err := t.store.Item(t.name)
	if err != nil {
		return err
	}
	record, err := t.store.Get(t.name)
	if err != nil {
		return err
	}
	events, _, err := t.store.Events(store.EventFilter{Match: aboutSession(t.name, item.Spec.WorkItem)}, describedEvents)
	if err != nil {
		a.warnf("some events cannot be read: %v", err)
	}
	a.warnIfDown(t.store, "what is shown may be stale")
	a.describeFacts(ctx, t, item, record)

	delivery := explainDelivery(view{Record: record, Status: item.Status}, t.store.DaemonRunning(), events, a.forThisHome)
	a.section("Delivery", strings.Join(delivery, "\n"))
	a.describeQueue(record)
	a.describeConditions(item.Status.Conditions)
	if exit := item.Status.LastExit; exit != nil {
		how := "exit code " + strconv.Itoa(exit.Code)
		if exit.Code < 0 {
			how = "tmux lost its pane"
		}
		a.section("Last exit", fmt.Sprintf("%s, %s ago\n%s", how, age(exit.At), quoted(exit.Screen)))
	}
	a.describeTokens(item.Status.Tokens)
	if path := workspace.SetupLog(t.store.Home(), t.name); endOf(path) != "" {
		a.section("Setup output", path+"\n"+quoted(endOf(path)))
	}
	a.describeEvents(events)
	a.out.Printf("\n")
	return nil
}

func (a *app) describeFacts(ctx context.Context, t target, item v1.Item, record store.Record) {
	cfg, status := a.configOrDefault(t.store.Home()), item.Status
	facts := a.out.Table("")
	fact := func(name, value string) {
		if value != "" {
			facts.Row(console.Bold.Of(name+":"), console.Plain.Of(value))
		}
	}
	fact("Name", string(t.name))
	phase := phaseText(status.Phase)
	if !status.PhaseSince.IsZero() {
		phase.Value += " for " + age(status.PhaseSince)
	}
	facts.Row(console.Bold.Of("Phase:"), phase)
	fact("Reason", status.Reason)
	if state := string(record.State()); record.Life.Why != "" {
		fact("State", fmt.Sprintf("%s (%s, %s ago)", state, record.Life.Why, age(record.Life.Changed)))
	} else {
		fact("State", state)
	}
	if w := item.Spec.WorkItem; !w.IsZero() {
		fact("Work item", w.Short()+"  "+cfg.GitHub.ItemURL(w))
	}
	var labels []string
	for _, key := range slices.Sorted(maps.Keys(item.Metadata.Labels)) {
		labels = append(labels, key+"="+item.Metadata.Labels[key])
	}
	fact("Labels", strings.Join(labels, ","))
	fact("Spec", fmt.Sprintf("%s (generation %d, observed %d)", record.Spec.Path, item.Metadata.Generation, status.ObservedGeneration))
	fact("Spec problem", record.Spec.Problem)
	fact("Harness", string(cmp.Or(status.Harness, cfg.HostName(item.Spec))))
	fact("Workdir", cmp.Or(status.Workdir, item.Spec.Workdir))
	fact("Conversation", string(cmp.Or(status.ConversationID, item.Spec.ConversationID)))
	fact("Process", unlessZero(status.PID))
	fact("Restarts", strconv.Itoa(status.Restarts))
	if !status.LastActivity.IsZero() {
		fact("Last activity", age(status.LastActivity)+" ago")
	}
	if record.State() == v1.Running {
		fact("Attach", a.program()+" sessions attach "+string(t.name))
	}
	fact("With tmux", rawAttach(ctx, t))
	fact("Web", cfg.Web.SessionURL(t.name))
	facts.Flush()
}

// rawAttach returns the tmux command that attaches to a live agent, or "".
func rawAttach(ctx context.Context, t target) string {
	client, err := tmux.New(t.store.Home())
	if err != nil {
		return ""
	}
	pane, found, _ := agentPane(ctx, client, t.name) // The phase and its reason tell of a tmux that does not answer.
	if !found || pane.Dead {
		return ""
	}
	return console.Command("tmux", "-S", t.store.Home().TmuxSocket(), "attach", "-t", pane.SessionName)
}

func (a *app) heading(title string) { a.out.Printf("\n%s\n", console.Bold.Of(title+":")) }

func (a *app) section(title, text string) {
	a.heading(title)
	a.out.Printf("%s", console.Indent("  ", text))
}

// quoted marks the end of another program's output as not ours.
func quoted(text string) string {
	if text = strings.TrimRight(text, " \n"); text == "" {
		return ""
	}
	return console.Indent("| ", lastLines(text, describedLines))
}

// endOf returns the last part of a file, or "" if it cannot be read.
func endOf(path string) string {
	const most = 8 << 10
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	_, _ = file.Seek(-most, io.SeekEnd) // A shorter file is read from its start.
	data, _ := io.ReadAll(io.LimitReader(file, most))
	return string(data)
}

func (a *app) describeQueue(record store.Record) {
	prompts := waitingIn(record)
	if len(prompts) == 0 {
		return
	}
	a.heading("Queue")
	table := a.out.Table("  ", waitingHeaders()...)
	for _, p := range prompts[:min(len(prompts), describedPrompts)] {
		table.Row(p.cells()...)
	}
	table.Flush()
	if more := len(prompts) - describedPrompts; more > 0 {
		a.out.Printf("  and %d more:  %s queue list %s\n", more, a.program(), record.Name)
	}
}

func (a *app) describeConditions(conditions []v1.Condition) {
	if len(conditions) == 0 {
		return
	}
	a.heading("Conditions")
	table := a.out.Table("  ", "TYPE", "STATUS", "REASON", "SINCE", "MESSAGE")
	for _, c := range conditions {
		table.Row(console.Cells(console.Plain, string(c.Type), string(c.Status), string(c.Reason), age(c.Since), c.Message)...)
	}
	table.Flush()
}

func (a *app) describeTokens(usage v1.Usage) {
	if len(usage) == 0 {
		return
	}
	a.heading("Tokens")
	table := a.out.Table("  ", "MODEL", "INPUT", "OUTPUT", "CACHE-READ", "CACHE-WRITE")
	for _, m := range usage {
		table.Row(console.Cells(console.Plain, m.Model, fmt.Sprint(m.Input), fmt.Sprint(m.Output), fmt.Sprint(m.CacheRead), fmt.Sprint(m.CacheWrite))...)
	}
	table.Flush()
}

func (a *app) describeEvents(events []v1.Event) {
	if len(events) == 0 {
		return
	}
	a.heading("Recent events")
	table := a.out.Table("  ", "AGE", "TYPE", "DETAIL")
	for _, e := range events {
		table.Row(console.Dim.Of(age(e.Time)), eventType(e), eventDetail(e))
	}
	table.Flush()
}
