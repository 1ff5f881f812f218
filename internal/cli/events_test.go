package cli

import (
	"os"
	"regexp"
	"slices"
	"testing"
)

func TestEveryTypeOfEventCanBeAskedFor(t *testing.T) {
	source, err := os.ReadFile("../../api/v1/event.go")
	must(t, err)
	var declared []string
	for _, m := range regexp.MustCompile(`EventType = "(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, string(m[1]))
	}
	slices.Sort(declared)
	if offered := slices.Sorted(slices.Values(words(eventTypes()))); !slices.Equal(offered, declared) {
		t.Errorf("--type offers %v, but api/v1 declares %v", offered, declared)
	}
}
