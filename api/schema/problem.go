package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// maxProblems is as many as a person will read. It also ends the work on a hopeless file early.
const maxProblems = 10

// Path leads from the top of a document to a value. A step is a key, or an index made by Index.
type Path []string

// Index is the step to an item of a list.
func Index(i int) string { return "[" + strconv.Itoa(i) + "]" }

// To returns a longer path.
func (p Path) To(steps ...string) Path { return slices.Concat(p, steps) }

// String spells a path as repositories[0].name.
func (p Path) String() string {
	var b strings.Builder
	for i, step := range p {
		if i > 0 && !strings.HasPrefix(step, "[") {
			b.WriteByte('.')
		}
		if quoted := quote(step); step == "" || strings.Contains(step, " ") || quoted != `"`+step+`"` {
			step = quoted
		}
		b.WriteString(step)
	}
	return b.String()
}

// Problem is something wrong at one place in a file. Line and Path are zero for the file as a whole.
type Problem struct {
	File    string
	Line    int
	Path    Path
	Message string
}

func (p Problem) Error() string {
	place := p.File
	if p.Line > 0 {
		place += ":" + strconv.Itoa(p.Line)
	}
	if len(p.Path) > 0 {
		place += ": " + p.Path.String()
	}
	return place + ": " + p.Message
}

// clip keeps a message short whatever the file holds.
func clip(text string) string {
	const longest = 80
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}

func quote(text string) string { return strconv.Quote(clip(text)) }

// Nearest returns the choice that text was probably meant to be, or "".
func Nearest(text string, choices []string) (nearest string) {
	text = fold(clip(text))
	farthest := utf8.RuneCountInString(text)/3 + 1
	least := farthest
	for _, choice := range choices {
		folded := fold(choice)
		distance := levenshtein.ComputeDistance(text, folded)
		if min(len(text), len(folded)) >= 3 && (strings.Contains(folded, text) || strings.Contains(text, folded)) {
			distance = min(distance, farthest)
		}
		if distance < least || distance == least && nearest == "" {
			nearest, least = choice, distance
		}
	}
	return nearest
}

// fold drops the differences between maxRunning, MaxRunning, max_running and max-running.
func fold(text string) string {
	return strings.ToLower(strings.NewReplacer("_", "", "-", "", " ", "").Replace(text))
}

// suggest names the nearest choice, or failing that all of them.
func suggest(text string, choices []string) string {
	if nearest := Nearest(text, choices); nearest != "" {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return "use " + oneOf(choices)
}

func oneOf(choices []string) string {
	if last := len(choices) - 1; last > 0 {
		return strings.Join(choices[:last], ", ") + " or " + choices[last]
	}
	return strings.Join(choices, "")
}
