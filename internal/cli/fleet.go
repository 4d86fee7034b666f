package cli

import (
	"context"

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
	Work(ctx context.Context, s *service.Service, parallel, perRepo int) error
}

type workerOptions struct {
	parallel int
	perRepo  int
}

func newWorkerCommand(env *environment, term *terminal) *cobra.Command {
	opts := workerOptions{parallel: 2, perRepo: 2}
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
		parseInto(&opts.parallel, config.ParseCount))
	flags.Func("per-repo", "allow at most `N` runs of one repository at once in the fleet (default 2)",
		parseInto(&opts.perRepo, config.ParseCount))
	return cmd
}

func runWorker(ctx context.Context, session *home.Session, fleet Fleet, term *terminal, opts workerOptions) error {
	term.detach()
	svc, err := service.New(ctx, session, service.Options{Parallel: opts.parallel, Log: term.logger()})
	if err != nil {
		return err
	}
	defer svc.Close()
	return fleet.Work(ctx, svc, opts.parallel, opts.perRepo)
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
			count, err := session.ImportLedger(ctx, optionalArg(args))
			if err != nil {
				return err
			}
			return term.print(map[string]int{"runs": count}, func() {
				term.out.labelled(good, "copied", text.Count(count, "run"))
			})
		}),
	}
}
