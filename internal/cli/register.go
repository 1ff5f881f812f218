package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
	"the-loop/internal/harness/hosts"
	"the-loop/internal/home"
	"the-loop/internal/manifest"
	"the-loop/internal/registry"
	"the-loop/internal/route"
	"the-loop/internal/store"
)

const sleepsUntilNeeded = `The session sleeps until its next event, prompt or attach, and then resumes the conversation
in tmux, but never while that is still open elsewhere.`

func (a *app) registerCommand() *cobra.Command {
	var spec v1.SessionSpec
	cmd := &cobra.Command{
		Use:   "register WORK-ITEM|NAME --conversation-id ID",
		Short: "Take on a conversation that was started elsewhere",
		Long:  "Take on a conversation that was started elsewhere.\n" + sleepsUntilNeeded,
		Example: `  the-loop sessions register octo/repo#15 --conversation-id 5f0c2a1e-7b1d-4c55-9d0e-3a6f1b2c4d5e
  the-loop sessions register notes --harness codex --conversation-id "$ID" --workdir ~/notes`,
		ValidArgsFunction: cobra.NoFileCompletions,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(sessionArgs(cmd, args)) != 1 {
				return errors.New("give one work item, such as octo/repo#15, or one name for a session that has none")
			}
			if spec.ConversationID == "" {
				return errors.New("give the agent's own id for the conversation with --conversation-id")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.register(sessionArgs(cmd, args)[0], spec) },
	}
	flags := cmd.Flags()
	flags.String("work-item", "", "the work item, as `owner/repo#15`, in place of the argument")
	flags.StringVar((*string)(&spec.Harness), "harness", "", "the `harness` that has the conversation (default routing.defaultHarness)")
	flags.StringVar((*string)(&spec.ConversationID), "conversation-id", "", "the agent's own `id` for the conversation; also --harness-session-id")
	flags.StringVar(&spec.Workdir, "workdir", ".", "the `folder` in which the conversation ran; also --cwd")
	_ = cmd.MarkFlagDirname("workdir")
	// The other names are those of a registry record's keys.
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"harness-session-id": "conversation-id", "cwd": "workdir"}[name], name))
	})
	return cmd
}

func (a *app) register(ref string, spec v1.SessionSpec) error {
	st, cfg, err := a.openForSpecs()
	if err != nil {
		return err
	}
	var name v1.Name
	if spec.WorkItem, err = v1.ParseWorkItem(ref); err != nil {
		// A bare number is a valid name, but is surely meant for an issue.
		if name = v1.Name(ref); name.Validate() != nil || strings.Trim(ref, "0123456789") == "" {
			return usagef("%w, or give a name of lower-case letters, digits and dashes", err)
		}
	}
	if spec.Workdir, err = home.Expand(spec.Workdir); err != nil {
		return err
	}
	if spec.Workdir, err = filepath.Abs(spec.Workdir); err != nil {
		return err
	}
	spec.Harness = cfg.HostName(spec)
	if err := registry.Check(spec, registry.Keys{Harness: "--harness", ConversationID: "--conversation-id", Workdir: "--workdir"}); err != nil {
		return usageError{err}
	}
	_, _ = st.Load() // This fills the index. A session that cannot be read fails its own update.
	change, err := a.takeOn(st, cfg, name, registry.Record{Source: "sessions register", Spec: spec})
	if err == nil {
		a.warnOfObstacles(cfg, []specChange{change})
	}
	return err
}

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import PATH...",
		Short: "Take on the conversations in JSON registry records",
		Long: "Take on the conversations in JSON registry records. PATH is a file, a folder of .json files, or -.\n" +
			sleepsUntilNeeded + "\nAll records are checked before any is taken, and taking one again changes nothing.",
		Example: `  the-loop sessions import old-registry/
  the-loop sessions import github-octo-repo-15.json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a JSON record, or a folder of them")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return a.importRecords(cmd.Context(), args) },
	}
}

func (a *app) importRecords(ctx context.Context, paths []string) error {
	st, cfg, err := a.openForSpecs()
	if err != nil {
		return err
	}
	records, err := a.readRecords(ctx, paths)
	if err != nil {
		return nothingWritten(err)
	}
	_, _ = st.Load() // This fills the index. A session that cannot be read fails its own update.
	var changes []specChange
	var skipped []error
	for _, record := range records {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if change, err := a.takeOn(st, cfg, "", record); err != nil {
			skipped = append(skipped, fmt.Errorf("%s was skipped: %w", record.Source, err))
		} else {
			changes = append(changes, change)
		}
	}
	a.warnOfObstacles(cfg, changes)
	return firstErrors(skipped)
}

func (a *app) readRecords(ctx context.Context, paths []string) ([]registry.Record, error) {
	files, err := listFiles(paths, false, ".json")
	if err != nil {
		return nil, err
	}
	perFile := make([][]registry.Record, len(files))
	err = a.forEach(ctx, "checking", len(files), func(i int) error {
		data, err := a.readInput(ctx, files[i], maxInput)
		if err == nil {
			perFile[i], err = registry.Decode(inputName(files[i]), data)
		}
		return err
	})
	return slices.Concat(perFile...), err
}

// takeOn gives a conversation a session, unless it has one. With no name, that follows from the work item.
func (a *app) takeOn(st *store.Store, cfg *config.Config, name v1.Name, record registry.Record) (change specChange, err error) {
	spec := record.Spec
	spec.Start, spec.IdleTimeout = v1.OnDemand, cfg.Limits.IdleTimeout
	settings, err := cfg.Host(spec)
	if err != nil {
		return change, err
	}
	m := manifest.Manifest{Session: v1.NewSession(cmp.Or(name, nameFor(st, spec)), spec), File: record.Source}
	if m.Data, err = manifest.Encode(m.Session); err != nil {
		return change, err
	}
	err = st.Update(m.Metadata.Name, func(tx *store.Tx) (err error) {
		switch {
		case !tx.Exists():
			change, err = putSpec(tx, m)
		case hasConversation(tx.Record, spec.ConversationID):
			// Whatever has happened to the session since is newer than the record.
			change = specChange{Manifest: m, verb: specUnchanged, is: cmp.Or(spec.State, v1.Running)}
		default:
			err = fmt.Errorf("%s exists, with another conversation\n  to replace it, first:  the-loop sessions delete %[1]s", tx.Name)
		}
		remember(tx, record)
		return err
	})
	if err != nil {
		return change, err
	}
	a.reportChange(change, "")
	if change.writes() && spec.State != v1.Closed && lacksTranscript(settings, spec) {
		a.warnf("%s has no transcript of conversation %s here; unless it turns up, %s will start a new one", spec.Harness, spec.ConversationID, m.Metadata.Name)
	}
	return change, nil
}

func lacksTranscript(settings config.Harness, spec v1.SessionSpec) bool {
	archivist, keepsAny := hosts.New()[settings.Kind].(harness.Archivist)
	agent := harness.Agent{Env: harness.Environ(os.Environ()), Conversation: harness.Conversation{ID: spec.ConversationID}}
	maps.Copy(agent.Env, settings.Env)
	agent.Workdir, _ = home.Expand(spec.Workdir) // Without it, nothing is found.
	return keepsAny && !archivist.HasTranscript(agent)
}

// nameFor returns the name of the work item's session, or a free one.
func nameFor(st *store.Store, spec v1.SessionSpec) v1.Name {
	names := st.ForItem(spec.WorkItem)
	for _, name := range names {
		if r, _ := st.Get(name); hasConversation(r, spec.ConversationID) {
			return name
		}
	}
	if len(names) > 0 {
		return names[0]
	}
	if r, _ := st.Get(spec.WorkItem.Name()); r.Spec.Usable {
		return spec.WorkItem.HashedName()
	}
	return spec.WorkItem.Name()
}

func hasConversation(r store.Record, id v1.ConversationID) bool {
	return r.Spec.Spec.ConversationID == id || r.Agent.Conversation.ID == id
}

// remember tells the router what the conversation has had already, and which pull requests are its own.
func remember(tx *store.Tx, record registry.Record) {
	var keys []store.Key
	for _, id := range record.Deliveries {
		if key := route.DeliveryKey(id); !tx.Seen(key) {
			keys = append(keys, key)
		}
	}
	tx.MarkSeen(keys...)
	github := tx.GitHub
	for _, pull := range record.Pulls {
		github = route.Bind(github, pull)
	}
	if !slices.Equal(github.Links, tx.GitHub.Links) {
		tx.SetGitHub(github)
	}
}
