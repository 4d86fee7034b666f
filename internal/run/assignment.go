package run

// AssignmentKind says what allowance an assignment comes with.
type AssignmentKind string

// The kinds of assignment.
const (
	// AssignNothing has no work for the agent, because the user or a pattern has made the change.
	AssignNothing AssignmentKind = ""
	// AssignWork has the limits' steps and rounds.
	AssignWork AssignmentKind = "work"
	// AssignRepair has the steps of one round.
	AssignRepair AssignmentKind = "repair"
	// AssignRound takes the next of the work's rounds, in a fresh context.
	AssignRound AssignmentKind = "round"
)

// Assignment is what an agent is given to do before its work is next verified.
type Assignment struct {
	// Iteration counts the task's assignments from 1.
	Iteration int            `json:"attempt"`
	Kind      AssignmentKind `json:"kind"`
	// Text adds to the task's prompt. Note is the progress note for a fresh context.
	Text string `json:"text,omitempty"`
	Note string `json:"-"`
}

// Strategy is how a run goes on from failing gates.
type Strategy string

// The strategies.
const (
	// Direct has one repair.
	Direct Strategy = "direct"
	// Ralph begins a fresh round for as long as rounds get somewhere.
	Ralph Strategy = "ralph"
	// Plan has a supervisor split the work into tasks, each with its own check and one repair.
	Plan Strategy = "plan"
)
