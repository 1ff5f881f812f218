// Package awkward makes up text for the tests of YAML writers.
package awkward

import (
	"strings"

	"pgregory.net/rapid"
)

// Text is made of the pieces that YAML gives a meaning to.
func Text() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		"\n", "\n", "\r", "\t", " ", "  ", "#", " #1", ": ", "- ", "---", "...", "'", `"`, `\`, "|", ">", "!", "&", "*", "%", "<<", "~", "null", "no",
		"0123", "1.10", "1:30", "a", "\u0085", "\u2028", "\u202e", "\ufeff", "\u00a0", "\x7f", "\x1b", "\xff", "😀",
	}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 6), func(pieces []string) string { return strings.Join(pieces, "") })
}
