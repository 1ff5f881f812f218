// Package doctor examines a home and its host, and gives a remedy for each fault. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"the-loop/config"
	"the-loop/internal/home"
	"the-loop/internal/store"
)

// Level says how much a finding matters.
type Level string

// The levels. Only Fail makes a home unhealthy.
const (
	OK   Level = "ok"
	Warn Level = "warn"
	Fail Level = "fail"
)

// Finding is the result of looking at one thing.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Detail  string `json:"detail"`
	Remedy  string `json:"remedy,omitempty"`
}

func ok(subject, format string, args ...any) Finding {
	return Finding{Level: OK, Subject: subject, Detail: fmt.Sprintf(format, args...)}
}

// Patient is what the checks look at.
type Patient struct {
	Home home.Dir
	// Store is nil if the home cannot be opened, and Config if the settings cannot be read.
	Store  *store.Store
	Config *config.Config
	// Mode is how the daemon runs, or last ran.
	Mode store.Mode

	storeErr, configErr error
	configWarnings      []string
}

// Admit opens what it can of a home. The checks report the rest.
func Admit(dir home.Dir) Patient {
	p := Patient{Home: dir, Mode: store.LastMode(dir)}
	if p.Store, p.storeErr = store.Open(dir, store.Options{}); p.storeErr != nil {
		p.Store = nil
	}
	p.Config, p.configWarnings, p.configErr = config.Load(dir.Config())
	return p
}

// Check looks at one topic. Checks run at the same time as each other.
type Check func(context.Context, Patient) []Finding

// whenSetUp skips a check unless the patient has both its Store and its Config.
func whenSetUp(check Check) Check {
	return func(ctx context.Context, p Patient) []Finding {
		if p.Store == nil || p.Config == nil {
			return nil
		}
		return check(ctx, p)
	}
}

// Vitals are the quick checks, which run no program and use no network.
func Vitals() []Check { return []Check{checkHome, checkConfig, checkDaemon(Fail), checkSessions} }

// All is every check, in the order of the report. A stopped daemon is only a warning here, since
// people ask before they start it.
func All() []Check {
	return []Check{
		checkTools,
		checkHome,
		checkConfig,
		whenSetUp(checkRouting),
		checkTemplates,
		checkBindings,
		whenSetUp(checkSecret),
		checkDaemon(Warn),
		whenSetUp(checkPorts),
		whenSetUp(checkAgents),
		whenSetUp(checkRepositories),
		whenSetUp(checkGitHub),
		checkSessions,
	}
}

// Run runs checks, and returns their findings in the same order.
func Run(ctx context.Context, p Patient, checks []Check) []Finding {
	return each(checks, func(check Check) []Finding { return check(ctx, p) })
}

// each looks at several things at once.
func each[T any](things []T, look func(T) []Finding) []Finding {
	findings := make([][]Finding, len(things))
	var group sync.WaitGroup
	for i, thing := range things {
		group.Go(func() { findings[i] = look(thing) })
	}
	group.Wait()
	return slices.Concat(findings...)
}

// Healthy reports whether no finding is a failure.
func Healthy(findings []Finding) bool {
	return !slices.ContainsFunc(findings, func(f Finding) bool { return f.Level == Fail })
}
