package tmux

import "testing"

func TestThePasteFlagsFollowTheServersVersion(t *testing.T) {
	for text, want := range map[string]string{"3.3a": "-r", "3.6a": "-r", "3.7": "-r -S", "next-3.10": "-r -S", "4.0": "-r -S"} {
		if version, err := parseVersion(text); err != nil || version.pasteFlags() != want {
			t.Errorf("%s gets %q, %v", text, version.pasteFlags(), err)
		}
	}
}
