// Package ttyd is the only code that runs ttyd, which carries a terminal to the browser. One ttyd
// serves every session of a home. It listens on a private socket and outlives the daemon.
package ttyd

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Version is a release of ttyd.
type Version struct{ Major, Minor, Patch int }

// Oldest is the first release that is read-only unless told otherwise.
var Oldest = Version{1, 7, 4}

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// AtLeast reports whether v is other or newer.
func (v Version) AtLeast(other Version) bool {
	return slices.Compare([]int{v.Major, v.Minor, v.Patch}, []int{other.Major, other.Minor, other.Patch}) >= 0
}

// Installed returns the version of the ttyd on PATH. The error wraps exec.ErrNotFound if there is none.
func Installed(ctx context.Context) (Version, error) {
	out, err := exec.CommandContext(ctx, "ttyd", "--version").Output()
	if err != nil {
		return Version{}, err
	}
	return parseVersion(string(out))
}

func parseVersion(text string) (Version, error) {
	m := regexp.MustCompile(`(\d{1,9})\.(\d{1,9})\.(\d{1,9})`).FindStringSubmatch(text)
	if m == nil {
		return Version{}, fmt.Errorf("ttyd gave its version as %q", strings.TrimSpace(text))
	}
	number := func(digits string) int {
		n, _ := strconv.Atoi(digits) // The pattern admits only what fits.
		return n
	}
	return Version{number(m[1]), number(m[2]), number(m[3])}, nil
}
