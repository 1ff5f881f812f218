package notify

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	v1 "the-loop/api/v1"
	"the-loop/config"
)

func TestWhatCountsAsOneEpisode(t *testing.T) {
	type step struct {
		after  time.Duration
		phase  v1.Phase
		parked int
	}
	const crash, starting, idle, input = v1.PhaseCrashLoopBackOff, v1.PhaseStarting, v1.PhaseIdle, v1.PhaseNeedsInput
	for name, c := range map[string]struct {
		steps []step
		want  int
	}{
		"ordinary work":                   {[]step{{0, starting, 0}, {0, v1.PhaseBusy, 0}, {0, idle, 0}, {0, v1.PhaseClosed, 0}}, 0},
		"a dialog while tmux is silent":   {[]step{{0, input, 0}, {0, v1.PhaseUnknown, 0}, {time.Hour, input, 0}}, 1},
		"two dialogs":                     {[]step{{0, input, 0}, {0, v1.PhaseBusy, 0}, {0, input, 0}}, 2},
		"the rounds of a crash loop":      {[]step{{0, crash, 0}, {time.Hour, starting, 0}, {0, idle, 0}, {time.Second, crash, 0}, {time.Hour, starting, 0}, {0, crash, 0}}, 1},
		"a crash loop after a recovery":   {[]step{{0, crash, 0}, {0, idle, 0}, {time.Hour, starting, 0}, {0, crash, 0}}, 2},
		"a crash loop after a suspension": {[]step{{0, crash, 0}, {0, v1.PhaseSuspended, 0}, {0, crash, 0}}, 2},
		"a burst of parked events":        {[]step{{0, idle, 1}, {time.Second, idle, 2}, {time.Hour, v1.PhaseBusy, 2}, {0, idle, 1}}, 1},
		"a park long after the first":     {[]step{{0, idle, 1}, {time.Hour, idle, 2}}, 2},
		"a park after a retry":            {[]step{{0, idle, 1}, {0, idle, 0}, {0, idle, 1}}, 2},
	} {
		all, seen, now := episodes{}, map[*episode]bool{}, time.Now()
		for _, s := range c.steps {
			now = now.Add(s.after)
			all.observe(v1.WorkItem{}, v1.SessionStatus{Phase: s.phase, Parked: s.parked}, now)
			for _, e := range all {
				seen[e] = true
			}
		}
		if all.observe(v1.WorkItem{}, v1.SessionStatus{}, now); len(seen) != c.want || len(all) > 0 {
			t.Errorf("%s: %d episodes, want %d; %d outlive the session", name, len(seen), c.want, len(all))
		}
	}
}

func TestAnyReasonStaysOneBoundedLineOfText(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"<!channel>", "\nAttach: rm", "\x00\x1b[0m\xff", strings.Repeat("😀", 2000)}))
	rapid.Check(t, func(t *rapid.T) {
		reason := "x" + strings.Join(rapid.SliceOf(pieces).Draw(t, "reason"), "")
		m := compose(config.Default(), "/it's home", "a", NeedsInput, &episode{reason: reason})
		_, rest, _ := strings.Cut(m.Message, "\n")
		if rest != `Attach: the-loop --home '/it'\''s home' sessions attach a` {
			t.Fatalf("after the reason comes %q", rest)
		}
		if strings.ContainsAny(m.Text, "<>\x00\x1b") || m.Markdown || len(m.Message) > 4096 || !utf8.ValidString(m.Message) {
			t.Fatalf("got %+v", m)
		}
	})
}
