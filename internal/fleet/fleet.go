// Package fleet runs loops on many machines.
// Temporal does the scheduling, queueing and retrying. Everything else is in the ledger, on PostgreSQL, including what
// is due later.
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

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/lock"
)

// Fleet implements [cli.Fleet]. It connects to Temporal when it first needs to. The zero value is ready to use, and the
// caller must close it.
type Fleet struct {
	// Interval is how often a worker announces itself, and looks for duties. The default is 15 seconds.
	Interval time.Duration

	mu        sync.Mutex
	client    client.Client
	namespace string
	locks     *postgres.Locks
}

func (f *Fleet) interval() time.Duration { return cmp.Or(f.Interval, 15*time.Second) }

// taskQueue returns the name of Temporal's task queue.
// The name also starts the ID of each schedule, so that several fleets can share a namespace.
func taskQueue() string { return cmp.Or(os.Getenv("TEMPORAL_TASK_QUEUE"), "pawl") }

// Open implements [home.Fleet].
func (f *Fleet) Open(ctx context.Context, database string) (*ledger.Ledger, lock.Locker, error) {
	l, locks, err := postgres.Open(ctx, database, time.Now)
	f.locks = locks
	return l, locks, err
}

// connect returns the Temporal client. It is configured by Temporal's standard variables and configuration file, which
// also cover TLS and API keys.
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
	f.namespace = cmp.Or(options.Namespace, client.DefaultNamespace)
	options.Logger = log.NewStructuredLogger(logger)
	if f.client, err = client.DialContext(ctx, options); err != nil {
		err = fmt.Errorf("there is no answer from Temporal at %s, which TEMPORAL_ADDRESS sets: %w",
			cmp.Or(options.HostPort, client.DefaultHostPort), err)
		return nil, home.MachineError{Err: err}
	}
	return f.client, nil
}

// wake makes a worker look at an item.
func (f *Fleet) wake(ctx context.Context, item Item) error {
	c, err := f.connect(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return err
	}
	options := client.StartWorkflowOptions{TaskQueue: taskQueue()}
	_, err = c.SignalWithStartWorkflow(ctx, runWorkflowID(item), wakeSignal, nil, options, runWorkflowName, item)
	return err
}

// Close closes the fleet's connections.
func (f *Fleet) Close() {
	if f.client != nil {
		f.client.Close()
	}
	if f.locks != nil {
		f.locks.Close()
	}
}
