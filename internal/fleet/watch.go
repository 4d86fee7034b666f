package fleet

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/http"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"

	"pawl/internal/home"
	"pawl/internal/notify"
	"pawl/internal/service"
	"pawl/internal/web"
)

const (
	// fetchInterval is how many intervals pass between two readings of the repositories for the dashboard.
	fetchInterval = 4
	// probeTimeout limits a question to Temporal that only reports on it.
	probeTimeout = 5 * time.Second
)

// Watch keeps the dashboard of a service current until the service stops. It starts no run.
func (f *Fleet) Watch(s *service.Service) {
	ctx := s.Context()
	gauge := func(name, help string, count func(context.Context) (int, error)) {
		s.Metrics.Gauge(name, help, func() float64 {
			n, err := count(ctx)
			if err != nil {
				return math.NaN()
			}
			return float64(n)
		})
	}
	gauge("pawl_queued", "Slots, runs and duties that wait for a worker.", f.queued)
	gauge("pawl_workers", "Workers that reach Temporal and the ledger.", func(ctx context.Context) (int, error) {
		workers, err := Workers(ctx, s.Runner.Ledger)
		return len(slices.DeleteFunc(workers, func(w Worker) bool { return time.Now().After(w.Until) })), err
	})
	for ok := true; ok; ok = sleep(ctx, fetchInterval*f.interval()) {
		f.reportTroubles(ctx, s)
		fetchAll(s)
		s.Warn("dead runs could not be ended", s.Runner.Reap(ctx))
	}
}

// reportTroubles notifies the user of what is wrong with the workers, once. Every process that stays up calls it,
// because any of them may be the last.
func (f *Fleet) reportTroubles(ctx context.Context, s *service.Service) {
	troubles, err := f.Troubles(ctx, s.Runner.Ledger)
	s.Warn("the workers could not be listed", err)
	for _, t := range troubles {
		if !t.Since.IsZero() { // Otherwise the fleet is still being set up.
			s.Notify(notify.BrokenFleet(t.Title, t.Text, t.Since))
		}
	}
	s.Housekeep()
}

// queued returns Temporal's estimate of the length of the queue.
func (f *Fleet) queued(ctx context.Context) (n int, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c, err := f.connect(ctx, slog.New(slog.DiscardHandler))
	if err != nil {
		return 0, err
	}
	for _, kind := range []enums.TaskQueueType{enums.TASK_QUEUE_TYPE_WORKFLOW, enums.TASK_QUEUE_TYPE_ACTIVITY} {
		described, err := c.WorkflowService().DescribeTaskQueue(ctx, &workflowservice.DescribeTaskQueueRequest{
			Namespace:     f.namespace,
			TaskQueue:     &taskqueue.TaskQueue{Name: taskQueue()},
			TaskQueueType: kind,
			ReportStats:   true,
		})
		if err != nil {
			const format = "asking Temporal about the namespace %q, which TEMPORAL_NAMESPACE sets: %w"
			return 0, home.MachineError{Err: fmt.Errorf(format, f.namespace, err)}
		}
		n += int(described.GetStats().GetApproximateBacklogCount())
	}
	return n, nil
}

// Probe tests the connection to Temporal, and describes the queue.
func (f *Fleet) Probe(ctx context.Context) (string, error) {
	n, err := f.queued(ctx)
	return fmt.Sprintf("the queue %s in the namespace %s, with %d waiting", taskQueue(), f.namespace, n), err
}

// serveMetrics serves a worker's metrics and health. It asks for no token, because the dashboard's token can spend
// money, and must not cross a network in the clear.
func serveMetrics(ctx context.Context, s *service.Service, address string) (*http.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("give --listen a free address: %w", err)
	}
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", s.Metrics.Handler())
	mux.Handle("GET /healthz", web.Health(s.CheckHealth))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: probeTimeout}
	go func() { _ = server.Serve(listener) }() // It returns when the server is closed.
	return server, nil
}
