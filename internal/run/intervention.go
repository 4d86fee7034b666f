package run

// Action is a way in which the user steps into a run.
type Action string

// The actions.
const (
	// Answer answers the agent's open question. If there is none, the agent gets the text before its next step.
	Answer Action = "answer"
	// HintRepair gives the agent advice and one more repair.
	HintRepair Action = "hint"
	// FollowUp gives more work to a run that is done.
	FollowUp Action = "follow-up"
	// Fix replaces the agent's change with the user's commit.
	Fix Action = "fix"
	// ApproveTests accepts a change that passes only with its own edits to the tests.
	ApproveTests Action = "approve"
	// RejectTests refuses such a change.
	RejectTests Action = "reject"
	// ApproveUnproven accepts a change that lacks the proof which the run requires.
	ApproveUnproven Action = "approve-unproven"
	// RejectUnproven refuses such a change.
	RejectUnproven Action = "reject-unproven"
	// OverruleJudge accepts a result that has passed every check except its evals.
	OverruleJudge Action = "overrule"
	// AllowRed has a change verified again, and lets the tests that fail on the base go on failing.
	AllowRed Action = "allow-red"

	// ApprovePlan approves a plan or a spec.
	ApprovePlan Action = "accept"
	// Revise sends a plan or a spec back for changes.
	Revise Action = "revise"
	// RejectPlan drops a plan or a spec.
	RejectPlan Action = "decline"
	// HintPlan gives advice to the tasks of a plan, and retries the tasks that are waiting.
	HintPlan Action = "steer"
	// Retry retries the waiting tasks of a plan without advice, and allows their edits to the tests.
	Retry Action = "retry"
	// Skip leaves out the waiting tasks of a plan.
	Skip Action = "skip"
)

// NeedsNoModel reports whether a run continues after the action without its agent. It may still need its judges.
func (a Action) NeedsNoModel() bool {
	return a == Fix || a == AllowRed || a.ApprovesChange() || a.RejectsChange()
}

// NeedsNoJudge reports whether a run ends after the action without asking its evals.
func (a Action) NeedsNoJudge() bool { return a == OverruleJudge || a.RejectsChange() }

// ApprovesChange reports whether the action accepts a change in spite of one kind of check.
func (a Action) ApprovesChange() bool {
	return a == ApproveTests || a == ApproveUnproven || a == OverruleJudge
}

// RejectsChange reports whether the action ends a run without its change.
func (a Action) RejectsChange() bool { return a == RejectTests || a == RejectUnproven }

// Intervened records that the user stepped into a run.
type Intervened struct {
	Action Action `json:"action"`
	Text   string `json:"text,omitempty"`
	// Commit contains the run's files from this point on. It is set for a fix or a follow-up.
	Commit Commit `json:"commit,omitempty"`
}

// Resumed records that a new process has taken over a run that had ended.
type Resumed struct{}

// Rewound records that the events before it were copied from another run, which paid for them.
type Rewound struct {
	From ID  `json:"from"`
	Step int `json:"step"`
}
