package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/home"
	"the-loop/internal/manifest"
	"the-loop/internal/store"
)

func (a *app) applyCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "apply -f FILE|DIR|-",
		Short: "Create or change sessions from spec files",
		Long: `Copy specs into the home, with their comments. A file may hold several, divided by ---.
All are checked before any is written. A closed session stays closed until sessions resume.`,
		Example: `  the-loop apply -f session.yaml
  the-loop apply -f specs/ --dry-run
  the-loop sessions list -o yaml | the-loop --home ~/other apply -f -`,
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check and report, but write nothing")
	return a.onSpecFiles(cmd, func(ctx context.Context, st *store.Store, changes []specChange) (err error) {
		suffix := " (dry run)"
		if !dryRun {
			suffix, err = "", a.writeChanges(ctx, st, changes)
		}
		for _, change := range changes {
			if change.verb != "" {
				a.reportChange(change, suffix)
			}
		}
		if !dryRun && slices.ContainsFunc(changes, specChange.writes) {
			a.warnIfDown(st, "nothing starts or stops yet")
		}
		return err
	})
}

func (a *app) diffCommand() *cobra.Command {
	return a.onSpecFiles(&cobra.Command{
		Use:   "diff -f FILE|DIR|-",
		Short: "Show what apply would change",
		Long:  "Show what apply would change, as a unified diff. The exit code is 1 if that is anything.",
		Example: `  the-loop diff -f session.yaml
  the-loop diff -f specs/ || the-loop apply -f specs/`,
	}, func(_ context.Context, _ *store.Store, changes []specChange) (err error) {
		for _, change := range changes {
			if change.writes() {
				a.printDiff(udiff.Unified(change.path, change.File, string(change.before), string(change.after)))
				err = errReported
			}
			a.mentionHeld(change)
		}
		return err
	})
}

func (a *app) printDiff(diff string) {
	colours := map[byte]console.Colour{'+': console.Green, '-': console.Red}
	for line := range strings.Lines(diff) {
		a.out.Printf("%s\n", colours[line[0]].Of(strings.TrimRight(line, "\r\n")))
	}
}

// onSpecFiles makes cmd take files, and call run with what applying them would do, if all are valid.
func (a *app) onSpecFiles(cmd *cobra.Command, run func(context.Context, *store.Store, []specChange) error) *cobra.Command {
	var paths []string
	var recursive bool
	cmd.Flags().StringArrayVarP(&paths, "filename", "f", nil, "a spec `file`, a folder of them, or - for standard input; may be repeated")
	cmd.Flags().BoolVarP(&recursive, "recursive", "R", false, "read the folders inside a folder too")
	_ = cmd.MarkFlagFilename("filename", "yaml", "yml", "json")
	// Arguments are more files, so that -f *.yaml works.
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if len(paths)+len(args) == 0 {
			return errors.New("name a file or a folder with -f, or use -f - for standard input")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		st, cfg, err := a.openForSpecs()
		if err != nil {
			return err
		}
		manifests, err := a.readManifests(cmd.Context(), cfg, append(paths, args...), recursive)
		if err != nil {
			return nothingWritten(err)
		}
		changes, err := a.planChanges(cmd.Context(), st, manifests)
		if err != nil {
			return nothingWritten(err)
		}
		a.warnOfObstacles(cfg, changes)
		return run(cmd.Context(), st, changes)
	}
	return cmd
}

// openForSpecs opens the home for a command that writes specs, which are checked against the settings.
func (a *app) openForSpecs() (*store.Store, *config.Config, error) {
	st, err := a.openStore()
	if err == nil {
		err = st.CheckSpecFolder()
	}
	if err != nil {
		return nil, nil, err
	}
	cfg, err := a.loadConfig(st.Home())
	return st, cfg, err
}

func nothingWritten(err error) error { return fmt.Errorf("%w\nnothing was written", err) }

// errRehearsal ends a transaction without storing it.
var errRehearsal = errors.New("only a rehearsal")

// planChanges runs the very transactions that would write, and abandons each.
func (a *app) planChanges(ctx context.Context, st *store.Store, manifests []manifest.Manifest) ([]specChange, error) {
	changes := make([]specChange, len(manifests))
	return changes, a.forEach(ctx, "comparing", len(changes), func(i int) error {
		err := st.Update(manifests[i].Metadata.Name, func(tx *store.Tx) (err error) {
			changes[i], err = putSpec(tx, manifests[i])
			return cmp.Or(err, errRehearsal)
		})
		if errors.Is(err, errRehearsal) {
			return nil
		}
		return err
	})
}

// writeChanges leaves each change as it turned out, and with no verb if it was not made.
func (a *app) writeChanges(ctx context.Context, st *store.Store, changes []specChange) error {
	var due []int
	for i := range changes {
		if changes[i].writes() {
			due, changes[i].verb = append(due, i), ""
		}
	}
	return a.forEach(ctx, "writing", len(due), func(i int) error {
		var made specChange
		change := &changes[due[i]]
		err := st.Update(change.Metadata.Name, func(tx *store.Tx) (err error) {
			made, err = putSpec(tx, change.Manifest)
			return err
		})
		if err == nil {
			*change = made
		}
		return err
	})
}

// forEach calls do for 0 to n-1, many at a time since each waits for the disk, and shows progress.
func (a *app) forEach(ctx context.Context, doing string, n int, do func(i int) error) error {
	const atOnce = 32
	progress := a.errOut.Progress(doing)
	defer progress.Stop()
	var next atomic.Int64
	var workers sync.WaitGroup
	errs := make([]error, n)
	for range min(n, atOnce) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				progress.Set(fmt.Sprintf("%s %d of %d", doing, i+1, n))
				errs[i] = do(i)
			}
		})
	}
	workers.Wait()
	return cmp.Or(ctx.Err(), firstErrors(errs))
}

// firstErrors joins as many errors as a person will read.
func firstErrors(errs []error) error {
	const most = 20
	err := errors.Join(errs...)
	if err == nil || strings.Count(err.Error(), "\n") <= most {
		return err
	}
	lines := strings.Split(err.Error(), "\n")
	return fmt.Errorf("%s\nand %d more", strings.Join(lines[:most], "\n"), len(lines)-most)
}

// warnOfObstacles names, once each, what will keep a valid spec from starting.
func (a *app) warnOfObstacles(cfg *config.Config, changes []specChange) {
	said := map[string]bool{}
	for _, change := range changes {
		for _, obstacle := range obstacles(cfg, change.Spec) {
			if !said[obstacle] {
				a.warnf("%s", obstacle)
			}
			said[obstacle] = true
		}
	}
}

func obstacles(cfg *config.Config, spec v1.SessionSpec) (found []string) {
	if spec.State == v1.Closed {
		return nil
	}
	if _, listed := cfg.Repository(spec.WorkItem.Repository); !listed && !spec.WorkItem.IsZero() {
		found = append(found, fmt.Sprintf("%s is not under repositories in config.yaml, so it is not served until you add it", spec.WorkItem.Repository))
	}
	if dir, err := home.Expand(spec.Workdir); err == nil && dir != "" {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			found = append(found, fmt.Sprintf("there is no folder %s, so no agent can start there yet", spec.Workdir))
		}
	}
	return found
}
