package service

import (
	"context"
	"log/slog"
	"sync"
)

// lifetime is the span of a service. Every run and every background goroutine ends with it.
type lifetime struct {
	ctx  context.Context //nolint:containedctx // A run that a request starts outlives that request.
	stop context.CancelCauseFunc
	log  *slog.Logger
	// background counts the goroutines that the scheduler does not count.
	background sync.WaitGroup
}

// newLifetime returns a lifetime that ends with parent, but always with [errStopping] as its cause.
// Runs that end for that cause are resumed automatically, unlike runs that the user stops.
func newLifetime(parent context.Context, logger *slog.Logger) *lifetime {
	ctx, stop := context.WithCancelCause(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() { stop(errStopping) })
	return &lifetime{ctx: ctx, stop: stop, log: logger}
}

func (l *lifetime) ended() bool { return l.ctx.Err() != nil }

// warn logs err, unless it is nil or the service is stopping, which is then the likely cause.
func (l *lifetime) warn(message string, err error) {
	if err != nil && !l.ended() {
		l.log.Warn(message, "error", err.Error())
	}
}
