package main

import (
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/zapr"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"golang.org/x/term"

	v1 "the-loop/api/v1"
)

// newLogger writes lines for people to a terminal, and JSON to anything else.
func newLogger(out *os.File, verbose bool) logr.Logger {
	format := zap.NewProductionEncoderConfig()
	format.EncodeTime = zapcore.RFC3339NanoTimeEncoder
	encoder := zapcore.NewJSONEncoder(format)
	if term.IsTerminal(int(out.Fd())) {
		format.EncodeTime, format.EncodeLevel = zapcore.TimeEncoderOfLayout(time.TimeOnly), zapcore.CapitalLevelEncoder
		format.ConsoleSeparator = "  "
		encoder = zapcore.NewConsoleEncoder(format)
	}
	level := zapcore.InfoLevel
	if verbose {
		level = zapcore.DebugLevel
	}
	return zapr.NewLogger(zap.New(zapcore.NewCore(encoder, zapcore.Lock(out), level)))
}

// logEvent puts the trail in the log. What happens at every turn shows only with --verbose.
func (d *daemon) logEvent(e v1.Event) {
	log, message := d.log, e.Message
	switch e.Type {
	case v1.EventTurnEnded, v1.EventTokensUsed:
		log = log.V(1)
	case v1.EventQueued, v1.EventDelivered:
		message = "" // It quotes the prompt, and logs travel further than the home does.
	}
	if !log.Enabled() {
		return
	}
	fields := make([]any, 0, 12)
	for _, field := range [][2]string{
		{"session", string(e.Session)}, {"prompt", string(e.Prompt)}, {"reason", string(e.Reason)},
		{"trigger", e.Trigger}, {"actor", e.Actor}, {"detail", message},
	} {
		if field[1] != "" {
			fields = append(fields, field[0], field[1])
		}
	}
	log.Info(string(e.Type), fields...)
}
