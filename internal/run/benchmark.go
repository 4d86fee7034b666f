package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// MaxTrials limits the number of tasks times the number of candidates in one benchmark.
const MaxTrials = 1000

// TierTrial marks a child run of a benchmark, in which one candidate works on one task. A trial delivers nothing, and
// counts in no statistics but those of its benchmark.
const TierTrial Tier = "trial"

// Benchmark holds the settings that only a run of [KindBench] has.
type Benchmark struct {
	// Tasks are the IDs of the tasks, in the order in which they start.
	Tasks      []string    `json:"tasks"`
	Candidates []Candidate `json:"candidates"`
	// TrialCap is the most that any one trial may spend.
	TrialCap Money `json:"trial_usd"`
	// Parallel is the most tasks that run at once.
	Parallel int `json:"parallel"`
}

// TaskCap returns the most that the trials of one task may spend together.
func (b Benchmark) TaskCap() Money { return b.TrialCap * Money(len(b.Candidates)) }

// Candidate is one way to do the work, which a benchmark compares with others.
type Candidate struct {
	Worker
	Effort   Effort   `json:"effort,omitempty"`
	Attempts []Worker `json:"attempts,omitempty"`
	Escalate []Worker `json:"escalate,omitempty"`
}

// Candidate returns the settings that decide who does the run's work.
func (s Spec) Candidate() Candidate {
	return Candidate{Worker: s.Worker(), Effort: s.Effort, Attempts: s.Attempts, Escalate: s.Escalate}
}

// WithCandidate returns the spec with a candidate's settings.
func (s Spec) WithCandidate(c Candidate) Spec {
	s = s.With(c.Worker)
	s.Effort, s.Attempts, s.Escalate = c.Effort, c.Attempts, c.Escalate
	return s
}

// String returns a name that differs for candidates with different settings.
func (c Candidate) String() string {
	name := c.Worker.String()
	if c.Effort != "" {
		name += " at " + string(c.Effort) + " effort"
	}
	if slices.ContainsFunc(c.Attempts, func(w Worker) bool { return !w.IsZero() }) {
		names := make([]string, len(c.Attempts))
		for i, w := range c.Attempts {
			names[i] = cmp.Or(w.String(), c.Worker.String())
		}
		name += ", with attempts by " + strings.Join(names, " and ")
	} else if len(c.Attempts) > 1 {
		name += fmt.Sprintf(", %d attempts", len(c.Attempts))
	}
	rungs := []string{name}
	for _, w := range c.Escalate {
		rungs = append(rungs, w.String())
	}
	return strings.Join(rungs, ", then ")
}

// Scores are the results of a benchmark so far.
type Scores struct {
	Candidates []Candidate  `json:"candidates"`
	Tasks      []TaskScored `json:"tasks"`
}

// TaskScored records the result of every candidate on one task. It is one event, so that a benchmark which stops early
// has the same tasks for all its candidates.
type TaskScored struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	// Date is when the real fix was made. It is zero for a seeded fault.
	Date   time.Time `json:"date,omitzero"`
	Seeded bool      `json:"seeded,omitempty"`
	// Excluded says why the task does not count, if it does not.
	Excluded string `json:"excluded,omitempty"`
	// Trials has an entry for each candidate, in order. For an excluded task, it has only the trials that have started.
	Trials []Trial `json:"trials"`
}

// Kind implements [EventData].
func (TaskScored) Kind() EventKind { return "scored" }

// Trial is the result of one candidate on one task.
type Trial struct {
	Run ID `json:"run"`
	Ending
	// Solved means that the run is done, and that the hidden tests pass on its change.
	Solved bool `json:"solved"`
	// Failing names some of the hidden tests that do not pass on the change of a run that is done.
	Failing []string     `json:"failing,omitempty"`
	Proof   ProofVerdict `json:"proof,omitempty"`
	// Retried means that Pawl rejected the first result.
	Retried bool  `json:"retried,omitempty"`
	Cost    Money `json:"cost_usd"`
	// Estimated means that part of Cost is a worst-case estimate.
	Estimated bool    `json:"estimated,omitempty"`
	Tokens    int64   `json:"tokens"`
	Seconds   float64 `json:"seconds"`
}

// IsFalseDone reports whether Pawl accepted a change that does not solve the task.
func (t Trial) IsFalseDone() bool { return t.Outcome == Done && !t.Solved }

// Verdict describes the result in a few words.
func (t Trial) Verdict() string {
	switch {
	case t.Solved:
		return "solved"
	case t.IsFalseDone():
		return "false done"
	default:
		return t.Ending.String()
	}
}

func (r *Run) applyBenchmark(b *Benchmark) {
	if b != nil && r.Scores == nil {
		r.Scores = &Scores{Candidates: b.Candidates, Tasks: []TaskScored{}}
	}
}

func (r *Run) applyScore(scored TaskScored) {
	if r.Scores != nil {
		r.Scores = &Scores{Candidates: r.Scores.Candidates, Tasks: append(slices.Clip(r.Scores.Tasks), scored)}
	}
}
