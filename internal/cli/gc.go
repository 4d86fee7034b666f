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

func (in *invocation) gcCommand() *cobra.Command {
	var age *time.Duration
	cmd := &cobra.Command{
		Use:   "gc",
		Short: "Remove old runs' events and checkpoints, and unused workspaces",
		Long: "Summaries, costs and delivered branches are kept, and so is all of a run that is live or waiting,\n" +
			"or that an error has cut short in the last day.\n" +
			"Pawl does this by itself once a day, by the retention in your configuration: 30 days by default.",
		Example: "  pawl gc --older-than 7d",
		Args:    arguments(0, 0),
		RunE: in.action(func(ctx context.Context, session *home.Session, _ []string) error {
			done, err := gc.Collect(ctx, session.Home, age)
			if err != nil {
				return err
			}
			return in.print(done, func() {
				in.out.labelled(good, "freed", fmt.Sprintf("%s, with the details of %s. %s is kept",
					humanize.IBytes(uint64(done.Freed)), text.Count(done.Runs, "run"), humanize.IBytes(uint64(done.Kept))))
				if done.Unfinished != "" {
					in.out.labelled(caution, "note", "run this again once the disk has some room: "+done.Unfinished)
				}
				if done.Busy > 0 {
					in.out.labelled(caution, "note", fmt.Sprintf("repositories in use, whose files were left alone: %d", done.Busy))
				}
			})
		}),
	}
	cmd.Flags().Func("older-than", "remove what ended more than `DAYS` ago, like 7d; 0 for all that has ended", func(s string) error {
		age = new(time.Duration)
		return into(age, config.ParseAge)(s)
	})
	return cmd
}
