package schema

import (
	"encoding"
	"encoding/base64"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

func setScalar(node *yaml.Node, r *rule, into reflect.Value) error {
	text := node.Value
	switch comment := node.LineComment; {
	case node.Kind != yaml.ScalarNode:
		return fmt.Errorf(`expected one value, not %s; put quotes around text that holds ": " or starts with [, { or "- "`, describe(node))
	case isNull(node) && text != "":
		return fmt.Errorf("YAML reads %s as no value; write %[1]q for the text, or remove it", text)
	case node.Style == 0 && into.Kind() == reflect.String && len(comment) > 1 && comment[1] >= '0' && comment[1] <= '9':
		return fmt.Errorf("YAML reads %s as a comment; put quotes around the whole value, or a space after the #", quote(comment))
	case node.Tag == "!!binary":
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return errors.New("is tagged !!binary, but is not base64")
		}
		text = string(decoded)
	}
	switch {
	case into.Kind() == reflect.String || hasTextForm(into):
		return setText(text, r, into)
	case into.Kind() == reflect.Bool:
		return setBool(text, into)
	default:
		return setInt(text, r, into)
	}
}

// setText lets the Go type speak before the pattern does, since it can say more about what is wrong.
func setText(text string, r *rule, into reflect.Value) (err error) {
	target := into.Addr().Interface()
	if parser, ok := target.(encoding.TextUnmarshaler); ok {
		err = parser.UnmarshalText([]byte(text))
	} else {
		into.SetString(text)
	}
	if checker, ok := target.(interface{ Validate() error }); ok && err == nil {
		err = checker.Validate()
	}
	switch {
	case err != nil:
		return errors.New(strings.ReplaceAll(err.Error(), strconv.Quote(text), quote(text)))
	case r.MediaType == "" && strings.Contains(text, "\x00"):
		return errors.New("holds a NUL character, which no argument, path or variable can carry; remove it")
	case r.Enum != nil && !slices.Contains(r.Enum, text):
		return fmt.Errorf("%s is not valid; %s", quote(text), suggest(text, r.Enum))
	case r.Pattern != nil && !r.Pattern.matches(text):
		return fmt.Errorf("%s is not valid; %s", quote(text), r.Advice)
	}
	return nil
}

func setBool(text string, into reflect.Value) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		into.SetBool(true)
	case "false", "no", "off":
		into.SetBool(false)
	default:
		return fmt.Errorf("%s is not valid; use true or false", quote(text))
	}
	return nil
}

func setInt(text string, r *rule, into reflect.Value) error {
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, into.Type().Bits())
	switch {
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%s is too large", quote(text))
	case err != nil:
		return fmt.Errorf("%s is not a whole number; write it in digits alone, like 1000", quote(text))
	case n != 0 && strings.HasPrefix(strings.TrimLeft(text, "+-"), "0"):
		return fmt.Errorf("%s is octal to some YAML readers; write it with no leading zero, like %d", clip(text), n)
	case n < r.Minimum:
		return fmt.Errorf("%d is too small; use %d or more", n, r.Minimum)
	}
	into.SetInt(n)
	return nil
}
