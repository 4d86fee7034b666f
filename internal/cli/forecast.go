package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// defaultTarget is the default value of --target.
const defaultTarget = 0.95

type forecastOptions struct {
	loop string
	// tasks is the length of the chain, or 0 to forecast the loop's monthly cost.
	tasks   int
	assumed stats.Assumptions
	target  *float64
}

func newForecastCommand(env *environment, term *terminal) *cobra.Command {
	var opts forecastOptions
	cmd := &cobra.Command{
		Use:   "forecast [LOOP]",
		Short: "Forecast a chain of tasks, or a loop's monthly cost",
		Long: `With --tasks, Pawl estimates the chance that all the tasks succeed, from the past
runs of this repository or of LOOP. With only LOOP, it estimates the loop's worst
and likely cost for the next calendar month.`,
		Example: `  pawl forecast --tasks 20
  pawl forecast --tasks 20 --p 0.95 --repair 0.95
  pawl forecast deps`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.loop = optionalArg(args)
			return runForecast(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.Func("tasks", "forecast a chain of `N` tasks", parseInto(&opts.tasks, config.ParseCount))
	flags.Func("p", "assume that a task passes at the first try with this `CHANCE`",
		parseOptionalInto(&opts.assumed.P, parseChance))
	flags.Func("repair", "assume that a repair works with this `CHANCE`",
		parseOptionalInto(&opts.assumed.Repair, parseChance))
	flags.Func("detection", "assume that the gates notice a wrong result with this `CHANCE`",
		parseOptionalInto(&opts.assumed.Detection, parseChance))
	flags.Func("target", "find the longest chain that succeeds with `CHANCE` (default 0.95)",
		parseOptionalInto(&opts.target, parseChance))
	return cmd
}

// parseChance parses a probability that is written as a fraction or a percentage.
func parseChance(s string) (float64, error) {
	number, isPercent := strings.CutSuffix(s, "%")
	chance, err := strconv.ParseFloat(number, 64)
	if isPercent {
		chance /= 100
	}
	if err == nil && chance >= 0 && chance <= 1 {
		return chance, nil
	}
	return 0, errors.New("write a chance from 0 to 1, like 0.95 or 95%")
}

func runForecast(ctx context.Context, session *home.Session, term *terminal, opts forecastOptions) error {
	if opts.target != nil && *opts.target == 0 {
		return errors.New("--target must be above 0")
	}
	if opts.tasks > 0 {
		return forecastChain(ctx, session, term, opts)
	}
	if opts.loop == "" || opts.target != nil || opts.assumed != (stats.Assumptions{}) {
		return errors.New("say what to forecast: --tasks N for a chain of tasks, or only a loop's name for its monthly cost")
	}
	month, err := query.ForecastMonth(ctx, session, opts.loop)
	if err != nil {
		return err
	}
	return term.print(month, func() { printMonth(term.out, month) })
}

func forecastChain(ctx context.Context, session *home.Session, term *terminal, opts forecastOptions) error {
	card, err := query.Scorecard(ctx, session, opts.loop, time.Time{})
	var detection stats.Rate
	if err == nil {
		detection, err = query.Detection(ctx, session)
	}
	var notes []string
	if err == nil && opts.assumed.P == nil {
		notes, err = preferBenchmark(ctx, session, opts.loop, &card, &detection)
	}
	// With --p and no loop, the forecast needs no history, so it works outside a repository.
	if err != nil && (opts.assumed.P == nil || opts.loop != "") {
		return err
	}
	target := defaultTarget
	if opts.target != nil {
		target = *opts.target
	}
	chain, err := stats.Forecast(card, detection, opts.assumed, opts.tasks, target)
	if err != nil {
		return err
	}
	chain.Notes = append(notes, chain.Notes...)
	return term.print(chain, func() { printChain(term.out, chain) })
}

// preferBenchmark replaces the rates of past runs with those of the last benchmark, if the runs are too few to trust
// and the benchmark has more tasks. It returns a note if it does.
func preferBenchmark(
	ctx context.Context, session *home.Session, loop string, card *stats.Scorecard, detection *stats.Rate,
) ([]string, error) {
	result, ok, err := query.BenchmarkResult(ctx, session, loop)
	if !ok || card.FirstTry.N >= min(result.Tasks, stats.EnoughRuns) {
		return nil, err
	}
	*card, *detection = result.Scorecard()
	note := "The rates are those of " + result.Name + " in the last benchmark, as its hidden tests judged them."
	return []string{note}, nil
}

func printChain(s *stream, c stats.Chain) {
	s.line(fmt.Sprintf("Each task passes at the first try %.4g%% of the time, and its repair works %.4g%% of the time.\n",
		100*c.P, 100*c.Repair))
	headers := []string{"", fmt.Sprintf("ALL %d SUCCEED", c.Tasks), fmt.Sprintf("LONGEST AT %.4g%%", 100*c.Target)}
	s.table(headers, []row{
		chainRow("unchecked", c.Unchecked, c.LongestUnchecked),
		chainRow("checked, with one repair", c.Checked, c.Longest),
	})
	s.line(fmt.Sprintf("\nExpected: %.2f interventions, and a cost that is %s.", c.Interventions, formatCost(c.Cost)))
	s.line(s.paint(faint, strings.Join(c.Notes, "\n")))
}

func chainRow(name string, chance float64, longest *int) row {
	length := "any length"
	if longest != nil {
		length = text.Count(*longest, "task")
	}
	return newRow(plain, name, fmt.Sprintf("%s %.1f%%", barChart(chance), 100*chance), length)
}

func printMonth(s *stream, m stats.Month) {
	s.line(s.paint(plain, fmt.Sprintf("%s is due %s in %s.", m.Loop, text.Count(m.Runs, "time"), m.Month)))
	s.labelled(faint, "worst", m.Worst.String())
	s.labelled(faint, "likely", formatCost(m.Likely))
	s.line(s.paint(faint, strings.Join(m.Notes, "\n")))
}
