package console

import (
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Progress shows that something slow is under way.
type Progress struct {
	label atomic.Pointer[string]
	// Stop ends the display and clears its line. It may be called more than once.
	Stop func()
}

// Progress starts a spinner, which appears only on a terminal and only once the wait is long enough to notice.
func (s *Stream) Progress(label string) *Progress {
	p := &Progress{Stop: func() {}}
	p.Set(label)
	if !s.terminal {
		return p
	}
	stop, stopped := make(chan struct{}), make(chan struct{})
	p.Stop = sync.OnceFunc(func() { close(stop); <-stopped })
	go func() {
		defer close(stopped)
		p.spin(s, stop)
	}()
	return p
}

// Set changes what the spinner says.
func (p *Progress) Set(label string) { p.label.Store(&label) }

func (p *Progress) spin(s *Stream, stop <-chan struct{}) {
	const clearLine, frames = "\r\x1b[K", `|/-\`
	timer := time.NewTimer(300 * time.Millisecond)
	defer timer.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-stop:
			if frame > 0 {
				_, _ = io.WriteString(s, clearLine)
			}
			return
		case <-timer.C:
		}
		line := []rune(string(frames[frame%len(frames)]) + " " + Line(*p.label.Load()))
		// A line that wraps could not be drawn over.
		if width := s.width(); width > 0 && len(line) >= width {
			line = line[:width-1]
		}
		_, _ = io.WriteString(s, clearLine+string(line))
		timer.Reset(120 * time.Millisecond)
	}
}
