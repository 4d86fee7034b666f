package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

type showOptions struct {
	id     run.ID
	diff   bool
	follow bool
}

func newShowCommand(env *environment, term *terminal) *cobra.Command {
	var opts showOptions
	cmd := &cobra.Command{
		Use:   "show RUN",
		Short: "Show a run step by step",
		Long:  "RUN is a run's ID, or the start of it. With --json, every event is complete.",
		Example: `  pawl show k3x7
  pawl show k3x7 --diff | git apply`,
		Args:              rangeArgs(1, 1),
		ValidArgsFunction: firstArg(completeRuns(env, query.AnyRun)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.id = run.ID(args[0])
			return runShow(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.diff, "diff", false,
		"print only the agent's change so far, as a patch for git apply, whatever the outcome")
	flags.BoolVarP(&opts.follow, "follow", "f", false, "keep showing a live run until it ends")
	return cmd
}

func runShow(ctx context.Context, session *home.Session, term *terminal, opts showOptions) error {
	n := &narrator{out: term.out, verbose: true}
	if term.json || opts.diff {
		n.out = term.err
	}
	var record runlog.Record
	var err error
	if opts.follow {
		record, err = query.Follow(ctx, session.Home, opts.id, n.narrate)
	} else {
		record, err = query.Record(ctx, session.Home, opts.id)
	}
	if err != nil {
		return err
	}

	if opts.diff {
		return printDiff(ctx, session, term, record)
	}
	return term.print(record, func() {
		if !opts.follow {
			n.replay(record)
		}
		printReport(term.out, term.out, record.Run)
		printEnding(term.out, record.Run, newAdvisor(session.Home).Next(ctx, record.Run, n.spec))
	})
}

func printDiff(ctx context.Context, session *home.Session, term *terminal, record runlog.Record) error {
	if !term.json && !term.out.isTTY {
		return query.WriteDiff(ctx, session, term.out.w, record) // A pipe gets the exact bytes, for git apply.
	}
	var patch strings.Builder
	if err := query.WriteDiff(ctx, session, &patch, record); err != nil {
		return err
	}
	return term.print(map[string]string{"diff": patch.String()}, func() {
		term.out.line(strings.TrimSuffix(text.StripControl(patch.String()), "\n"))
	})
}
