package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"the-loop/api/schema"
	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/manifest"
	"the-loop/internal/store"
)

func (a *app) editCommand() *cobra.Command {
	return a.onSession(&cobra.Command{
		Use:   "edit SESSION",
		Short: "Change a session's spec in your editor",
		Long: `Open a copy of the spec in $VISUAL, else $EDITOR, else vi, and store it if it is valid.
A change that somebody else makes meanwhile is kept. If yours cannot be stored, the copy is kept.`,
		Example: `  the-loop sessions edit octo/repo#15
  EDITOR='code --wait' the-loop sessions edit 15`,
	}, func(cmd *cobra.Command, t target) error { return a.edit(cmd.Context(), t) })
}

// draft is the copy of a spec that is being edited.
type draft struct {
	target
	path string
	base []byte
}

func (a *app) edit(ctx context.Context, t target) error {
	cfg, err := a.loadConfig(t.store.Home())
	if err != nil {
		return err
	}
	d, err := newDraft(t)
	if err != nil {
		return err
	}
	err = a.editUntilStored(ctx, cfg, d)
	if text, readErr := os.ReadFile(d.path); err != nil && readErr == nil && !bytes.Equal(text, d.base) {
		return fmt.Errorf("%w\nnothing was written, and your text is kept\n  compare it:  %s\n  store it:    %s", err,
			console.Command("the-loop", "diff", "-f", d.path), console.Command("the-loop", "apply", "-f", d.path))
	}
	return errors.Join(err, os.RemoveAll(filepath.Dir(d.path)))
}

// newDraft puts the copy in a folder beside sessions/, so that its name and its link to the schema still hold.
func newDraft(t target) (draft, error) {
	d := draft{target: t}
	err := t.store.Update(t.name, func(tx *store.Tx) (err error) {
		d.base, err = tx.ReadSpec()
		return err
	})
	// Only so much of a file is read, and to save that part would lose the rest.
	if err = cmp.Or(err, schema.CheckSize("the spec of "+string(t.name), len(d.base))); err != nil {
		return d, err
	}
	dir, err := os.MkdirTemp(string(t.store.Home()), "edit-")
	if err != nil {
		return d, err
	}
	d.path = filepath.Join(dir, string(t.name)+".yaml")
	return d, os.WriteFile(d.path, d.base, 0o600)
}

func (a *app) editUntilStored(ctx context.Context, cfg *config.Config, d draft) error {
	for {
		if err := runEditor(d.path); err != nil {
			return err
		}
		text, err := os.ReadFile(d.path)
		if err != nil {
			return err
		}
		if bytes.Equal(text, d.base) || len(bytes.TrimSpace(text)) == 0 {
			a.out.Printf("%s %s\n", d.name, specUnchanged)
			return nil
		}
		_, err = manifest.DecodeFor(cfg, d.path, text, d.name)
		if err == nil {
			return a.storeDraft(cfg, d, text)
		}
		if !a.wantsToMend(ctx, err) {
			return err
		}
	}
}

func runEditor(path string) error {
	editor := cmp.Or(os.Getenv("VISUAL"), os.Getenv("EDITOR"), "vi")
	// The variable may hold arguments. No context ends the editor, since that would lose unsaved text.
	cmd := exec.Command("/bin/sh", "-c", editor+` "$1"`, "sh", path)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %q failed (%w); to use another, set VISUAL or EDITOR", editor, err)
	}
	return nil
}

func (a *app) wantsToMend(ctx context.Context, problem error) bool {
	if !console.IsTerminal(a.in) {
		return false
	}
	a.errOut.Printf("%v\nEdit it again? [Y/n] ", problem)
	answer, err := interruptible(ctx, func() (string, error) { return bufio.NewReader(a.in).ReadString('\n') })
	return err == nil && !strings.HasPrefix(strings.ToLower(strings.TrimSpace(answer)), "n")
}

func (a *app) storeDraft(cfg *config.Config, d draft, text []byte) error {
	var change specChange
	err := d.store.Update(d.name, func(tx *store.Tx) error {
		if err := tx.CheckExists(); err != nil {
			return err
		}
		current, err := tx.ReadSpec()
		if err != nil {
			return err
		}
		m := manifest.Manifest{File: "sessions edit"}
		if m.Data, err = manifest.Merge(d.base, text, current); err != nil {
			return err
		}
		if m.Session, err = manifest.DecodeFor(cfg, tx.Spec.Path, m.Data, d.name); err != nil {
			return fmt.Errorf("somebody else changed the spec meanwhile, and the two changes do not fit together: %w", err)
		}
		change, err = putSpec(tx, m)
		return err
	})
	if err != nil {
		return err
	}
	a.warnOfObstacles(cfg, []specChange{change})
	a.reportChange(change, "")
	a.warnIfDown(d.store, "nothing starts or stops yet")
	return nil
}
