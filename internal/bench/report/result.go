package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// Result sums up the trials of one candidate.
type Result struct {
	// Name differs for candidates with different settings.
	Name  string `json:"name"`
	Model string `json:"model"`
	Agent string `json:"agent"`
	Tasks int    `json:"tasks"`
	// Solved counts the tasks whose hidden tests pass on the change that was accepted.
	Solved int `json:"solved"`
	// FalseDone counts the tasks that ended as done, and are not solved.
	FalseDone int       `json:"false_done"`
	Cost      run.Money `json:"cost_usd"`
	// Estimated means that part of Cost is a worst-case estimate.
	Estimated bool `json:"estimated,omitempty"`
	// Interval is the 95% interval of the share that is solved.
	Interval [2]float64 `json:"interval"`
	// CostPerSolved is nil if nothing is solved.
	CostPerSolved *run.Money `json:"cost_per_solved_usd"`
	Tokens        int64      `json:"tokens"`
	// Seconds is the median time of a trial.
	Seconds float64 `json:"seconds"`
	// ByProof has an entry for each verdict with which a trial has ended as done.
	ByProof []ProofRecord `json:"by_proof"`

	candidate run.Candidate
	trials    []run.Trial
}

// ProofRecord says how often done was wrong with one verdict of the proof.
type ProofRecord struct {
	// Verdict is empty if the proof was off.
	Verdict   run.ProofVerdict `json:"verdict"`
	Done      int              `json:"done"`
	FalseDone int              `json:"false_done"`
}

func newResult(c run.Candidate, tasks []run.TaskScored, index int) Result {
	r := Result{
		Name: c.String(), Model: c.Model, Agent: c.Agent.Name, Tasks: len(tasks), candidate: c, ByProof: []ProofRecord{},
	}
	var seconds []float64
	for _, task := range tasks {
		trial := task.Trials[index]
		r.trials, seconds = append(r.trials, trial), append(seconds, trial.Seconds)
		r.Cost += trial.Cost
		r.Tokens += trial.Tokens
		r.Estimated = r.Estimated || trial.Estimated
	}
	r.Solved, r.FalseDone = r.count(isSolved), r.count(run.Trial.IsFalseDone)
	r.Interval = [2]float64{r.Rate().Low, r.Rate().High}
	if r.Solved > 0 {
		r.CostPerSolved = new(r.Cost / run.Money(r.Solved))
	}
	if slices.Sort(seconds); len(seconds) > 0 {
		r.Seconds = (seconds[(len(seconds)-1)/2] + seconds[len(seconds)/2]) / 2
	}
	for _, verdict := range []run.ProofVerdict{run.Proven, run.Covered, run.Unproven, run.NotNeeded, ""} {
		record := ProofRecord{Verdict: verdict}
		record.Done = r.count(func(t run.Trial) bool { return t.Proof == verdict && t.Outcome == run.Done })
		record.FalseDone = r.count(func(t run.Trial) bool { return t.Proof == verdict && t.IsFalseDone() })
		if record.Done > 0 {
			r.ByProof = append(r.ByProof, record)
		}
	}
	return r
}

func isSolved(t run.Trial) bool { return t.Solved }

func (r Result) count(matches func(run.Trial) bool) (n int) {
	for _, trial := range r.trials {
		if matches(trial) {
			n++
		}
	}
	return n
}

// Rate returns the share of the tasks that are solved.
func (r Result) Rate() stats.Rate { return stats.NewRate(r.Solved, r.Tasks) }

// DescribeCost returns the cost of each solved task, for a table.
func (r Result) DescribeCost() string {
	switch {
	case r.CostPerSolved == nil:
		return "none solved for " + r.Cost.String()
	case r.Estimated:
		return "at most " + r.CostPerSolved.String()
	default:
		return r.CostPerSolved.String()
	}
}

// DescribeTime returns the median time of a trial, for a table.
func (r Result) DescribeTime() string {
	return text.Duration(time.Duration(math.Ceil(r.Seconds)) * time.Second)
}

// DescribeFalseDone says how often done was wrong, and with which verdicts of the proof, for a table.
func (r Result) DescribeFalseDone() string {
	var parts []string
	for _, record := range r.ByProof {
		verdict := cmp.Or(record.Verdict, "without a proof")
		parts = append(parts, fmt.Sprintf("%d of %d %s", record.FalseDone, record.Done, verdict))
	}
	return cmp.Or(strings.Join(parts, ", "), "never done")
}

// Scorecard returns the rates that a forecast needs, as the hidden tests have measured them. detection is the share of
// wrong first results that Pawl did not accept.
func (r Result) Scorecard() (card stats.Scorecard, detection stats.Rate) {
	first := r.count(func(t run.Trial) bool { return t.Solved && !t.Retried })
	missed := r.count(func(t run.Trial) bool { return t.IsFalseDone() && !t.Retried })
	noticed := r.Tasks - first - missed
	card.FirstTry, card.Repair = stats.NewRate(first, r.Tasks), stats.NewRate(r.Solved-first, noticed)
	if r.Tasks > 0 {
		card.CostPerTask = new(r.Cost / run.Money(r.Tasks))
	}
	return card, stats.NewRate(noticed, noticed+missed)
}
