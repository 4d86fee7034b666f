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

type statsOptions struct {
	loop  string
	since time.Time
	csv   bool
}

func newStatsCommand(env *environment, term *terminal) *cobra.Command {
	var opts statsOptions
	cmd := &cobra.Command{
		Use:   "stats [LOOP]",
		Short: "Show success rates and costs for this repository, or for one loop",
		Example: `  pawl stats
  pawl stats deps --since 30d --csv`,
		Args:              rangeArgs(0, 1),
		ValidArgsFunction: firstArg(completeLoops(env)),
		RunE: env.withSession(func(ctx context.Context, session *home.Session, args []string) error {
			opts.loop = optionalArg(args)
			return runStats(ctx, session, term, opts)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&opts.csv, "csv", false, "print CSV, with a row for each figure")
	flags.Func("since", "count only the runs since `WHEN`: a day like 2026-01-31, or an age like 30d or 12h",
		parseInto(&opts.since, parseSince))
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

func runStats(ctx context.Context, session *home.Session, term *terminal, opts statsOptions) error {
	if opts.csv && term.json {
		return errors.New("give --csv or --json, and not both")
	}
	_ = app.RefreshProposals(ctx, session, false) // If this fails, each change keeps its last known status.
	card, err := query.Scorecard(ctx, session, opts.loop, opts.since)
	if err != nil {
		return err
	}
	if opts.csv {
		return csv.NewWriter(term.out.w).WriteAll(statsRecords(opts.loop, card))
	}
	return term.print(card, func() {
		switch {
		case card.Runs > 0:
			printStats(term.out, card)
		case opts.since.IsZero():
			term.out.line("No runs yet. Try: " + text.Program + " run deps")
		default:
			term.out.line("No runs since then.")
		}
	})
}

type namedRate struct {
	// name identifies the rate in the CSV, so scripts depend on it. label is for the terminal.
	name, label string
	rate        stats.Rate
}

func namedRates(c stats.Scorecard) []namedRate {
	return []namedRate{
		{"free exits", "skipped at no cost", c.FreeExits},
		{"pass at first try", "passed on the first try", c.FirstTry},
		{"repair works", "the repair worked", c.Repair},
		{"a person steps in", "you stepped in", c.Interventions},
		{"accepted by people", "accepted by maintainers", c.Acceptance},
		{"accepted unedited", "accepted unedited", c.Unedited},
		{"merged", "merged, of all delivered", c.Merging.Share},
	}
}

type namedTime struct {
	name string
	// seconds is nil if the time is not known.
	seconds *int64
}

func mergeTimes(c stats.Scorecard) []namedTime {
	return []namedTime{{"median", c.Merging.MedianSeconds}, {"90th percentile", c.Merging.P90Seconds}}
}

// formatWait formats a time that may be anything from minutes to weeks.
func formatWait(seconds int64) string {
	switch d := time.Duration(seconds) * time.Second; {
	case d < time.Hour:
		return text.Count(int(d.Minutes()), "minute")
	case d < 48*time.Hour:
		return fmt.Sprintf("%.1f hours", d.Hours())
	default:
		return fmt.Sprintf("%.1f days", d.Hours()/24)
	}
}

// proofRates returns the rates of each verdict with which a change has been delivered.
func proofRates(c stats.Scorecard) (rates []namedRate) {
	for _, record := range c.ByProof {
		add := func(status string, rate stats.Rate) {
			rates = append(rates, namedRate{string(record.Verdict) + " " + status, string(record.Verdict) + ", " + status, rate})
		}
		if record.Delivered > 0 {
			add("merged", record.Merged)
			add("edited", record.Edited)
			add("reverted", record.Reverted)
		}
	}
	return rates
}

// tierRates returns the rate of each tier that has had any work.
func tierRates(c stats.Scorecard) (rates []namedRate) {
	for _, record := range c.ByTier {
		if record.Success.N > 0 {
			rates = append(rates, namedRate{string(record.Tier) + " success", string(record.Tier), record.Success})
		}
	}
	return rates
}

func rungName(record stats.RungRecord) string {
	return fmt.Sprintf("rung %d, %s", record.Rung, record.WorkerName())
}

func rungRates(c stats.Scorecard) (rates []namedRate) {
	for _, record := range c.ByRung {
		rates = append(rates, namedRate{rungName(record) + " was enough", rungName(record), record.Enough})
	}
	return rates
}

type namedCost struct {
	name string
	// cost is nil if it is not known.
	cost *run.Money
}

func namedCosts(c stats.Scorecard) []namedCost {
	total := namedCost{"cost", &c.Cost}
	if c.Unmetered > 0 {
		total.name = "cost, without " + text.Count(c.Unmetered, "unmetered run")
		if c.Cost == 0 {
			total.cost = nil
		}
	}
	costs := []namedCost{
		total,
		{"cost per run", c.CostPerRun},
		{"cost per task tried", c.CostPerTask},
		{"cost per accepted change", c.CostPerAccepted},
	}
	for _, record := range c.ByRung {
		costs = append(costs, namedCost{"per change accepted from " + rungName(record), record.CostPerAccepted})
	}
	return costs
}

// rateRow shows a rate as a bar and as text. A rate without observations has no bar.
func rateRow(name cell, r stats.Rate) row {
	if r.N == 0 {
		return row{name, {}, {text: r.String(), style: faint}}
	}
	return row{name, {text: barChart(r.Value)}, {text: r.String()}}
}

func formatCost(m *run.Money) string {
	if m == nil {
		return "not known"
	}
	return m.String()
}

func printStats(s *stream, c stats.Scorecard) {
	var rows []row
	startSection := func(title string) { rows = append(rows, nil, newRow(headingStyle, title)) }
	for _, outcome := range slices.Sorted(maps.Keys(c.Outcomes)) {
		name := cell{text: string(outcome), style: outcomeStyle(outcome)}
		rows = append(rows, rateRow(name, stats.NewRate(c.Outcomes[outcome], c.Runs)))
	}
	startSection("Rates")
	for _, r := range namedRates(c) {
		rows = append(rows, rateRow(cell{text: r.label}, r.rate))
	}
	if c.Merging.Timed > 0 {
		startSection("Time to merge")
		for _, t := range mergeTimes(c) {
			rows = append(rows, newRow(plain, t.name, formatWait(*t.seconds)))
		}
	}
	startSection("Success by steps")
	for _, length := range c.ByLength {
		rows = append(rows, rateRow(cell{text: length.Steps}, length.Success))
	}
	addSection := func(title string, rates []namedRate) {
		if rates != nil {
			startSection(title)
		}
		for _, r := range rates {
			rows = append(rows, rateRow(cell{text: r.label}, r.rate))
		}
	}
	addSection("Success by tier", tierRates(c))
	addSection("How often each rung was enough", rungRates(c))
	addSection("Changes by their proof", proofRates(c))
	startSection("Money")
	for _, m := range namedCosts(c) {
		rows = append(rows, newRow(plain, m.name, formatCost(m.cost)))
	}
	cached := fmt.Sprintf("%.0f%% of %d tokens", 100*c.CacheShare, c.PromptTokens)
	rows = append(rows, newRow(plain, "read from the cache", barChart(c.CacheShare), cached))

	s.line(s.paint(faint, text.Count(c.Runs, "run")))
	s.table(nil, rows)
	for _, flag := range c.Flags {
		s.labelled(caution, "flag", flag.Text)
	}
}

// statsRecords returns a scorecard as CSV records, starting with the header.
func statsRecords(loop string, c stats.Scorecard) [][]string {
	// A spreadsheet would read a name like 1e5 or 3-4 as a number or a date, and a name that starts with a sign as a
	// formula. The apostrophe marks the name as text.
	loop = text.FirstLine(loop, 200)
	if loop != "" && strings.ContainsAny(loop[:1], "=+-@0123456789") {
		loop = "'" + loop
	}
	records := [][]string{{"loop", "figure", "value", "hits", "n", "low", "high"}}
	number := func(x float64) string { return strconv.FormatFloat(x, 'f', 4, 64) }
	addRate := func(name string, r stats.Rate) {
		var value string
		if r.N > 0 {
			value = number(r.Value)
		}
		record := []string{loop, name, value, strconv.Itoa(r.Hits), strconv.Itoa(r.N), number(r.Low), number(r.High)}
		records = append(records, record)
	}

	for _, outcome := range slices.Sorted(maps.Keys(c.Outcomes)) {
		addRate("outcome "+string(outcome), stats.NewRate(c.Outcomes[outcome], c.Runs))
	}
	for _, r := range slices.Concat(namedRates(c), proofRates(c), tierRates(c), rungRates(c)) {
		addRate(r.name, r.rate)
	}
	for _, length := range c.ByLength {
		addRate("success at "+strings.ReplaceAll(length.Steps, "–", " to ")+" steps", length.Success)
	}
	for _, flag := range c.Flags {
		addRate("flag "+flag.Name, flag.Rate)
	}
	for _, m := range namedCosts(c) {
		var value string
		if m.cost != nil {
			value = strconv.FormatFloat(float64(*m.cost)/float64(run.Dollar), 'f', 6, 64)
		}
		records = append(records, []string{loop, m.name + " (USD)", value, "", "", "", ""})
	}
	for _, t := range mergeTimes(c) {
		var value string
		if t.seconds != nil {
			value = strconv.FormatInt(*t.seconds, 10)
		}
		name := "time to merge, " + t.name + " (seconds)"
		records = append(records, []string{loop, name, value, "", strconv.Itoa(c.Merging.Timed), "", ""})
	}
	tokens := strconv.FormatInt(c.PromptTokens, 10)
	return append(records, []string{loop, "cache share", number(c.CacheShare), "", tokens, "", ""})
}
