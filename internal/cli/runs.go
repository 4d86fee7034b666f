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
	loop    string
	all     bool
	refresh bool
	limit   int
}

func newRunsCommand(env *environment, term *terminal) *cobra.Command {
	opts := runsOptions{limit: 50}
	cmd := &cobra.Command{
		Use:   "runs [LOOP]",
		Short: "List this repository's runs, newest first",
		Example: `  pawl runs
  pawl runs deps --refresh
  pawl runs --all --limit 10`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.loop = optionalArg(args)
			return runRuns(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.all, "all", false, "list the runs of every repository")
	flags.BoolVar(&opts.refresh, "refresh", false, "first ask the forge for the status of the pull requests")
	flags.Func("limit", "list at most `N` runs (default 50)", parseInto(&opts.limit, config.ParseCount))
	return cmd
}

func runRuns(ctx context.Context, session *home.Session, term *terminal, opts runsOptions) error {
	// Without --refresh the error is ignored, so that runs can be listed outside a repository.
	if err := app.RefreshProposals(ctx, session, opts.refresh); err != nil && opts.refresh {
		return err
	}
	runs, err := query.Runs(ctx, session, strings.ToLower(opts.loop), opts.all, opts.limit)
	if err != nil {
		return err
	}
	return term.print(runs, func() {
		switch {
		case len(runs) > 0:
			printRuns(term.out, runs)
		case opts.loop != "":
			term.out.line(fmt.Sprintf(
				"No loop named %q has run. `pawl list` shows the loops, and `pawl show RUN` shows a run.", opts.loop))
		default:
			term.out.line(`No runs yet. Try: pawl ask "what does this repository do?"`)
		}
	})
}

func printRuns(s *stream, runs []run.Run) {
	severalRepos := slices.ContainsFunc(runs, func(r run.Run) bool { return r.Repo != runs[0].Repo })
	rows := make([]row, len(runs))
	for i, r := range runs {
		what := string(r.Kind) + ": " + cmp.Or(r.Loop, r.Title)
		if severalRepos {
			what = path.Base(r.Repo) + ", " + what
		}
		if r.Loop == "" {
			what = text.FirstLine(what, 60) // A title may be shortened, but the user may need to type a loop's name.
		}
		rows[i] = row{
			{text: string(r.ID)},
			{text: r.Started.Local().Format(timeLayout)},
			{text: r.Ending.String(), style: outcomeStyle(r.Outcome)},
			{text: string(r.Level)},
			{text: strings.Replace(r.Spend(), "at most ", "≤", 1)},
			{text: strconv.Itoa(r.Steps)},
			{text: string(r.ProposalStatus)},
			{text: what},
		}
	}
	s.table([]string{"RUN", "STARTED", "OUTCOME", "LEVEL", "COST", "STEPS", "CHANGE", "WHAT"}, rows)
}
