package cli

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	v1 "the-loop/api/v1"
)

// parsedFlag is a flag that checks its value as it is read, so that a bad one is wrong usage.
type parsedFlag struct {
	kind, text string
	parse      func(string) error
}

func (f *parsedFlag) String() string { return f.text }
func (f *parsedFlag) Type() string   { return f.kind }

func (f *parsedFlag) Set(text string) error {
	f.text = text
	return f.parse(text)
}

// choiceFlag adds a flag that takes one word of a list, in any letter case. The default is what value holds.
func choiceFlag[T ~string](cmd *cobra.Command, value *T, name, shorthand, usage string, allowed ...T) {
	addChoice(cmd, name, shorthand, usage, allowed, &parsedFlag{"string", string(*value), func(text string) (err error) {
		*value, err = oneOf(text, allowed)
		return err
	}})
}

// choicesFlag adds a flag that takes words of a list, joined by commas or in several uses.
func choicesFlag[T ~string](cmd *cobra.Command, values *[]T, name, usage string, allowed ...T) {
	addChoice(cmd, name, "", usage, allowed, &parsedFlag{kind: "strings", parse: func(text string) error {
		for word := range strings.SplitSeq(text, ",") {
			value, err := oneOf(word, allowed)
			if err != nil {
				return err
			}
			*values = append(*values, value)
		}
		return nil
	}})
}

func addChoice[T ~string](cmd *cobra.Command, name, shorthand, usage string, allowed []T, flag *parsedFlag) {
	cmd.Flags().VarP(flag, name, shorthand, usage+": "+strings.Join(words(allowed), ", "))
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words(allowed), cobra.ShellCompDirectiveNoFileComp))
}

// durationFlag adds a flag that takes a duration that is not negative.
func durationFlag(cmd *cobra.Command, value *time.Duration, name string, preset time.Duration, usage string) {
	flag := &parsedFlag{kind: "duration", parse: func(text string) error { return (*v1.Duration)(value).UnmarshalText([]byte(text)) }}
	if *value = preset; preset != 0 {
		flag.text = v1.Duration(preset).String()
	}
	cmd.Flags().Var(flag, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.NoFileCompletions)
}

func oneOf[T ~string](text string, allowed []T) (T, error) {
	for _, word := range allowed {
		if strings.EqualFold(strings.TrimSpace(text), string(word)) {
			return word, nil
		}
	}
	return "", fmt.Errorf("use one of %s", strings.Join(words(allowed), ", "))
}

func words[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}
