package cli

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestFollowingPrintsEachLineOnceAndNeverASpinner(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const history = 2000
		var screen settling
		var all, got strings.Builder
		lines := 0
		for frame, added := range append(rapid.SliceOfN(rapid.IntRange(0, 600), 1, 12).Draw(t, "added"), 0) {
			for range added {
				lines++
				fmt.Fprintf(&all, "line %d\n", lines)
			}
			got.WriteString(screen.next(lastLines(all.String(), history) + fmt.Sprintf("working %d\n", frame)))
		}
		if got.String() != all.String() {
			t.Fatalf("printed %d lines of %d", strings.Count(got.String(), "\n"), lines)
		}
	})
}

func TestFollowingPrintsARepeatedLineEachTime(t *testing.T) {
	screen := settledAt("ok\n>\n")
	if got := screen.next("ok\nok\n>\n") + screen.next("ok\nok\n>\n"); got != "ok\n" {
		t.Errorf("got %q", got)
	}
}
