package cli

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/text"
)

// minute is the layout for times, which are shown in the user's own zone.
const minute = "2006-01-02 15:04"

func (in *invocation) runsCommand() *cobra.Command {
	var all, refresh bool
	limit := 50
	cmd := &cobra.Command{
		Use:               "runs [LOOP]",
		Short:             "List this repository's runs, newest first",
		Args:              arguments(0, 1),
		ValidArgsFunction: first(in.loops),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			// Runs can be listed where there is no repository to learn from.
			if err := app.RefreshProposals(ctx, session, refresh); err != nil && refresh {
				return err
			}
			runs, err := query.Runs(ctx, session, strings.ToLower(strings.Join(args, "")), all, limit)
			if err != nil {
				return err
			}
			return in.print(runs, func() {
				if len(runs) == 0 && len(args) > 0 {
					in.out.line(fmt.Sprintf("No loop named %q has run. `pawl list` shows the loops, and `pawl show RUN` one run.", args[0]))
				} else {
					printRuns(in.out, runs)
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list the runs of every repository")
	cmd.Flags().BoolVar(&refresh, "refresh", false, "first ask the forge what became of the pull requests")
	cmd.Flags().Func("limit", "list at most `N` runs (default 50)", into(&limit, config.ParseCount))
	return cmd
}

func printRuns(s *screen, runs []run.Run) {
	if len(runs) == 0 {
		s.line(`No runs yet. Try: pawl ask "what does this repository do?"`)
		return
	}
	var rows [][]string
	several := slices.ContainsFunc(runs, func(r run.Run) bool { return r.Repo != runs[0].Repo })
	for _, r := range runs {
		what := string(r.Kind) + ": " + cmp.Or(r.Loop, r.Title)
		if several {
			what = path.Base(r.Repo) + ", " + what
		}
		rows = append(rows, []string{
			string(r.ID), r.Started.Local().Format(minute), s.paint(outcomeStyle(r.Outcome), r.Ending.String()),
			string(r.Level), cost(r), strconv.Itoa(r.Steps), string(r.ProposalStatus), text.FirstLine(what, 60),
		})
	}
	s.table([]string{"RUN", "STARTED", "OUTCOME", "LEVEL", "COST", "STEPS", "CHANGE", "WHAT"}, rows)
}
