package run

import "slices"

// Profile is what statistics need of a run, beside its ending and its money. Runs with the same one are counted together.
// It is stored, so its JSON names never change.
type Profile struct {
	Steps int `json:"s,omitempty"`
	// Checked means that it had gates or evals to pass.
	Checked  bool `json:"c,omitempty"`
	Repaired bool `json:"r,omitempty"`
	// Retried means that it took more than one attempt, as a repair or as another round of Ralph.
	Retried bool `json:"t,omitempty"`
	// UserIntervened means that a person stepped in.
	UserIntervened bool `json:"h,omitempty"`
	// Judged means that the last result had its evals, and Faulted that one of them said no.
	Judged     bool `json:"j,omitempty"`
	EvalFailed bool `json:"f,omitempty"`
	Unmetered  bool `json:"u,omitempty"`
	// NearSteps and NearContext mean that it used most of what a round has.
	NearSteps   bool `json:"ns,omitempty"`
	NearContext bool `json:"nc,omitempty"`
}

// Profile returns what statistics need of the run.
func (r *Run) Profile() Profile {
	const near = 0.8
	return Profile{
		Unmetered: r.Unmetered, Steps: r.Steps, Checked: r.Level.Writes() || r.HasEvals, Repaired: r.Repairs > 0, Retried: r.Retried || r.Repairs > 0, UserIntervened: r.Interventions > 0,
		Judged: len(r.Evals) > 0, EvalFailed: slices.ContainsFunc(r.Evals, func(v Verdict) bool { return !v.Passed && !v.Missing }),
		NearSteps: r.Load.Steps >= near, NearContext: r.Load.Context >= near,
	}
}

// Load is the most that any of a run's rounds has used, as a share of what ends a round: its steps, and the usable part of the model's context.
type Load struct {
	Steps   float64 `json:"steps"`
	Context float64 `json:"context"`
	// These are the limits, and the steps of the round that is under way.
	StepLimit int   `json:"step_limit"`
	Window    int64 `json:"window"`
	InRound   int   `json:"in_round"`
}

// UsableContext returns the size in tokens at which a round ends. The rest of the window is kept for one more step and the handover note.
func UsableContext(window int64) int64 { return window - min(window/4, 32_000) }

func (l *Load) step(tokens Tokens) {
	l.InRound++
	if l.StepLimit > 0 && l.Window > 0 {
		l.Steps, l.Context = max(l.Steps, float64(l.InRound)/float64(l.StepLimit)), max(l.Context, float64(tokens.Total())/float64(UsableContext(l.Window)))
	}
}

// Tally is the runs that have the same ending, grade and fate.
type Tally struct {
	Ending
	Profile
	// ProposalStatus is that of the change that they delivered to, if any.
	ProposalStatus ProposalStatus
	Runs           int
	Cost           Money
	Tokens         Tokens
}
