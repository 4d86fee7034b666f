package run

// AssignmentKind says which limits apply to an assignment.
type AssignmentKind string

// The kinds of assignment.
const (
	// AssignNothing leaves no work for the agent, because the user or a pattern has made the change.
	AssignNothing AssignmentKind = ""
	// AssignWork may use all the steps and rounds that the limits allow.
	AssignWork AssignmentKind = "work"
	// AssignRepair may use the steps of one round.
	AssignRepair AssignmentKind = "repair"
	// AssignRound continues the work in its next round, with a fresh context.
	AssignRound AssignmentKind = "round"
)

// Assignment is what an agent is asked to do before its work is next verified.
type Assignment struct {
	// Iteration numbers the task's assignments, starting at 1.
	Iteration int            `json:"attempt"`
	Kind      AssignmentKind `json:"kind"`
	// Text is added to the task's prompt.
	Text string `json:"text,omitempty"`
	// Note describes the progress so far, for a fresh context.
	Note string `json:"-"`
}

// Strategy is how a run organizes its work and continues after failing gates.
type Strategy string

// The strategies.
const (
	// Direct gives the agent one repair.
	Direct Strategy = "direct"
	// Ralph retries in fresh rounds for as long as they make progress.
	Ralph Strategy = "ralph"
	// Plan has a supervisor split the work into tasks, each with its own checks and one repair.
	Plan Strategy = "plan"
	// Epic makes each section of a spec a feature, which a child run builds with the strategy [Plan].
	Epic Strategy = "epic"
)

// HasPlans reports whether the strategy splits the work into the tasks of a plan.
func (s Strategy) HasPlans() bool { return s == Plan || s == Epic }
