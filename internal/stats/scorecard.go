package stats

import (
	"fmt"
	"math"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
)

// Scorecard summarizes a set of runs. Its JSON names are public and must not change.
//
// Several rates count only the checked runs. A run is checked if it had gates or evals, and if its outcome was decided
// by the agent's work rather than by an error, a quota, an interruption or an open question.
type Scorecard struct {
	Runs     int                 `json:"runs"`
	Outcomes map[run.Outcome]int `json:"outcomes"`
	// FreeExits is the share of all runs that were skipped at no cost.
	FreeExits Rate `json:"free_exits"`
	// FirstTry is the share of checked runs that succeeded without a retry and without the user's help.
	FirstTry Rate `json:"first_try"`
	// Repair is the share of checked runs with a repair that then succeeded without the user's help.
	Repair Rate `json:"repair"`
	// Interventions is the share of checked runs in which the user stepped in.
	Interventions Rate `json:"interventions"`
	// Acceptance is the share of merged or rejected changes that were merged.
	Acceptance Rate `json:"acceptance"`
	// Unedited is the share of merged or rejected changes that were merged without edits.
	Unedited Rate `json:"unedited"`
	// Merging is left to the caller of [Score], who gets it from [ScoreMerging].
	Merging Merging `json:"merging"`

	// Unmetered counts the runs whose cost is unknown. If there are any, all average costs are nil.
	Unmetered int       `json:"unmetered_runs"`
	Cost      run.Money `json:"cost_usd"`
	// CostPerRun is nil if there are no runs.
	CostPerRun *run.Money `json:"cost_per_run_usd"`
	// CostPerTask is the average cost of a checked run, or nil if there are none.
	CostPerTask *run.Money `json:"cost_per_task_usd"`
	// CostPerAccepted is Cost divided by the number of merged changes, or nil if there are none.
	CostPerAccepted *run.Money `json:"cost_per_accepted_usd"`
	// CacheShare is the share of prompt tokens that were read from the cache. It has no confidence interval, because
	// tokens are not independent trials.
	CacheShare   float64 `json:"cache_share"`
	PromptTokens int64   `json:"prompt_tokens"`

	ByLength []Length      `json:"by_length"`
	ByProof  []ProofRecord `json:"by_proof"`
	// ByTier has a record for each of task, feature and epic.
	ByTier []TierRecord `json:"by_tier"`
	// ByRung is left to the caller of [Score], who gets it from [ScoreRungs].
	ByRung []RungRecord `json:"by_rung"`
	Flags  []Flag       `json:"flags"`
}

// Length is how often checked runs within a range of steps succeeded without the user's help.
type Length struct {
	Steps   string `json:"steps"`
	Success Rate   `json:"success"`
}

// ProofRecord is what maintainers have done with the changes that had one verdict. Each rate is a share of the changes
// that were merged or rejected.
type ProofRecord struct {
	Verdict run.ProofVerdict `json:"verdict"`
	// Delivered also counts the changes that are still open.
	Delivered int `json:"delivered"`
	// Merged includes the changes that were edited first, and those that were reverted later.
	Merged   Rate `json:"merged"`
	Edited   Rate `json:"edited"`
	Reverted Rate `json:"reverted"`
}

func proofRecord(runs tallies, verdict run.ProofVerdict) ProofRecord {
	has := func(statuses ...run.ProposalStatus) func(run.Tally) bool {
		return func(t run.Tally) bool { return slices.Contains(statuses, t.ProposalStatus) }
	}
	wasMerged := has(run.ProposalMerged, run.ProposalEdited, run.ProposalReverted)
	delivered := runs.where(func(t run.Tally) bool { return t.Proof == verdict && t.ProposalStatus != "" })
	decided := delivered.where(func(t run.Tally) bool { return wasMerged(t) || t.ProposalStatus == run.ProposalClosed })
	return ProofRecord{
		Verdict:   verdict,
		Delivered: delivered.rate(wasMerged).N,
		Merged:    decided.rate(wasMerged),
		Edited:    decided.rate(has(run.ProposalEdited)),
		Reverted:  decided.rate(has(run.ProposalReverted)),
	}
}

// Flag is a warning about a trend that the user should look into.
type Flag struct {
	Name string `json:"name"`
	Rate Rate   `json:"rate"`
	Text string `json:"text"`
}

var stepRanges = []struct {
	name     string
	from, to int
}{{"1–5", 1, 5}, {"6–10", 6, 10}, {"11–20", 11, 20}, {"21–40", 21, 40}, {"over 40", 41, math.MaxInt}}

// Score summarizes runs. proposals counts the changes that they delivered, by status.
func Score(runs []run.Tally, proposals map[run.ProposalStatus]int) Scorecard {
	s := Scorecard{Outcomes: map[run.Outcome]int{}}
	var checkedCost run.Money
	var cachedTokens int64
	for _, t := range runs {
		s.Runs += t.Runs
		s.Outcomes[t.Outcome] += t.Runs
		s.Cost += t.Cost
		s.PromptTokens += t.Tokens.Prompt()
		cachedTokens += t.Tokens.CacheRead
		if t.Unmetered {
			s.Unmetered += t.Runs
		}
		if isChecked(t) {
			checkedCost += t.Cost
		}
	}
	s.CacheShare = float64(cachedTokens) / float64(max(1, s.PromptTokens))

	checked := tallies(runs).where(isChecked)
	s.FreeExits = tallies(runs).rate(func(t run.Tally) bool { return t.Outcome == run.Skipped && t.Steps == 0 })
	s.FirstTry = checked.rate(func(t run.Tally) bool { return firstAttemptSucceeded(t) && !t.Retried })
	s.Repair = checked.where(func(t run.Tally) bool { return t.Repaired }).rate(firstAttemptSucceeded)
	s.ByTier, s.ByRung = scoreTiers(runs), []RungRecord{}
	s.Interventions = checked.rate(func(t run.Tally) bool { return t.UserIntervened })
	for _, steps := range stepRanges {
		inRange := checked.where(func(t run.Tally) bool { return steps.from <= t.Steps && t.Steps <= steps.to })
		s.ByLength = append(s.ByLength, Length{Steps: steps.name, Success: inRange.rate(succeededUnaided)})
	}
	for _, verdict := range run.ProofVerdicts() {
		s.ByProof = append(s.ByProof, proofRecord(runs, verdict))
	}

	accepted := proposals[run.ProposalMerged] + proposals[run.ProposalEdited]
	rejected := proposals[run.ProposalClosed] + proposals[run.ProposalReverted]
	decided := accepted + rejected
	s.Acceptance = NewRate(accepted, decided)
	s.Unedited = NewRate(proposals[run.ProposalMerged], decided)
	if s.Unmetered == 0 {
		s.CostPerRun = average(s.Cost, s.Runs)
		s.CostPerTask = average(checkedCost, s.FirstTry.N)
		s.CostPerAccepted = average(s.Cost, accepted)
	}
	s.Flags = findFlags(runs, NewRate(rejected, decided))
	return s
}

// isChecked reports whether the runs are checked, as [Scorecard] defines it. Other runs say nothing about the agent.
func isChecked(t run.Tally) bool {
	return isDecided(t.Ending) && t.Checked && (t.Steps > 0 || t.Unmetered)
}

// isDecided reports whether an ending is the result of an agent's work.
func isDecided(e run.Ending) bool {
	return e.Outcome == run.Done || e.Outcome == run.Failed || e.Outcome == run.Halted || e.Outcome == run.Violation ||
		e.AwaitsReview()
}

func succeededUnaided(t run.Tally) bool { return t.Outcome == run.Done && !t.UserIntervened }

// firstAttemptSucceeded keeps the success of a more expensive model from counting for the first one.
func firstAttemptSucceeded(t run.Tally) bool { return succeededUnaided(t) && !t.FirstAttemptFailed }

func average(total run.Money, n int) *run.Money {
	if n == 0 {
		return nil
	}
	return new(total / run.Money(n))
}

// findFlags flags any disagreement between gates, evals and maintainers. It flags runs that come close to a limit
// only if that happens often. rejected is the share of merged or rejected changes that were rejected.
func findFlags(runs tallies, rejected Rate) []Flag {
	flags := []Flag{}
	flagAbove := func(threshold float64, name string, rate Rate, advice string) {
		if rate.Value > threshold {
			message := fmt.Sprintf("%d of %s %s", rate.Hits, text.Count(rate.N, "result"), advice)
			flags = append(flags, Flag{Name: name, Rate: rate, Text: message})
		}
	}
	isMerged := func(t run.Tally) bool { return t.ProposalStatus.IsMerged() }
	isRejected := func(t run.Tally) bool { return t.ProposalStatus.IsRejected() }
	isJudged := func(t run.Tally) bool { return t.Judged }
	failedEval := func(t run.Tally) bool { return t.EvalFailed }
	passedEvals := func(t run.Tally) bool { return t.Judged && !t.EvalFailed }
	decided := runs.where(func(t run.Tally) bool { return isMerged(t) || isRejected(t) })
	flagAbove(0, "green-but-rejected", rejected,
		"passed the gates, and a maintainer closed or reverted it: the gates miss something that maintainers see")
	flagAbove(0, "judged-but-rejected", decided.where(passedEvals).rate(isRejected),
		"passed every eval, and a maintainer rejected it: add it as a case for "+text.Command("calibrate"))
	flagAbove(0, "faulted-but-accepted", decided.where(failedEval).rate(isMerged),
		"had a no from an eval, and a maintainer merged it: that eval may be too strict")
	flagAbove(0, "green-but-faulted", runs.where(isJudged).rate(failedEval),
		"passed the gates, and ended with a no from an eval")

	const often = 0.2
	worked := runs.where(func(t run.Tally) bool { return t.Steps > 0 })
	flagAbove(often, "near-steps", worked.rate(func(t run.Tally) bool { return t.NearSteps }),
		"used most of a round's steps: split the task, or raise `steps`")
	flagAbove(often, "near-context", worked.rate(func(t run.Tally) bool { return t.NearContext }),
		"came near the context that ends a round: split the task")
	return flags
}

// tallies is a set of runs.
type tallies []run.Tally

// where returns the runs that satisfy keep.
func (ts tallies) where(keep func(run.Tally) bool) tallies {
	var kept tallies
	for _, t := range ts {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

// rate returns the share of the runs that satisfy hit.
func (ts tallies) rate(hit func(run.Tally) bool) Rate {
	var hits, n int
	for _, t := range ts {
		n += t.Runs
		if hit(t) {
			hits += t.Runs
		}
	}
	return NewRate(hits, n)
}
