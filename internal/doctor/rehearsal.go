package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "the-loop/api/v1"
	"the-loop/config"
	"the-loop/internal/harness"
)

const (
	firstWords  = "the first words of a rehearsal"
	secondWords = "the second words of a rehearsal"
)

// Rehearsal is the check that runs a harness's program in a throwaway home, against the mock model.
func Rehearsal(name v1.HarnessName) Check {
	return func(ctx context.Context, p Patient) (findings []Finding) {
		// The defaults would try another command than the one that the user runs.
		if p.configErr != nil {
			return checkConfig(ctx, p)
		}
		settings, err := p.Config.Host(v1.SessionSpec{Harness: name})
		if err != nil {
			return []Finding{{Level: Fail, Subject: "start", Detail: err.Error()}}
		}
		s := &stage{}
		defer func() {
			if err := s.strike(ctx); err != nil {
				findings = append(findings, Finding{Level: Warn, Subject: "clean up", Detail: err.Error(), Remedy: "remove " + s.root})
			}
		}()
		if err := s.build(settings); err != nil {
			return []Finding{{Level: Fail, Subject: "start", Detail: err.Error()}}
		}
		return (&rehearsal{stage: s}).run(ctx)
	}
}

type rehearsal struct {
	*stage
	attempt harness.Attempt
}

func (r *rehearsal) run(ctx context.Context) (findings []Finding) {
	failed := false
	for _, step := range []struct {
		subject string
		take    func(context.Context) (Level, string, error)
	}{{"start", r.start}, {"deliver", r.deliver}, {"confirm", r.confirm}, {"resume", r.resume}} {
		f := Finding{Level: Warn, Subject: step.subject, Detail: "not tried"}
		if !failed {
			var err error
			if f.Level, f.Detail, err = step.take(ctx); err != nil {
				f.Level, f.Detail, failed = Fail, strings.TrimSpace(err.Error()+"\n"+r.lastLines(ctx)), true
				f.Remedy = "try the version that docs/harnesses.md lists as tested, and report this one"
			}
		}
		findings = append(findings, f)
	}
	return findings
}

func (r *rehearsal) start(ctx context.Context) (Level, string, error) {
	began := time.Now()
	if err := r.launch(ctx); err != nil {
		return Fail, "", err
	}
	report, err := r.awaitReady(ctx)
	if report.Degraded != "" {
		return Warn, report.Degraded, err
	}
	return OK, fmt.Sprintf("%s was ready in %.1f s", r.program, time.Since(began).Seconds()), err
}

func (r *rehearsal) awaitReady(ctx context.Context) (report harness.Report, err error) {
	err = r.await(ctx, "it did not become ready", func(latest harness.Report) (bool, error) {
		if report = latest; report.Activity == harness.NeedsInput || report.Fatal != "" {
			return false, errors.New(cmp.Or(report.Fatal, report.Detail, "it waits for a person"))
		}
		return report.Activity == harness.Idle && report.Blocked == "", nil
	})
	return report, err
}

// say delivers a text, and returns the model's context once that holds it.
func (r *rehearsal) say(ctx context.Context, text string) (heard string, err error) {
	r.attempt = harness.Attempt{Prompt: v1.PromptID(fmt.Sprintf("rehearsal%d", r.launches))}
	err = r.await(ctx, "it took no prompt", func(report harness.Report) (bool, error) {
		if report.Activity != harness.Idle || report.Blocked != "" {
			return false, nil
		}
		r.attempt.Number, r.attempt.At, r.attempt.Position = r.attempt.Number+1, time.Now(), report.Position
		err := r.host.Deliver(ctx, r.agent, harness.Message{Attempt: r.attempt, Text: text})
		if errors.Is(err, harness.ErrNotSent) && r.attempt.Number < 5 {
			return false, nil
		}
		return true, err
	})
	if err != nil || !r.hasModel() {
		return "", err
	}
	err = r.await(ctx, "the prompt did not reach the model", func(harness.Report) (bool, error) {
		if turns := r.model.Turns(); len(turns) > 0 {
			heard = turns[len(turns)-1].Context
		}
		return strings.Contains(heard, text), nil
	})
	return heard, err
}

func (r *rehearsal) hasModel() bool { return r.agent.Config.Kind != config.KindCommand }

func (r *rehearsal) deliver(ctx context.Context) (Level, string, error) {
	_, err := r.say(ctx, firstWords)
	if !r.hasModel() {
		return OK, "a prompt was pasted", err
	}
	return OK, "a prompt reached the mock model", err
}

func (r *rehearsal) confirm(ctx context.Context) (Level, string, error) {
	err := r.await(ctx, "no receipt came", func(harness.Report) (bool, error) {
		receipt, err := r.host.Receipt(ctx, r.agent, r.attempt)
		return receipt == harness.Received, err
	})
	if err == nil {
		_, err = r.awaitReady(ctx)
	}
	return OK, "the prompt was confirmed, and the turn ended", err
}

func (r *rehearsal) resume(ctx context.Context) (Level, string, error) {
	before := r.agent.Conversation.ID
	if before == "" && !r.hasModel() {
		return Warn, "it has no resumeArgs, so it starts afresh after a crash and never sleeps", nil
	}
	if err := r.kill(ctx); err != nil {
		return Fail, "", err
	}
	if err := r.launch(ctx); err != nil {
		return Fail, "", err
	}
	heard, err := r.say(ctx, secondWords)
	switch {
	case err != nil:
		return Fail, "", err
	case !r.hasModel():
		return OK, "after a kill, it started with its resumeArgs and took a prompt", nil
	case r.agent.Conversation.ID != before || !strings.Contains(heard, firstWords):
		return Fail, "", errors.New("after a kill, it had forgotten the conversation")
	}
	return OK, "after a kill, it continued the same conversation", nil
}
