package cli

import (
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

func (in *invocation) statsCommand() *cobra.Command {
	var (
		asCSV bool
		since time.Time
	)
	cmd := &cobra.Command{
		Use:               "stats [LOOP]",
		Short:             "Show the scorecard of this repository's runs, or of one loop's",
		Example:           "  pawl stats\n  pawl stats deps --since 30d --csv",
		Args:              arguments(0, 1),
		ValidArgsFunction: first(in.loops),
		RunE: in.action(func(ctx context.Context, session *home.Session, args []string) error {
			if asCSV && in.json {
				return errors.New("give --csv or --json, and not both")
			}
			_ = app.RefreshProposals(ctx, session, false) // If git cannot tell, changes stay as they were last seen.
			loop := strings.Join(args, "")
			card, err := query.Scorecard(ctx, session, loop, since)
			switch {
			case err != nil:
				return err
			case asCSV:
				return csv.NewWriter(in.out.w).WriteAll(statsRecords(loop, card))
			case card.Runs == 0 && !since.IsZero():
				return in.print(card, func() { in.out.line("No runs since then.") })
			default:
				return in.print(card, func() { printStats(in.out, card) })
			}
		}),
	}
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print a row for each figure")
	cmd.Flags().Func("since", "count the runs from `WHEN` on: a day like 2026-01-31, or an age like 30d or 12h", into(&since, parseSince))
	return cmd
}

func parseSince(s string) (time.Time, error) {
	if day, err := time.ParseInLocation(time.DateOnly, s, time.Local); err == nil {
		return day, nil
	}
	age, err := config.ParseAge(s)
	if err != nil {
		age, err = time.ParseDuration(s)
	}
	if err != nil || age < 0 {
		return time.Time{}, errors.New("write a day like 2026-01-31, or an age like 30d or 12h")
	}
	return time.Now().Add(-age), nil
}

type namedRate struct {
	name string
	stats.Rate
}

func rates(c stats.Scorecard) []namedRate {
	return []namedRate{
		{"free exits", c.FreeExits},
		{"pass at first try", c.FirstTry},
		{"repair works", c.Repair},
		{"a person steps in", c.Interventions},
		{"accepted by people", c.Acceptance},
		{"accepted unedited", c.Unedited},
	}
}

type namedCost struct {
	name string
	cost *run.Money
}

func costs(c stats.Scorecard) []namedCost {
	all := namedCost{"cost", &c.Cost}
	if c.Unmetered > 0 {
		all.name = "cost, without " + text.Count(c.Unmetered, "unmetered run")
	}
	if c.Unmetered > 0 && c.Cost == 0 {
		all.cost = nil
	}
	return []namedCost{all, {"cost per run", c.CostPerRun}, {"cost per task tried", c.CostPerTask}, {"cost per accepted change", c.CostPerAccepted}}
}

func rateRow(s *screen, name string, r stats.Rate) []string {
	if r.N == 0 {
		return []string{name, "", s.paint(faint, r.String())}
	}
	return []string{name, chart(r.Value), r.String()}
}

func money(m *run.Money) string {
	if m == nil {
		return "not known"
	}
	return m.String()
}

func printStats(s *screen, c stats.Scorecard) {
	if c.Runs == 0 {
		s.line("No runs yet. Try: pawl run deps")
		return
	}
	var rows [][]string
	section := func(title string) { rows = append(rows, nil, []string{s.paint(headingStyle, title)}) }
	for _, outcome := range slices.Sorted(maps.Keys(c.Outcomes)) {
		rows = append(rows, rateRow(s, s.paint(outcomeStyle(outcome), string(outcome)), stats.NewRate(c.Outcomes[outcome], c.Runs)))
	}
	section("Rates")
	for _, r := range rates(c) {
		rows = append(rows, rateRow(s, r.name, r.Rate))
	}
	section("Success by steps")
	for _, l := range c.ByLength {
		rows = append(rows, rateRow(s, l.Steps, l.Success))
	}
	section("Money")
	for _, m := range costs(c) {
		rows = append(rows, []string{m.name, money(m.cost)})
	}
	rows = append(rows, []string{"read from the cache", chart(c.CacheShare), fmt.Sprintf("%.0f%% of %d tokens", 100*c.CacheShare, c.PromptTokens)})
	s.table([]string{text.Count(c.Runs, "run"), "", ""}, rows)
	for _, flag := range c.Flags {
		s.labelled(caution, "flag", flag.Text)
	}
}

func statsRecords(loop string, c stats.Scorecard) [][]string {
	// A spreadsheet would take a name like 1e5 or 3-4 for a number or a date, and run one that starts with a sign.
	if loop = text.FirstLine(loop, 200); loop != "" && strings.ContainsAny(loop[:1], "=+-@0123456789") {
		loop = "'" + loop
	}
	records := [][]string{{"loop", "figure", "value", "hits", "n", "low", "high"}}
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }
	rate := func(name string, r stats.Rate) {
		value := ""
		if r.N > 0 {
			value = number(r.Value)
		}
		records = append(records, []string{loop, name, value, strconv.Itoa(r.Hits), strconv.Itoa(r.N), number(r.Low), number(r.High)})
	}
	for _, outcome := range slices.Sorted(maps.Keys(c.Outcomes)) {
		rate("outcome "+string(outcome), stats.NewRate(c.Outcomes[outcome], c.Runs))
	}
	for _, r := range rates(c) {
		rate(r.name, r.Rate)
	}
	for _, l := range c.ByLength {
		rate("success at "+strings.ReplaceAll(l.Steps, "–", " to ")+" steps", l.Success)
	}
	for _, f := range c.Flags {
		rate("flag "+f.Name, f.Rate)
	}
	for _, m := range costs(c) {
		value := ""
		if m.cost != nil {
			value = strconv.FormatFloat(float64(*m.cost)/float64(run.Dollar), 'f', 6, 64)
		}
		records = append(records, []string{loop, m.name + " (USD)", value, "", "", "", ""})
	}
	return append(records, []string{loop, "cache share", number(c.CacheShare), "", strconv.FormatInt(c.PromptTokens, 10), "", ""})
}
