package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// selector is the value of --selector: requirements that must all hold, written as kubectl has them.
type selector struct {
	text         string
	requirements []requirement
}

// requirement holds when the label is there with one of the values, or with any if there are none.
type requirement struct {
	key     string
	values  []string
	negated bool
}

func (s *selector) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(s, "selector", "l", "choose by labels: k=v, k!=v, k, !k, k in (a,b), k notin (a,b), joined by commas")
	_ = cmd.RegisterFlagCompletionFunc("selector", cobra.NoFileCompletions)
}

func (s *selector) String() string { return s.text }
func (s *selector) Type() string   { return "string" }

func (s *selector) Set(text string) error {
	const key, value = `([^\s,=!()]+)`, `[^,=!()]*`
	form := regexp.MustCompile(`^\s*(?:(!?)\s*` + key + `|` + key + `\s*(==?|!=)(` + value + `)|` + key + `\s+(in|notin)\s*\(([^()]*)\))\s*(,|$)`)
	for rest, more := text, true; more; {
		m := form.FindStringSubmatch(rest)
		if m == nil {
			return fmt.Errorf("%q is not a requirement; write it like team=web, team!=web, team, !team or team in (web,api)", rest)
		}
		r := requirement{key: m[2] + m[3] + m[6], negated: m[1] == "!" || m[4] == "!=" || m[7] == "notin"}
		if m[2] == "" {
			for value := range strings.SplitSeq(m[5]+m[8], ",") {
				r.values = append(r.values, strings.TrimSpace(value))
			}
		}
		s.requirements = append(s.requirements, r)
		rest, more = rest[len(m[0]):], m[9] == ","
	}
	s.text = strings.TrimPrefix(s.text+","+text, ",")
	return nil
}

func (s *selector) matches(labels map[string]string) bool {
	for _, r := range s.requirements {
		value, present := labels[r.key]
		if holds := present && (r.values == nil || slices.Contains(r.values, value)); holds == r.negated {
			return false
		}
	}
	return true
}
