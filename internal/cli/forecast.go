package cli

import (
	"cmp"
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

func (in *invocation) forecastCommand() *cobra.Command {
	var (
		tasks   int
		assumed stats.Assumptions
		target  *float64
	)
	cmd := &cobra.Command{
		Use:   "forecast [LOOP]",
		Short: "Forecast a chain of tasks, or a loop's monthly cost",
		Long: "With --tasks, it gives the chance that they all succeed, by the rates of this repository's runs or of a loop's.\n" +
			"With a loop alone, it gives the worst and the likely cost of its next calendar month.",
		Example:           "  pawl forecast --tasks 20\n  pawl forecast --tasks 20 --p 0.95 --repair 0.95\n  pawl forecast deps",
		Args:              arguments(0, 1),
		ValidArgsFunction: first(in.loops),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			loop := strings.Join(args, "")
			switch {
			case target != nil && *target == 0:
				return errors.New("--target must be above 0")
			case tasks == 0 && (loop == "" || target != nil || assumed != stats.Assumptions{}):
				return errors.New("say what to forecast: a chain with --tasks N, or a loop's month with its name alone")
			case tasks == 0:
				month, err := query.ForecastMonth(ctx, session, loop)
				if err != nil {
					return err
				}
				return in.print(month, func() { printMonth(in.out, month) })
			}
			// With a rate of its own, it needs no repository.
			card, err := query.Scorecard(ctx, session, loop, time.Time{})
			if err != nil && (assumed.P == nil || loop != "") {
				return err
			}
			chain, err := stats.Forecast(card, assumed, tasks, *cmp.Or(target, new(0.95)))
			if err != nil {
				return err
			}
			return in.print(chain, func() { printChain(in.out, chain) })
		}),
	}
	cmd.Flags().Func("tasks", "forecast a chain of `N` tasks", into(&tasks, config.ParseCount))
	cmd.Flags().Func("p", "take `CHANCE` for a task passing at the first try", into(&assumed.P, parseChance))
	cmd.Flags().Func("repair", "take `CHANCE` for a repair working", into(&assumed.Repair, parseChance))
	cmd.Flags().Func("target", "find the longest chain that succeeds with `CHANCE` (default 0.95)", into(&target, parseChance))
	return cmd
}

func parseChance(s string) (*float64, error) {
	number, percent := strings.CutSuffix(s, "%")
	chance, err := strconv.ParseFloat(number, 64)
	if percent {
		chance /= 100
	}
	if err == nil && chance >= 0 && chance <= 1 {
		return &chance, nil
	}
	return nil, errors.New("write a chance from 0 to 1, like 0.95 or 95%")
}

func printChain(s *screen, c stats.Chain) {
	row := func(name string, chance float64, longest *int) []string {
		most := "any length"
		if longest != nil {
			most = text.Count(*longest, "task")
		}
		return []string{name, chart(chance) + fmt.Sprintf(" %.1f%%", 100*chance), most}
	}
	s.line(fmt.Sprintf("Each task passes at the first try %.4g%% of the time, and its repair works %.4g%% of the time.\n", 100*c.P, 100*c.Repair))
	s.table([]string{"", "ALL " + strconv.Itoa(c.Tasks) + " SUCCEED", fmt.Sprintf("LONGEST AT %.4g%%", 100*c.Target)},
		[][]string{row("unchecked", c.Unchecked, c.LongestUnchecked), row("checked, with one repair", c.Checked, c.Longest)})
	s.line(fmt.Sprintf("\nExpected: %.2f interventions, and a cost that is %s.", c.Interventions, money(c.Cost)))
	s.line(s.paint(faint, strings.Join(c.Notes, "\n")))
}

func printMonth(s *screen, m stats.Month) {
	s.line(s.paint(plain, fmt.Sprintf("%s is due %s in %s.", m.Loop, text.Count(m.Runs, "time"), m.Month)))
	s.labelled(faint, "worst", m.Worst.String())
	s.labelled(faint, "likely", money(m.Likely))
	s.line(s.paint(faint, strings.Join(m.Notes, "\n")))
}
