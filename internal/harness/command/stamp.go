package command

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"the-loop/internal/harness"
	"the-loop/internal/tmux"
)

// stamp is what a paste leaves on the pane, in the same tmux command. It outlives the daemon, and
// tells the prompt from before the paste from the one after it.
type stamp struct {
	attempt string
	at      time.Time
	screen  string
}

func (s stamp) String() string { return fmt.Sprintf("%s/%d/%s", s.attempt, s.at.UnixNano(), s.screen) }

func parseStamp(token string) stamp {
	parts := strings.Split(token, "/")
	if len(parts) != 3 {
		return stamp{}
	}
	nanos, _ := strconv.ParseInt(parts[1], 10, 64)
	return stamp{attempt: parts[0], at: time.Unix(0, nanos), screen: parts[2]}
}

func digest(screen tmux.Screen) string {
	sum := fnv.New64a()
	_, _ = fmt.Fprint(sum, screen.CursorX, screen.CursorY, screen.History, strings.Join(screen.Lines, "\n"))
	return strconv.FormatUint(sum.Sum64(), 36)
}

func position(hookLog int64, screen string) harness.Cursor {
	return harness.Cursor(fmt.Sprintf("%d/%s", hookLog, screen))
}

func splitPosition(p harness.Cursor) (hookLog int64, screen string) {
	offset, screen, _ := strings.Cut(string(p), "/")
	hookLog, _ = strconv.ParseInt(offset, 10, 64)
	return hookLog, screen
}

// hasUnreadInput asks the terminal itself, because its echo changes the screen even for a program that never reads.
func hasUnreadInput(tty string) bool {
	fd, err := unix.Open(tty, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}} //nolint:gosec // A descriptor fits.
	_, err = unix.Poll(polled, 0)
	return err != nil || polled[0].Revents&unix.POLLIN != 0
}
