package run

import "slices"

// Profile is what statistics need to know about a run, apart from its ending and its cost. Runs with equal profiles
// are counted together. It is stored, so its JSON names must not change.
type Profile struct {
	Steps int `json:"s,omitempty"`
	// Checked means that the run had gates or evals to pass.
	Checked  bool `json:"c,omitempty"`
	Repaired bool `json:"r,omitempty"`
	// Retried means that the work started again after a check, as a repair or as another round of [Ralph].
	Retried bool `json:"t,omitempty"`
	// UserIntervened means that the user stepped in.
	UserIntervened bool `json:"h,omitempty"`
	// Judged means that judges gave verdicts on the last result.
	Judged bool `json:"j,omitempty"`
	// EvalFailed means that one of those verdicts was a no.
	EvalFailed bool `json:"f,omitempty"`
	Unmetered  bool `json:"u,omitempty"`
	// NearSteps means that a round used most of its steps.
	NearSteps bool `json:"ns,omitempty"`
	// NearContext means that a round used most of the usable context.
	NearContext bool `json:"nc,omitempty"`
	// Proof is empty for a run without a proof.
	Proof ProofVerdict `json:"p,omitempty"`
	// OnlyChildren means that all the work was done by child runs, which are counted instead.
	OnlyChildren bool `json:"oc,omitempty"`
	// HasAttempts means that the run had a ladder or several attempts. Repaired and Retried are then about the first.
	HasAttempts bool `json:"a,omitempty"`
	// FirstAttemptFailed means that any success is that of another attempt.
	FirstAttemptFailed bool `json:"af,omitempty"`
	Tier               Tier `json:"tier,omitempty"`
	// TasksEnded counts the tries at the tasks of a plan that have ended, and TasksDone those of them that are done.
	TasksEnded int `json:"te,omitempty"`
	TasksDone  int `json:"td,omitempty"`
}

// Profile returns the run's profile.
func (r *Run) Profile() Profile {
	const near = 0.8
	var verdict ProofVerdict
	if r.Proof != nil {
		verdict = r.Proof.Verdict
	}
	p := Profile{
		Tier:           r.Tier,
		Proof:          verdict,
		OnlyChildren:   r.OnlyChildren,
		Unmetered:      r.Unmetered,
		Steps:          r.Steps,
		Checked:        r.Level.Writes() || r.HasEvals,
		Repaired:       r.Repairs > 0,
		Retried:        r.Retried || r.Repairs > 0,
		UserIntervened: r.Interventions > 0,
		Judged:         len(r.Evals) > 0,
		EvalFailed:     slices.ContainsFunc(r.Evals, func(v Verdict) bool { return !v.Passed && !v.Missing }),
		NearSteps:      r.RoundUsage.Steps >= near,
		NearContext:    r.RoundUsage.Context >= near,
	}
	if r.Tier == TierEpic && slices.ContainsFunc(r.Children, func(feature ChildRun) bool { return feature.Helped }) {
		p.UserIntervened = true
	}
	if len(r.Attempts) > 0 {
		first := r.Attempts[0]
		p.HasAttempts, p.FirstAttemptFailed = true, first.Outcome != Done && !first.Kept
		p.Repaired, p.Retried = first.Repairs > 0, first.Repairs > 0 || first.Kept && r.Retried
	}
	for _, task := range r.Tasks {
		if task.Agent == "" && task.Outcome != "" && task.Outcome != Running {
			p.TasksEnded++
		}
		if task.Agent == "" && task.Outcome == Done {
			p.TasksDone++
		}
	}
	return p
}

// RoundUsage tracks how close a run's rounds have come to the two limits that end a round.
type RoundUsage struct {
	// Steps is the largest share of StepLimit that any round has used.
	Steps float64 `json:"steps"`
	// Context is the largest share of the usable context that any round has used.
	Context float64 `json:"context"`
	// StepLimit is the maximum number of steps in a round.
	StepLimit int `json:"step_limit"`
	// Window is the size of the model's context, in tokens.
	Window int64 `json:"window"`
	// InRound counts the steps of the current round.
	InRound int `json:"in_round"`
}

// UsableContext returns the size in tokens at which a round ends. The rest of the window is reserved for one more step
// and the handover note.
func UsableContext(window int64) int64 { return window - min(window/4, 32_000) }

func (u *RoundUsage) addStep(tokens Tokens) {
	u.InRound++
	if u.StepLimit > 0 && u.Window > 0 {
		u.Steps = max(u.Steps, float64(u.InRound)/float64(u.StepLimit))
		u.Context = max(u.Context, float64(tokens.Total())/float64(UsableContext(u.Window)))
	}
}

// Tally adds up the runs that have the same ending, profile and proposal status.
type Tally struct {
	Ending
	Profile
	// ProposalStatus is the status of the change that the runs delivered, if any.
	ProposalStatus ProposalStatus
	Runs           int
	Cost           Money
	Tokens         Tokens
}
