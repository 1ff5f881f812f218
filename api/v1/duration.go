package v1

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is a time.Duration that is written as text, such as 30m.
type Duration time.Duration

// Std returns d as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String leaves out trailing zero units: 30m, not 30m0s.
func (d Duration) String() string {
	text := d.Std().String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	number, inDays := strings.CutSuffix(string(text), "d")
	parsed, err := time.ParseDuration(string(text))
	if days, daysErr := strconv.ParseUint(number, 10, 16); inDays && daysErr == nil {
		parsed, err = time.Duration(days)*24*time.Hour, nil
	}
	if err != nil || parsed < 0 {
		return fmt.Errorf("%q is not a duration; write it like 90s, 30m, 2h or 14d", text)
	}
	*d = Duration(parsed)
	return nil
}
