// Package fleet runs loops on many machines. Temporal schedules, queues, retries and waits; the ledger on PostgreSQL has all else.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"
	"go.temporal.io/sdk/log"

	"pawl/internal/app"
	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/lock"
)

// Fleet connects to Temporal when it first needs to. The zero value is ready, and the caller must close it.
type Fleet struct {
	mu     sync.Mutex
	client client.Client
	locks  *postgres.Locks
}

// queue names the task queue. It also starts the id of each schedule, so that fleets can share a namespace.
func queue() string { return cmp.Or(os.Getenv("TEMPORAL_TASK_QUEUE"), "pawl") }

// Open implements [app.Fleet].
func (f *Fleet) Open(ctx context.Context, database string) (l *ledger.Ledger, _ lock.Locker, err error) {
	l, f.locks, err = postgres.Open(ctx, database, time.Now)
	return l, f.locks, err
}

// connect returns the client. It goes by Temporal's own variables and configuration file, which also have TLS and API keys.
func (f *Fleet) connect(ctx context.Context, logger *slog.Logger) (client.Client, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.client != nil {
		return f.client, nil
	}
	options, err := envconfig.LoadDefaultClientOptions()
	if err != nil {
		return nil, fmt.Errorf("reading Temporal's settings: %w", err)
	}
	options.Logger = log.NewStructuredLogger(logger)
	if f.client, err = client.DialContext(ctx, options); err != nil {
		return nil, app.MachineError{Err: fmt.Errorf("there is no answer from Temporal at %s, which TEMPORAL_ADDRESS sets: %w", cmp.Or(options.HostPort, client.DefaultHostPort), err)}
	}
	return f.client, nil
}

// Wake implements [app.Fleet].
func (f *Fleet) Wake(ctx context.Context, t app.Ticket) error {
	c, err := f.connect(ctx, slog.New(slog.DiscardHandler))
	if err == nil {
		_, err = c.SignalWithStartWorkflow(ctx, workflowOf(t), wakeSignal, nil, client.StartWorkflowOptions{TaskQueue: queue()}, runWorkflow, t)
	}
	return err
}

// Close ends its connections.
func (f *Fleet) Close() {
	if f.client != nil {
		f.client.Close()
	}
	if f.locks != nil {
		f.locks.Close()
	}
}
