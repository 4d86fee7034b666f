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

type runsOptions struct {
	filter  query.RunsFilter
	all     bool
	refresh bool
}

func newRunsCommand(env *environment, term *terminal) *cobra.Command {
	opts := runsOptions{filter: query.RunsFilter{Limit: 50}}
	cmd := &cobra.Command{
		Use:   "runs [LOOP]",
		Short: "List this repository's runs, newest first",
		Example: `  pawl runs
  pawl runs deps --refresh
  pawl runs --all --since 12h --outcome failed`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.filter.Loop = strings.ToLower(optionalArg(args))
			return runRuns(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.all, "all", false, "list the runs of every repository")
	flags.BoolVar(&opts.refresh, "refresh", false, "first ask the forge for the status of the pull requests")
	flags.Func("limit", "list at most `N` runs (default 50)", parseInto(&opts.filter.Limit, config.ParseCount))
	flags.Func("since", "list only the runs that started since `WHEN`: a day like 2026-01-31, or an age like 3d or 12h",
		parseInto(&opts.filter.Since, parseSince))
	flags.Func("outcome", "list only the runs whose outcome is `OUTCOME`, like failed or waiting",
		parseInto(&opts.filter.Outcome, parseOutcome))
	completeFlag(cmd, "outcome", completeWords(run.Outcomes))
	return cmd
}

func parseOutcome(s string) (run.Outcome, error) {
	var names []string
	for _, outcome := range run.Outcomes() {
		if strings.EqualFold(s, string(outcome)) {
			return outcome, nil
		}
		names = append(names, string(outcome))
	}
	return "", fmt.Errorf("the outcomes are %s", strings.Join(names, ", "))
}

func runRuns(ctx context.Context, session *home.Session, term *terminal, opts runsOptions) error {
	// Without --refresh the error is ignored, so that runs can be listed outside a repository.
	if err := app.RefreshProposals(ctx, session, opts.refresh); err != nil && opts.refresh {
		return err
	}
	runs, err := query.Runs(ctx, session, opts.filter, opts.all)
	if err != nil {
		return err
	}
	return term.print(runs, func() {
		switch {
		case len(runs) > 0:
			printRuns(term.out, runs)
			term.out.line(describeTotal(runs, opts.filter.Limit))
		case opts.filter.Outcome != "" || !opts.filter.Since.IsZero():
			term.out.line("No runs match.")
		case opts.filter.Loop != "":
			term.out.line(fmt.Sprintf("No loop named %q has run. %s shows the loops, and %s shows a run.",
				opts.filter.Loop, text.Command("list"), text.Command("show RUN")))
		default:
			term.out.line("No runs yet. Try: " + text.Program + ` ask "what does this repository do?"`)
		}
	})
}

func printRuns(s *stream, runs []run.Run) {
	severalRepos := slices.ContainsFunc(runs, func(r run.Run) bool { return r.Repo != runs[0].Repo })
	rows := make([]row, len(runs))
	for i, r := range runs {
		what := string(r.Kind) + ": " + r.Label()
		if severalRepos {
			what = path.Base(r.Repo) + ", " + what
		}
		if r.Loop == "" {
			what = text.FirstLine(what, 60) // A title may be shortened, but the user may need to type a loop's name.
		}
		if r.Label() != r.Loop && r.Loop != "" {
			what = text.FirstLine(what, len(what)-len(r.Title)+60)
		}
		what = strings.TrimSpace(what + " " + cmp.Or(r.URL, r.WorkURL))
		rows[i] = row{
			{text: string(r.ID)},
			{text: r.Started.Local().Format(timeLayout)},
			{text: r.Ending.String(), style: outcomeStyle(r.Outcome)},
			{text: string(r.Level)},
			{text: shortSpend(r)},
			{text: strconv.Itoa(r.Steps)},
			{text: string(r.ProposalStatus)},
			{text: what},
		}
	}
	s.table([]string{"RUN", "STARTED", "OUTCOME", "LEVEL", "COST", "STEPS", "CHANGE", "WHAT"}, rows)
}

// shortSpend formats a run's cost for a table.
func shortSpend(r run.Run) string { return strings.Replace(r.Spend(), "at most ", "≤", 1) }

// describeTotal sums up the runs in a list. A parent's row includes its children, which the total counts only once.
// It names no outcome, because scripts search the list for those.
func describeTotal(runs []run.Run, limit int) string {
	var (
		cost      run.Money
		estimated bool
		unmetered int
	)
	for _, r := range runs {
		cost += r.OwnCost()
		estimated = estimated || r.Estimated
		if r.Unmetered && !r.OnlyChildren {
			unmetered++
		}
	}
	total := "Total: " + query.DescribeSpend(cost, estimated, unmetered) + ", in " + text.Count(len(runs), "run") + "."
	if len(runs) == limit {
		total += " For older runs, raise --limit."
	}
	return total
}
