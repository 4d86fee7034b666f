package stats

import (
	"errors"
	"fmt"
	"math"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// EnoughRuns is the number of runs from which a measured rate is reliable enough for a forecast.
	EnoughRuns = 20
	// maxForecast limits forecast costs, so that they cannot overflow.
	maxForecast = 1000 * run.MaxMoney
)

// Chain is the forecast for a series of tasks that must all succeed. Its JSON names are public and must not change.
type Chain struct {
	Tasks int `json:"tasks"`
	// P is the probability that a task passes on the first try.
	P float64 `json:"p"`
	// Repair is the probability that the repair of a failed task works.
	Repair float64 `json:"repair"`
	// Detection is the probability that the gates notice a wrong result.
	Detection float64 `json:"detection"`
	// Unchecked is the probability that all tasks succeed without checks and repairs.
	Unchecked float64 `json:"unchecked"`
	// Checked is the probability that all tasks succeed if each is checked and gets one repair.
	Checked float64 `json:"checked"`
	// Interventions is the expected number of tasks that need the user's help.
	Interventions float64 `json:"interventions"`
	// Cost is nil if the cost of a task is unknown.
	Cost *run.Money `json:"cost_usd"`
	// Target is the probability of success that the user wants.
	Target float64 `json:"target"`
	// LongestUnchecked is like Longest, without checks and repairs.
	LongestUnchecked *int `json:"longest_unchecked"`
	// Longest is the largest number of tasks that still meets Target. It is nil if there is no limit.
	Longest *int     `json:"longest"`
	Notes   []string `json:"notes"`
}

// Assumptions are rates that the user supplies instead of the measured ones. Any may be nil.
type Assumptions struct{ P, Repair, Detection *float64 }

// Forecast returns the forecast for a chain of tasks. It uses the scorecard, and the share of faults that the gates
// have noticed, for any rate that is not assumed.
func Forecast(s Scorecard, detection Rate, assumed Assumptions, tasks int, target float64) (Chain, error) {
	c := Chain{Tasks: tasks, Target: target, Notes: []string{"It assumes that tasks fail independently."}}
	if assumed.P == nil && s.FirstTry.N == 0 {
		return c, errors.New("there are too few runs to measure a rate, because none has been checked: " +
			"give one with --p, like --p 0.95 --repair 0.95")
	}
	choose := func(name string, assumed *float64, measured Rate) float64 {
		if assumed != nil {
			return *assumed
		}
		c.Notes = append(c.Notes, describeMeasured(name, measured))
		return measured.Value
	}
	c.P = choose("first-try rate", assumed.P, s.FirstTry)
	c.Repair = choose("rate of repairs that work", assumed.Repair, s.Repair)
	switch {
	case assumed.Detection != nil:
		c.Detection = *assumed.Detection
	case detection.N > 0:
		c.Detection = detection.Value
		c.Notes = append(c.Notes, fmt.Sprintf("The gates have noticed %s of the faults. "+
			"A wrong result that they miss gets no repair.", detection))
	default:
		c.Detection = 1
		c.Notes = append(c.Notes, "This is the best case, in which the checks catch every failure. "+
			text.Command("audit")+" measures how many they catch.")
	}
	noticed := (1 - c.P) * c.Detection
	withRepair := c.P + noticed*c.Repair
	c.Unchecked = round(math.Pow(c.P, float64(tasks)))
	c.Checked = round(math.Pow(withRepair, float64(tasks)))
	c.Interventions = round(float64(tasks) * noticed * (1 - c.Repair))
	c.LongestUnchecked = longestChain(c.P, target)
	c.Longest = longestChain(withRepair, target)
	if s.CostPerTask != nil {
		c.Cost = new(run.Money(min(float64(*s.CostPerTask)*float64(tasks), float64(maxForecast))))
	}
	return c, nil
}

// describeMeasured returns a note that says how far a measured rate can be trusted.
func describeMeasured(name string, rate Rate) string {
	switch {
	case rate.N == 0: // Forecast has ruled this out for the first-try rate.
		return "There are too few runs: none has had a repair, so repairs are assumed to fail. Give a rate with --repair."
	case rate.N < EnoughRuns:
		return fmt.Sprintf("There are too few runs to trust this: the %s is %s.", name, rate)
	default:
		return fmt.Sprintf("The %s is %s.", name, rate)
	}
}

// round keeps six decimals, which hides floating-point noise in the output.
func round(x float64) float64 { return math.Round(x*1e6) / 1e6 }

// longestChain returns how many tasks with success probability p can all succeed with at least the target
// probability. It returns nil if there is no limit.
func longestChain(p, target float64) *int {
	if p >= 1 {
		return nil
	}
	return new(int(math.Log(target)/math.Log(p) + 1e-9))
}

// ForecastPlan returns a sentence about what to expect from a plan. With too few runs, it assumes typical rates.
func ForecastPlan(s Scorecard, detection Rate, tasks int) string {
	const typical = 0.95
	var assumed Assumptions
	basis := "based on the " + text.Count(s.FirstTry.N, "run") + " so far"
	if s.FirstTry.N < EnoughRuns {
		assumed = Assumptions{P: new(typical), Repair: new(typical)}
		basis = "there are too few runs to go by. If a task and its repair each work 95% of the time"
	}
	// It cannot fail, because the rate is either measured or assumed.
	c, _ := Forecast(s, detection, assumed, tasks, typical)
	chance := "the chance that none needs you"
	if detection.N > 0 {
		basis += fmt.Sprintf(", with gates that notice %.0f%% of the faults", 100*c.Detection)
		chance = "the chance that all are right without your help"
	}
	sentence := fmt.Sprintf("Forecast for %s: %s, %s is %.1f%%",
		text.Count(tasks, "task"), basis, chance, min(99.9, 100*c.Checked))
	if c.Cost != nil {
		sentence += ", and the cost about " + c.Cost.String()
	}
	return sentence + "."
}

// Month is the forecast of a loop's spend in the next calendar month. Its JSON names are public and must not change.
type Month struct {
	Loop  string `json:"loop"`
	Month string `json:"month"`
	Runs  int    `json:"runs"`
	// Worst is the most that the caps allow the scheduled runs to spend.
	Worst run.Money `json:"worst_usd"`
	// Likely is the spend if each run costs the average so far. It is nil if that average is unknown.
	Likely *run.Money `json:"likely_usd"`
	Notes  []string   `json:"notes"`
}

// ForecastMonth returns the worst and the likely spend of a loop that runs at the given slots.
func ForecastMonth(s Scorecard, caps []run.Cap, slots []time.Time) Month {
	m := Month{
		Runs:  len(slots),
		Worst: simulateSpend(run.MaxMoney, caps, slots),
		Notes: []string{"Runs that you start yourself come on top, within the same caps."},
	}
	if s.CostPerRun != nil {
		m.Likely = new(simulateSpend(*s.CostPerRun, caps, slots))
	}
	if s.Runs < EnoughRuns {
		m.Notes = append(m.Notes, fmt.Sprintf("There are too few runs to trust a likely cost: it has had %d.", s.Runs))
	}
	return m
}

// simulateSpend returns the total spend if the run at each slot spends perRun, or as much of it as the caps allow.
func simulateSpend(perRun run.Money, caps []run.Cap, slots []time.Time) run.Money {
	// A window is one period of one cap.
	type window struct {
		limit run.Cap
		start time.Time
	}
	windowAt := func(c run.Cap, slot time.Time) window {
		if c.Period == run.PerRun {
			return window{c, slot}
		}
		start, _ := c.Period.Bounds(slot)
		return window{c, start}
	}
	var total run.Money
	spent := map[window]run.Money{}
	for _, slot := range slots {
		amount := perRun
		for _, c := range caps {
			amount = min(amount, c.Amount-spent[windowAt(c, slot)])
		}
		for _, c := range caps {
			spent[windowAt(c, slot)] += amount
		}
		total = min(total+amount, maxForecast)
	}
	return total
}
