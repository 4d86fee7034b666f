package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/gc"
	"pawl/internal/home"
	"pawl/internal/text"
)

func newGCCommand(env *environment, term *terminal) *cobra.Command {
	var olderThan *time.Duration
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Remove old runs' events and checkpoints, and unused workspaces",
		Long: `Summaries, costs and delivered branches are kept. Nothing is removed from a run
that is live or waiting, or that ended with an error in the last day.

Pawl does this automatically once a day, using the retention in your
configuration, which is 30 days by default.`,
		Example: "  pawl gc --older-than 7d",
		Args:    rangeArgs(0, 0),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, _ []string) error {
			result, err := gc.Collect(ctx, session.Home, olderThan)
			if err != nil {
				return err
			}
			return term.print(result, func() { printGCResult(term.out, result) })
		}),
	}
	cmd.Flags().Func("older-than", "remove what ended more than `DAYS` ago, like 7d; 0 for all that has ended",
		parseOptionalInto(&olderThan, config.ParseAge))
	return cmd
}

func printGCResult(s *stream, result gc.Result) {
	s.labelled(good, "freed", fmt.Sprintf("%s, with the details of %s. %s is kept",
		humanize.IBytes(uint64(result.Freed)), text.Count(result.Runs, "run"), humanize.IBytes(uint64(result.Kept))))
	if result.Unfinished != "" {
		s.labelled(caution, "note", "run this again once the disk has some room: "+result.Unfinished)
	}
	if result.Busy > 0 {
		s.labelled(caution, "note", fmt.Sprintf("repositories in use, whose files were left alone: %d", result.Busy))
	}
}
