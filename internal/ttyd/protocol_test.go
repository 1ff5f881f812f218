package ttyd

import (
	"regexp"
	"testing"

	"pgregory.net/rapid"
)

func TestKeysStopAtOnceWhenReadOnlyIsTurnedOnAndSizesAreBounded(t *testing.T) {
	readOnly := false
	filter := Filter{ReadOnly: func() bool { return readOnly }}
	for _, c := range []struct {
		readOnly bool
		in, out  string
	}{
		{false, "0early", ""},
		{false, "{broken", ""},
		{false, `{"AuthToken":"","columns":80,"rows":24}`, `{"columns":80,"rows":24}`},
		{false, "0ls\r", "0ls\r"},
		{true, "0ls\r", ""},
		{true, "2", "2"},
		{true, `1{"columns":65535,"rows":-1}`, `1{"columns":1000,"rows":5}`},
	} {
		readOnly = c.readOnly
		if got := string(filter.FromBrowser([]byte(c.in))); got != c.out {
			t.Errorf("%q became %q, want %q", c.in, got, c.out)
		}
	}
}

func TestAReadOnlyViewerCanSendNothingButSizesAndFlowControl(t *testing.T) {
	harmless := regexp.MustCompile(`^$|^[23]|^1?\{"columns":\d{2,4},"rows":\d{1,4}\}$`)
	message := rapid.OneOf(rapid.String(), rapid.StringMatching(`[0-4]?(\{"columns":-?\d{1,6}\})?.?`))
	rapid.Check(t, func(t *rapid.T) {
		filter := Filter{ReadOnly: func() bool { return true }}
		for _, in := range rapid.SliceOf(message).Draw(t, "messages") {
			if out := filter.FromBrowser([]byte(in)); !harmless.Match(out) {
				t.Fatalf("%q became %q", in, out)
			}
		}
	})
}
