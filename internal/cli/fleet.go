package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/queue"
	"pawl/internal/service"
	"pawl/internal/text"
)

// Fleet is what pawl-fleet adds to pawl: a shared ledger, a queue of runs, and schedules.
type Fleet interface {
	home.Database
	queue.Queue
	// Sync makes the fleet's schedules match the loops of the repositories at urls.
	Sync(ctx context.Context, s *service.Service, urls []string) ([]queue.SyncResult, error)
	// Work carries out queued runs until ctx ends.
	Work(ctx context.Context, s *service.Service, options queue.WorkerOptions) error
	// Watch keeps the dashboard of a service current, until the service stops.
	Watch(s *service.Service)
	// Probe tests the connection to the queue, and describes it.
	Probe(ctx context.Context) (string, error)
	// Import copies an SQLite ledger into the fleet's ledger.
	Import(ctx context.Context, s *home.Session, file string) (queue.Imported, error)
	// Clone returns the directory of a current clone of one of the fleet's repositories.
	Clone(ctx context.Context, h *home.Home, name string) (string, error)
}

func newWorkerCommand(env *environment, term *terminal) *cobra.Command {
	opts := queue.WorkerOptions{Parallel: 2, PerRepo: 2}
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Carry out the fleet's runs from Temporal, until stopped",
		Example: "  pawl-fleet worker --parallel 4",
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			return runWorker(ctx, session, env.fleet, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.Func("parallel", "allow at most `N` runs at once on this worker (default 2)",
		parseInto(&opts.Parallel, config.ParseCount))
	flags.Func("per-repo", "allow at most `N` runs of one repository at once in the fleet (default 2)",
		parseInto(&opts.PerRepo, config.ParseCount))
	flags.StringVar(&opts.Listen, "listen", "", "serve /metrics and /healthz on `ADDR`, without a token")
	return cmd
}

func runWorker(
	ctx context.Context, session *home.Session, fleet Fleet, term *terminal, opts queue.WorkerOptions,
) error {
	term.detach()
	svc, err := service.New(ctx, session, service.Options{Parallel: opts.Parallel, Log: term.logger()})
	if err != nil {
		return err
	}
	defer svc.Close()
	return fleet.Work(ctx, svc, opts)
}

func newImportCommand(env *environment, term *terminal) *cobra.Command {
	return &cobra.Command{
		Use:               "import [FILE]",
		Short:             "Copy an SQLite ledger into the fleet's ledger",
		Long:              "FILE defaults to this machine's ledger. The fleet's ledger must be empty.",
		Example:           "  pawl-fleet import",
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeFiles),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			imported, err := env.fleet.Import(ctx, session, optionalArg(args))
			if err != nil {
				return err
			}
			return term.print(imported, func() {
				term.out.labelled(good, "copied", text.Count(imported.Runs, "run"))
				for _, left := range imported.Left {
					const format = "no worker can continue run %s: %s\nTo let its loop start afresh: pawl-fleet stop %[1]s"
					term.out.labelled(caution, "left", fmt.Sprintf(format, left.Run, left.Why))
				}
			})
		}),
	}
}
