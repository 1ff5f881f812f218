package hostprobe

import (
	"context"
	"errors"

	"the-loop/internal/ttyd"
)

// Ttyd is one look at a home's web terminal.
type Ttyd struct {
	// Instance is the ttyd that was last started, by this daemon or an earlier one. It is zero if none was.
	ttyd.Instance
	Alive bool
	// Listening is true if any process accepts connections on the socket, recorded or not.
	Listening bool
	// Err means that nothing is known, which is not the same as nothing running.
	Err error
}

// TtydSource reads what the host holds of a ttyd.
type TtydSource interface {
	Recorded() (ttyd.Instance, error)
	Listening(ctx context.Context) (bool, error)
}

// ObserveTtyd looks at a ttyd.
func ObserveTtyd(ctx context.Context, source TtydSource) Ttyd {
	instance, recordErr := source.Recorded()
	listening, dialErr := source.Listening(ctx)
	return Ttyd{Instance: instance, Alive: instance.Process.Alive(), Listening: listening, Err: errors.Join(recordErr, dialErr)}
}
