package run

// Action is a way in which a person steps into a run.
type Action string

// The actions.
const (
	// Answer gives the agent words: for its open question, or else for its next step.
	Answer Action = "answer"
	// Hint buys one more repair.
	Hint Action = "hint"
	// FollowUp gives a run that is done more to do.
	FollowUp Action = "follow-up"
	// Fix puts a person's commit in the place of the agent's change.
	Fix Action = "fix"
	// Approve and Reject decide on a change that passes only with its own tests.
	Approve Action = "approve"
	Reject  Action = "reject"

	// Accept, Revise and Decline decide on a plan or a spec that waits for approval.
	Accept  Action = "accept"
	Revise  Action = "revise"
	Decline Action = "decline"
	// Steer gives words to the tasks of a plan, and those that wait another try. Retry gives
	// them one with no words, in which their edits to the tests are allowed. Skip leaves them out.
	Steer Action = "steer"
	Retry Action = "retry"
	Skip  Action = "skip"
)

// NeedsNoModel reports whether a run goes on from the action without its agent. Its judges may still be needed.
func (a Action) NeedsNoModel() bool { return a == Fix || a == Approve || a == Reject }

// Intervened is a person's part in a run.
type Intervened struct {
	Action Action `json:"action"`
	Text   string `json:"text,omitempty"`
	// Commit is where the run's files are from now on, for a fix or a follow-up.
	Commit Commit `json:"commit,omitempty"`
}

// Resumed says that a new process has taken over a run that had ended.
type Resumed struct{}

// Rewound says that the events before it were copied from another run, which paid for them.
type Rewound struct {
	From ID  `json:"from"`
	Step int `json:"step"`
}
