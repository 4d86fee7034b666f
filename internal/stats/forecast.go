package stats

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// enoughRuns is how many runs a rate needs before a forecast from it means much.
const enoughRuns = 20

// Chain is the forecast for tasks that must all succeed. It is printed, so its JSON names never change.
type Chain struct {
	Tasks int `json:"tasks"`
	// P is the chance that a task passes at the first try, and Repair that its one repair works.
	P      float64 `json:"p"`
	Repair float64 `json:"repair"`
	// Unchecked is the chance of the whole without the check and the repair, and Checked with them.
	Unchecked float64 `json:"unchecked"`
	Checked   float64 `json:"checked"`
	// Interventions is how many tasks are expected to need a person.
	Interventions float64 `json:"interventions"`
	// Cost is null if no run says what a task costs.
	Cost   *run.Money `json:"cost_usd"`
	Target float64    `json:"target"`
	// These are the longest chains that keep the target. They are null where there is no limit.
	LongestUnchecked *int     `json:"longest_unchecked"`
	Longest          *int     `json:"longest"`
	Notes            []string `json:"notes"`
}

// Assumptions are the user's own rates, where they are set.
type Assumptions struct{ P, Repair *float64 }

// Forecast works out a chain from the rates that are assumed, and else those of a scorecard.
func Forecast(s Scorecard, assumed Assumptions, tasks int, target float64) (Chain, error) {
	c := Chain{Tasks: tasks, Target: target, Notes: []string{"It assumes that tasks fail independently, and that the checks catch every failure."}}
	if assumed.P == nil && s.FirstTry.N == 0 {
		return c, errors.New("there are too few runs to take a rate from, as none has been tried: give one with --p, like --p 0.95 --repair 0.95")
	}
	take := func(what string, assumed *float64, measured Rate) float64 {
		switch {
		case assumed != nil:
			return *assumed
		case measured.N == 0:
			c.Notes = append(c.Notes, "There are too few runs: none has had a repair, so none is taken to work. Give a rate with --repair.")
		case measured.N < enoughRuns:
			c.Notes = append(c.Notes, fmt.Sprintf("There are too few runs to trust this: the %s is %s.", what, measured))
		default:
			c.Notes = append(c.Notes, fmt.Sprintf("The %s is %s.", what, measured))
		}
		return measured.Value
	}
	c.P, c.Repair = take("first-try rate", assumed.P, s.FirstTry), take("rate of repairs that work", assumed.Repair, s.Repair)
	each := c.P + (1-c.P)*c.Repair
	// Rounded, they read as people would write them.
	round := func(x float64) float64 { return math.Round(x*1e6) / 1e6 }
	c.Unchecked, c.Checked, c.Interventions = round(math.Pow(c.P, float64(tasks))), round(math.Pow(each, float64(tasks))), round(float64(tasks)*(1-each))
	c.LongestUnchecked, c.Longest = longest(c.P, target), longest(each, target)
	if s.CostPerTask != nil {
		c.Cost = new(times(*s.CostPerTask, tasks))
	}
	return c, nil
}

func longest(each, target float64) *int {
	if each >= 1 {
		return nil
	}
	return new(int(math.Log(target)/math.Log(each) + 1e-9))
}

// times multiplies without overflow.
func times(m run.Money, n int) run.Money {
	return run.Money(min(float64(m)*float64(n), float64(1000*run.MaxMoney)))
}

// Month is the forecast for a loop's next whole calendar month. It is printed, so its JSON names never change.
type Month struct {
	Loop  string `json:"loop"`
	Month string `json:"month"`
	Runs  int    `json:"runs"`
	// Worst holds whatever its scheduled runs do. Likely is null if no run says what one costs.
	Worst  run.Money  `json:"worst_usd"`
	Likely *run.Money `json:"likely_usd"`
	Notes  []string   `json:"notes"`
}

// ForecastMonth spends as much at each slot as every cap allows, and then as much as a run has cost so far.
func ForecastMonth(s Scorecard, caps []run.Cap, slots []time.Time) Month {
	spend := func(wanted run.Money) (total run.Money) {
		type period struct {
			run.Cap
			start time.Time
		}
		spent := map[period]run.Money{}
		for _, slot := range slots {
			at := func(c run.Cap) period {
				if c.Period == run.PerRun {
					return period{c, slot}
				}
				start, _ := c.Period.Bounds(slot)
				return period{c, start}
			}
			amount := wanted
			for _, c := range caps {
				amount = min(amount, c.Amount-spent[at(c)])
			}
			for _, c := range caps {
				spent[at(c)] += amount
			}
			total = min(total+amount, 1000*run.MaxMoney)
		}
		return total
	}
	m := Month{Runs: len(slots), Worst: spend(run.MaxMoney), Notes: []string{"Runs that you start yourself come on top, within the same caps."}}
	if s.CostPerRun != nil {
		m.Likely = new(spend(*s.CostPerRun))
	}
	if s.Runs < enoughRuns {
		m.Notes = append(m.Notes, fmt.Sprintf("There are too few runs to trust a likely cost: it has had %d.", s.Runs))
	}
	return m
}

// ForecastPlan says in words what to expect of a plan's tasks. With too few runs, it assumes rates.
func ForecastPlan(s Scorecard, tasks int) string {
	const usual = 0.95
	assumed, by := Assumptions{}, "By the "+text.Count(s.FirstTry.N, "run")+" so far"
	if s.FirstTry.N < enoughRuns {
		assumed, by = Assumptions{P: new(usual), Repair: new(usual)}, "There are too few runs to go by. If a task and its repair each work 95% of the time"
	}
	c, _ := Forecast(s, assumed, tasks, usual) // It has a rate either way.
	words := fmt.Sprintf("Forecast for %s: %s, the chance that none needs you is %.1f%%", text.Count(tasks, "task"), strings.ToLower(by[:1])+by[1:], min(99.9, 100*c.Checked))
	if c.Cost != nil {
		words += ", and the cost about " + c.Cost.String()
	}
	return words + "."
}
