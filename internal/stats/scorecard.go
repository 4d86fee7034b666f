package stats

import (
	"fmt"
	"math"

	"pawl/internal/run"
	"pawl/internal/text"
)

// Scorecard is what some runs add up to. It is printed, so its JSON names never change.
type Scorecard struct {
	Runs     int                 `json:"runs"`
	Outcomes map[run.Outcome]int `json:"outcomes"`
	// FreeExits are the skipped runs that cost nothing, among all.
	FreeExits Rate `json:"free_exits"`
	// FirstTry and Interventions are among the runs that were tried: those with gates or evals, whose agent worked until the work itself decided the run.
	FirstTry Rate `json:"first_try"`
	// Repair is among the runs that had one, and says how often that was enough.
	Repair        Rate `json:"repair"`
	Interventions Rate `json:"interventions"`
	// Acceptance is among the changes that people have decided. Unedited is those that they merged as they were.
	Acceptance Rate `json:"acceptance"`
	Unedited   Rate `json:"unedited"`

	// Unmetered runs are in no cost. A cost per something is null where there is none of that, or where such runs leave it unknown.
	Unmetered       int        `json:"unmetered_runs"`
	Cost            run.Money  `json:"cost_usd"`
	CostPerRun      *run.Money `json:"cost_per_run_usd"`
	CostPerTask     *run.Money `json:"cost_per_task_usd"`
	CostPerAccepted *run.Money `json:"cost_per_accepted_usd"`
	// CacheShare is of the prompts' tokens. Those are no trials, so it has no interval.
	CacheShare   float64 `json:"cache_share"`
	PromptTokens int64   `json:"prompt_tokens"`

	ByLength []Length `json:"by_length"`
	Flags    []Flag   `json:"flags"`
}

// Length is how often runs of some number of steps succeeded with no person's help.
type Length struct {
	Steps   string `json:"steps"`
	Success Rate   `json:"success"`
}

// Flag is something to look into.
type Flag struct {
	Name string `json:"name"`
	Rate Rate   `json:"rate"`
	Text string `json:"text"`
}

var lengths = []struct {
	name string
	most int
}{{"1–5", 5}, {"6–10", 10}, {"11–20", 20}, {"21–40", 40}, {"over 40", math.MaxInt}}

type tallies []run.Tally

type test = func(run.Tally) bool

// rate counts the runs that pass a test, among those that pass another.
func (ts tallies) rate(hit, among test) Rate {
	var hits, n int
	for _, t := range ts {
		if among(t) {
			n += t.Runs
			if hit(t) {
				hits += t.Runs
			}
		}
	}
	return NewRate(hits, n)
}

// tried leaves out what says nothing of the agent: a fault of a machine, a quota, an interruption, or a question that is still open.
func tried(t run.Tally) bool {
	decided := t.Outcome == run.Done || t.Outcome == run.Failed || t.Outcome == run.Halted || t.Outcome == run.Violation || t.Ending == run.WaitTestsChanged
	return decided && t.Checked && (t.Steps > 0 || t.Unmetered)
}

func unaided(t run.Tally) bool { return t.Outcome == run.Done && !t.UserIntervened }

func per(cost run.Money, n int) *run.Money {
	if n == 0 {
		return nil
	}
	return new(cost / run.Money(n))
}

// Score adds up runs, and the fates of their changes.
func Score(counted []run.Tally, fates map[run.ProposalStatus]int) Scorecard {
	ts, s := tallies(counted), Scorecard{Outcomes: map[run.Outcome]int{}}
	var taskCost run.Money
	var cached int64
	for _, t := range ts {
		s.Runs, s.Cost, s.PromptTokens, cached = s.Runs+t.Runs, s.Cost+t.Cost, s.PromptTokens+t.Tokens.Prompt(), cached+t.Tokens.CacheRead
		s.Outcomes[t.Outcome] += t.Runs
		if t.Unmetered {
			s.Unmetered += t.Runs
		}
		if tried(t) {
			taskCost += t.Cost
		}
	}
	s.CacheShare = float64(cached) / float64(max(1, s.PromptTokens))
	s.FreeExits = ts.rate(func(t run.Tally) bool { return t.Outcome == run.Skipped && t.Steps == 0 }, func(run.Tally) bool { return true })
	s.FirstTry = ts.rate(func(t run.Tally) bool { return unaided(t) && !t.Retried }, tried)
	s.Repair = ts.rate(unaided, func(t run.Tally) bool { return tried(t) && t.Repaired })
	s.Interventions = ts.rate(func(t run.Tally) bool { return t.UserIntervened }, tried)

	accepted := fates[run.ProposalMerged] + fates[run.ProposalEdited]
	decided := accepted + fates[run.ProposalClosed] + fates[run.ProposalReverted]
	s.Acceptance, s.Unedited = NewRate(accepted, decided), NewRate(fates[run.ProposalMerged], decided)
	if s.Unmetered == 0 {
		s.CostPerRun, s.CostPerTask, s.CostPerAccepted = per(s.Cost, s.Runs), per(taskCost, s.FirstTry.N), per(s.Cost, accepted)
	}
	least := 0
	for _, l := range lengths {
		s.ByLength = append(s.ByLength, Length{l.name, ts.rate(unaided, func(t run.Tally) bool { return tried(t) && least < t.Steps && t.Steps <= l.most })})
		least = l.most
	}
	s.Flags = ts.flags(NewRate(decided-accepted, decided))
	return s
}

// flags names disagreements wherever there is one, and nearness to a limit where that is a habit.
func (ts tallies) flags(rejected Rate) []Flag {
	const habit = 0.2
	refused := func(t run.Tally) bool {
		return t.ProposalStatus == run.ProposalClosed || t.ProposalStatus == run.ProposalReverted
	}
	worked := func(t run.Tally) bool { return t.Steps > 0 }
	flags := []Flag{}
	for _, f := range []struct {
		Flag
		above float64
	}{
		{Flag{"green-but-rejected", rejected, "passed the gates, and a person closed or reverted it: the gates miss something that people see"}, 0},
		{Flag{"judged-but-rejected", ts.rate(refused, func(t run.Tally) bool {
			return t.Judged && !t.EvalFailed && (refused(t) || t.ProposalStatus.IsMerged())
		}), "passed every eval, and a person rejected it: add it as a case for `pawl calibrate`"}, 0},
		{Flag{"faulted-but-accepted", ts.rate(func(t run.Tally) bool { return t.ProposalStatus.IsMerged() }, func(t run.Tally) bool { return t.EvalFailed && (refused(t) || t.ProposalStatus.IsMerged()) }), "had a no from an eval, and a person merged it: that eval may be too strict"}, 0},
		{Flag{"green-but-faulted", ts.rate(func(t run.Tally) bool { return t.EvalFailed }, func(t run.Tally) bool { return t.Judged }), "passed the gates, and ended with a no from an eval"}, 0},
		{Flag{"near-steps", ts.rate(func(t run.Tally) bool { return t.NearSteps }, worked), "used most of a round's steps: split the task, or raise `steps`"}, habit},
		{Flag{"near-context", ts.rate(func(t run.Tally) bool { return t.NearContext }, worked), "came near the context that ends a round: split the task"}, habit},
	} {
		if f.Rate.Value > f.above {
			f.Text = fmt.Sprintf("%d of %s %s", f.Rate.Hits, text.Count(f.Rate.N, "result"), f.Text)
			flags = append(flags, f.Flag)
		}
	}
	return flags
}
