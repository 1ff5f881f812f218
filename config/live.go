package config

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// quiet is how long the file must be left alone before it is read, since a save takes several writes.
	quiet = 100 * time.Millisecond
	// recheck covers what a watch misses: a link that is pointed elsewhere, a network disk, no watches left.
	recheck = 5 * time.Second
)

// Live is a config.yaml that is read again when it changes. A bad version never replaces a good one.
type Live struct {
	path    string
	now     atomic.Pointer[version]
	started *Config
	// data and warnings are those of the last good version. Only Watch uses them.
	data     []byte
	warnings []string
}

type version struct {
	config  *Config
	problem error
}

// NewLive reads a config.yaml as Load does.
func NewLive(path string) (live *Live, warnings []string, err error) {
	data, err := read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	cfg, warnings, err := Parse(path, data)
	if err != nil {
		return nil, nil, err
	}
	live = &Live{path: path, started: cfg, data: data, warnings: warnings}
	live.now.Store(&version{config: cfg})
	return live, warnings, nil
}

// Get returns the last good settings. The pointer changes only when the file does.
func (l *Live) Get() *Config { return l.now.Load().config }

// Err says why the file as it is now is not in use, and is nil when it is.
func (l *Live) Err() error { return l.now.Load().problem }

// Watch follows the file until ctx ends. It calls report once for each change: with the problem, or
// with nil and any warnings that were not given before.
func (l *Live) Watch(ctx context.Context, report func(warnings []string, err error)) error {
	var events chan fsnotify.Event
	var failures chan error
	target, _ := filepath.EvalSymlinks(l.path)
	// A watch only makes the reload sooner, so doing without one is no error.
	if watcher, err := fsnotify.NewWatcher(); err == nil {
		defer watcher.Close()
		events, failures = watcher.Events, watcher.Errors
		// Editors replace the file, so it is the folder that is watched.
		_ = watcher.Add(filepath.Dir(l.path))
		if target != "" {
			_ = watcher.Add(filepath.Dir(target))
		}
	}
	timer := time.NewTimer(quiet)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-failures:
		case event := <-events:
			if event.Name == l.path || event.Name == target {
				timer.Reset(quiet)
			}
		case <-timer.C:
			l.reload(report)
			timer.Reset(recheck)
		}
	}
}

func (l *Live) reload(report func(warnings []string, err error)) {
	last := l.now.Load()
	data, err := l.readAgain()
	if err == nil && last.problem == nil && bytes.Equal(data, l.data) {
		return
	}
	var cfg *Config
	var warnings []string
	if err == nil {
		cfg, warnings, err = Parse(l.path, data)
	}
	if err != nil {
		if last.problem == nil || last.problem.Error() != err.Error() {
			l.now.Store(&version{config: last.config, problem: err})
			report(nil, err)
		}
		return
	}
	warnings = append(warnings, cfg.awaitsRestart(l.started)...)
	fresh := slices.DeleteFunc(slices.Clone(warnings), func(w string) bool { return slices.Contains(l.warnings, w) })
	l.data, l.warnings = data, warnings
	l.now.Store(&version{config: cfg})
	report(fresh, nil)
}

// readAgain refuses a file that has gone or been emptied. That is more likely a save in progress
// than a wish for the defaults, which would drop every repository and harness.
func (l *Live) readAgain() ([]byte, error) {
	data, err := read(l.path)
	switch gone := errors.Is(err, fs.ErrNotExist); {
	case gone && len(l.data) == 0:
		return nil, nil
	case gone:
		return nil, fmt.Errorf("%s is missing; put it back, or run the-loop init for a new one", l.path)
	case err == nil && len(data) == 0 && len(l.data) > 0:
		return nil, fmt.Errorf("%s is empty; to use the defaults, write {} in it", l.path)
	}
	return data, err
}

// awaitsRestart names the settings that a running daemon has used up, and that now differ.
func (c *Config) awaitsRestart(started *Config) (warnings []string) {
	for _, setting := range []struct{ key, was, is string }{
		{"webhook.listen", started.Webhook.Listen, c.Webhook.Listen},
		{"metrics.listen", started.Metrics.Listen, c.Metrics.Listen},
		{"github.apiURL", started.GitHub.APIURL, c.GitHub.APIURL},
		{"github.apiURL", started.GitHub.APIURL, c.GitHub.APIURL},
	} {
		if setting.is != setting.was {
			warnings = append(warnings, fmt.Sprintf("%s stays %s until the daemon is restarted", setting.key, setting.was))
		}
	}
	return warnings
}
