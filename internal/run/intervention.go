package run

// Action is a way in which the user steps into a run.
type Action string

// The actions.
const (
	// Answer answers the agent's open question. If there is none, the agent gets the text before its next step.
	Answer Action = "answer"
	// Hint gives the agent advice and one more repair.
	Hint Action = "hint"
	// FollowUp gives more work to a run that is done.
	FollowUp Action = "follow-up"
	// Fix replaces the agent's change with the user's commit.
	Fix Action = "fix"
	// Approve accepts a change that passes only with its own edits to the tests.
	Approve Action = "approve"
	// Reject refuses such a change.
	Reject Action = "reject"

	// Accept approves a plan or a spec.
	Accept Action = "accept"
	// Revise sends a plan or a spec back for changes.
	Revise Action = "revise"
	// Decline drops a plan or a spec.
	Decline Action = "decline"
	// Steer gives advice to the tasks of a plan, and retries the tasks that are waiting.
	Steer Action = "steer"
	// Retry retries the waiting tasks of a plan without advice, and allows their edits to the tests.
	Retry Action = "retry"
	// Skip leaves out the waiting tasks of a plan.
	Skip Action = "skip"
)

// NeedsNoModel reports whether a run continues after the action without its agent. It may still need its judges.
func (a Action) NeedsNoModel() bool { return a == Fix || a == Approve || a == Reject }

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
