package stats_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/run"
	"pawl/internal/stats"
)

func TestRatesHaveWilsonIntervals(t *testing.T) {
	for _, c := range []struct {
		hits, n   int
		low, high float64
		text      string
	}{
		{0, 0, 0, 1, "no data"},
		{0, 10, 0, 0.2775, "0% (0 of 10; 95% interval 0–28%)"},
		{5, 10, 0.2366, 0.7634, "50% (5 of 10; 95% interval 24–76%)"},
		{20, 20, 0.8389, 1, "100% (20 of 20; 95% interval 84–100%)"},
		{949, 1000, 0.9336, 0.9610, "94% (949 of 1000; 95% interval 93–96%)"},
	} {
		r := stats.NewRate(c.hits, c.n)
		if math.Abs(r.Low-c.low) > 1e-4 || math.Abs(r.High-c.high) > 1e-4 || r.String() != c.text {
			t.Errorf("%d of %d: got %s, from %f to %f", c.hits, c.n, r, r.Low, r.High)
		}
	}
}

func TestScore(t *testing.T) {
	tally := func(runs int, ending run.Ending, profile run.Profile) run.Tally {
		profile.Checked = true
		return run.Tally{Runs: runs, Ending: ending, Profile: profile, Cost: run.Money(runs * profile.Steps)}
	}
	runs := []run.Tally{
		tally(4, run.Success, run.Profile{Steps: 5}),
		tally(2, run.Success, run.Profile{Steps: 6, Repaired: true, Retried: true}),
		tally(1, run.FailGate, run.Profile{Steps: 41, Repaired: true, Retried: true}),
		tally(1, run.Success, run.Profile{Steps: 7, UserIntervened: true}),
		tally(1, run.ErrorProvider, run.Profile{Steps: 20}),
		tally(1, run.SkipNoWork, run.Profile{}),
	}
	s := stats.Score(runs, map[run.ProposalStatus]int{
		run.ProposalMerged:    3,
		run.ProposalEdited:    1,
		run.ProposalReverted:  1,
		run.ProposalOpen:      1,
		run.ProposalWithdrawn: 1,
	})
	for name, c := range map[string]struct {
		got     stats.Rate
		hits, n int
	}{
		"free exits":    {s.FreeExits, 1, 10},
		"first try":     {s.FirstTry, 4, 8},
		"repair":        {s.Repair, 2, 3},
		"interventions": {s.Interventions, 1, 8},
		"acceptance":    {s.Acceptance, 4, 5},
		"unedited":      {s.Unedited, 3, 5},
		"1–5 steps":     {s.ByLength[0].Success, 4, 4},
		"6–10 steps":    {s.ByLength[1].Success, 2, 3},
		"11–20 steps":   {s.ByLength[2].Success, 0, 0},
		"over 40 steps": {s.ByLength[4].Success, 0, 1},
	} {
		if c.got.Hits != c.hits || c.got.N != c.n {
			t.Errorf("%s: got %s, want %d of %d", name, c.got, c.hits, c.n)
		}
	}
	if s.Cost != 100 || *s.CostPerRun != 10 || *s.CostPerTask != 10 || *s.CostPerAccepted != 25 {
		t.Errorf("the costs are %d, %d, %d and %d", s.Cost, *s.CostPerRun, *s.CostPerTask, *s.CostPerAccepted)
	}
	s = stats.Score(append(runs, tally(1, run.Success, run.Profile{Unmetered: true})), nil)
	if s.CostPerRun != nil || s.CostPerTask != nil {
		t.Error("there are average costs although one run's cost is unknown")
	}
}

func TestFlags(t *testing.T) {
	for _, c := range []struct {
		runs    int
		profile run.Profile
		status  run.ProposalStatus
		want    []string
	}{
		{1, run.Profile{Judged: true}, run.ProposalMerged, nil},
		{1, run.Profile{}, run.ProposalClosed, []string{"green-but-rejected"}},
		{1, run.Profile{Judged: true}, run.ProposalReverted, []string{"green-but-rejected", "judged-but-rejected"}},
		{1, run.Profile{Judged: true, EvalFailed: true}, run.ProposalOpen, []string{"green-but-faulted"}},
		{
			1,
			run.Profile{Judged: true, EvalFailed: true},
			run.ProposalEdited,
			[]string{"faulted-but-accepted", "green-but-faulted"},
		},
		{2, run.Profile{Steps: 1, NearSteps: true, NearContext: true}, "", nil},
		{3, run.Profile{Steps: 1, NearSteps: true, NearContext: true}, "", []string{"near-steps", "near-context"}},
	} {
		runs := []run.Tally{
			{Runs: 8, Ending: run.Success, Profile: run.Profile{Steps: 1}},
			{Runs: c.runs, Ending: run.Success, Profile: c.profile, ProposalStatus: c.status},
		}
		var got []string
		for _, flag := range stats.Score(runs, map[run.ProposalStatus]int{c.status: c.runs}).Flags {
			got = append(got, flag.Name)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestForecast(t *testing.T) {
	if _, err := stats.Forecast(stats.Scorecard{}, stats.Rate{}, stats.Assumptions{}, 20, 0.95); err == nil {
		t.Error("there is a forecast without any rate")
	}

	c, err := stats.Forecast(stats.Scorecard{}, stats.Rate{}, stats.Assumptions{P: new(0.95), Repair: new(0.95)}, 20, 0.95)
	if err != nil || c.Unchecked != 0.358486 || c.Checked != 0.95117 || c.Interventions != 0.05 ||
		*c.LongestUnchecked != 1 || *c.Longest != 20 || c.Cost != nil {
		t.Errorf("with assumed rates, got %+v, %v", c, err)
	}

	measured := stats.Scorecard{FirstTry: stats.NewRate(5, 5), CostPerTask: new(run.Dollar)}
	c, err = stats.Forecast(measured, stats.Rate{}, stats.Assumptions{}, 3, 0.95)
	if err != nil || c.Checked != 1 || c.Longest != nil || *c.Cost != 3*run.Dollar {
		t.Errorf("with measured rates, got %+v, %v", c, err)
	}
	if notes := strings.Join(c.Notes, "\n"); strings.Count(notes, "too few runs") != 2 {
		t.Errorf("the notes do not warn about both rates:\n%s", notes)
	}
}

func TestForecastCountsOnlyTheFailuresThatTheGatesNotice(t *testing.T) {
	assumed := stats.Assumptions{P: new(0.95), Repair: new(0.95)}
	c, err := stats.Forecast(stats.Scorecard{}, stats.NewRate(68, 100), assumed, 20, 0.95)
	if err != nil || c.Detection != 0.68 || c.Checked < 0.69 || c.Checked > 0.71 {
		t.Errorf("got %+v, %v; want twenty tasks to succeed 70%% of the time", c, err)
	}
}

func TestForecastPlanAssumesRatesUntilThereAreEnoughRuns(t *testing.T) {
	for runs, want := range map[int]string{19: "is 99.5%.", 20: "is 25.0%."} {
		card := stats.Scorecard{FirstTry: stats.NewRate(10, runs)}
		if got := stats.ForecastPlan(card, stats.Rate{}, 2); !strings.HasSuffix(got, want) {
			t.Errorf("with %d runs, got %q", runs, got)
		}
	}
}

func TestForecastMonthRespectsEveryCap(t *testing.T) {
	var slots []time.Time // There are two slots a day for four weeks, starting on a Monday.
	for i := range 56 {
		slots = append(slots, time.Date(2027, time.February, 1, 12*i, 0, 0, 0, time.UTC))
	}
	for _, c := range []struct {
		budget        run.Budget
		worst, likely run.Money
	}{
		{run.Budget{run.PerRun: 3}, 168, 56},
		{run.Budget{run.PerRun: 3, run.PerDay: 4}, 112, 56},
		{run.Budget{run.PerRun: 3, run.PerWeek: 10}, 40, 40},
		{run.Budget{run.PerRun: 3, run.PerWeek: 20, run.PerMonth: 70}, 70, 56},
		{run.Budget{run.PerRun: 0}, 0, 0},
	} {
		m := stats.ForecastMonth(stats.Scorecard{CostPerRun: new(run.Money(1))}, c.budget.Caps(run.ScopeLoop), slots)
		if m.Runs != 56 || m.Worst != c.worst || *m.Likely != c.likely {
			t.Errorf("%+v: got %d at worst, and likely %d", c, m.Worst, *m.Likely)
		}
	}
}
