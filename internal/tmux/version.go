package tmux

import (
	"context"
	"fmt"
	"regexp"
	"strings"
)

// Version is a release of tmux, less its letter.
type Version struct{ Major, Minor int }

// Oldest is the first release with everything that we use.
var Oldest = Version{3, 2}

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// AtLeast reports whether v is other or newer.
func (v Version) AtLeast(other Version) bool {
	return v.Major > other.Major || v.Major == other.Major && v.Minor >= other.Minor
}

var versionNumber = regexp.MustCompile(`(\d+)\.(\d+)`)

func parseVersion(text string) (Version, error) {
	m := versionNumber.FindStringSubmatch(text)
	if m == nil {
		return Version{}, fmt.Errorf("tmux gave its version as %q", strings.TrimSpace(text))
	}
	return Version{number(m[1]), number(m[2])}, nil
}

// serverVersion asks once for each server, which may be older than the binary after an upgrade.
func (c *Client) serverVersion(ctx context.Context) (Version, error) {
	server := c.knownServer()
	if known := c.version.Load(); known != nil && known.server == server {
		return known.Version, nil
	}
	r := c.do(ctx, always(say(`"#{version}"`), say(done)))
	if err := r.outcome("ask for the version"); err != nil {
		return Version{}, err
	}
	version, err := parseVersion(r.out)
	if err == nil {
		c.version.Store(&knownVersion{version, server})
	}
	return version, err
}

// pasteFlags keeps line feeds and, from 3.7 on, stops tmux from escaping our paste brackets.
func (v Version) pasteFlags() string {
	if v.AtLeast(Version{3, 7}) {
		return "-r -S"
	}
	return "-r"
}
