package cli

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"the-loop/config"
	"the-loop/internal/console"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// app is what all commands share.
type app struct {
	Wiring
	in          io.Reader
	out, errOut *console.Stream

	root     *cobra.Command
	homeFlag string
	// started is true once a command runs. Any error before that is wrong usage.
	started bool
}

func (a *app) home() (home.Dir, error) { return home.Find(a.homeFlag) }

// openStore opens the home, which must exist.
func (a *app) openStore() (*store.Store, error) {
	dir, err := a.home()
	if err != nil {
		return nil, err
	}
	return store.Open(dir, store.Options{})
}

// loadConfig reads the settings and prints their warnings.
func (a *app) loadConfig(dir home.Dir) (*config.Config, error) {
	cfg, warnings, err := config.Load(dir.Config())
	for _, warning := range warnings {
		a.warnf("%s", warning)
	}
	return cfg, err
}

// configOrDefault is for commands that must work while the settings are broken.
func (a *app) configOrDefault(dir home.Dir) *config.Config {
	cfg, _, err := config.Load(dir.Config())
	if err != nil {
		a.warnf("using the default settings, because %v", err)
		return config.Default()
	}
	return cfg
}

// warnIfDown says what follows from the daemon's absence, if it is absent.
func (a *app) warnIfDown(st *store.Store, consequence string) {
	if !st.DaemonRunning() {
		a.warnf("the daemon is not running, so %s\n  start it:  the-loop run", consequence)
	}
}

// readInput reads a file, or standard input for "-", and refuses more than limit bytes.
func (a *app) readInput(ctx context.Context, path string, limit int) ([]byte, error) {
	return interruptible(ctx, func() ([]byte, error) {
		source, name := a.in, "standard input"
		if path != "-" {
			file, err := os.Open(path)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			source, name = file, path
		}
		data, err := io.ReadAll(io.LimitReader(source, int64(limit)+1))
		if len(data) > limit {
			return nil, fmt.Errorf("%s is larger than the limit of %d bytes", name, limit)
		}
		return data, err
	})
}

// interruptible lets Ctrl-C end a read that no context reaches. The read is left to the process's exit.
func interruptible[T any](ctx context.Context, read func() (T, error)) (value T, err error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := read()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, r.err
	case <-ctx.Done():
		return value, ctx.Err()
	}
}
