package manifest_test

import (
	"errors"
	"testing"

	"the-loop/internal/manifest"
)

func TestMergeKeepsBothChangesOrRefuses(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ base, mine, theirs, want string }{
		"other lines":         {base + "  prompt: a\n", "# mine\n" + base + "  prompt: a\n", base + "  prompt: b\n", "# mine\n" + base + "  prompt: b\n"},
		"the same change":     {base, base + "  prompt: b\n", base + "  prompt: b\n", base + "  prompt: b\n"},
		"a close on one line": {header + "spec: {workdir: /w}", header + "spec: {workdir: /x}", header + "spec: {state: Closed, workdir: /w}", header + "spec: {state: Closed, workdir: /x}"},
		"the same line":       {base + "  prompt: a\n", base + "  prompt: b\n", base + "  prompt: c\n", ""},
		"two states":          {base + "  state: Running\n", base + "  state: Suspended\n", base + "  state: Closed\n", ""},
	} {
		got, err := manifest.Merge([]byte(c.base), []byte(c.mine), []byte(c.theirs))
		if string(got) != c.want || errors.Is(err, manifest.ErrConflict) != (c.want == "") {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
