package run

import (
	"encoding/json"
	"time"
)

// StageStarted records that a stage is about to run. The stage's result follows as a separate event.
type StageStarted struct {
	Stage Stage `json:"stage"`
	// Restarted means that the stage had already been started before the run was resumed.
	Restarted bool `json:"again,omitempty"`
}

// Admitted is the result of the admit stage. It freezes the run's settings. A resume records it again, with any
// changes from its flags.
type Admitted struct {
	Spec Spec `json:"spec"`
}

// Scanned is the result of a scan that found work.
type Scanned struct {
	// Findings describes the work to the agent.
	Findings string `json:"findings,omitempty"`
	// Fingerprint identifies this work under this configuration, across runs. It is empty for a loop that always has
	// work.
	Fingerprint string `json:"item,omitempty"`
	// Data contains the findings in the pattern's own format.
	Data     json.RawMessage `json:"data,omitempty"`
	WorkItem WorkItem        `json:"piece,omitzero"`
	// Base is set if the work starts from a different commit than the run did.
	Base Base `json:"base,omitzero"`
	// FixesRedGates means that the purpose of the work is to make failing gates pass.
	FixesRedGates bool `json:"from_red,omitempty"`
	// Merge is set if the run merges its base into a pull request.
	Merge *BaseMerge `json:"merge,omitempty"`
	// WithheldReason says why the run only reports, and makes no change.
	WithheldReason string `json:"withheld,omitempty"`
	// Children lists the work for child runs, which come before the run's own work.
	Children []ChildWork `json:"children,omitempty"`
	// OnlyChildren means that the run has no work of its own.
	OnlyChildren bool `json:"only_children,omitempty"`
}

// Reported is a rule-based report from a pattern. The agent's own text never replaces it.
type Reported struct {
	Text string `json:"text"`
	// Findings replaces the run's findings, unless it is nil.
	Findings []string `json:"findings,omitempty"`
	// Alerts lists the vulnerabilities in the report, the most urgent first.
	Alerts []Alert `json:"alerts,omitempty"`
}

// Applied is the result of the apply stage: a change that a pattern made without a model.
type Applied struct {
	Checkpoint Commit `json:"checkpoint"`
	// Included names the parts of the work that are in the change.
	Included []string `json:"made"`
	// Omitted maps each other part to the reason why it was left out.
	Omitted map[string]string `json:"left_out,omitempty"`
}

// SandboxChosen records which sandbox runs the commands.
type SandboxChosen struct {
	Sandbox string `json:"sandbox"`
	// Gaps lists what the sandbox cannot enforce on this machine.
	Gaps []string `json:"gaps,omitempty"`
	// Reason says why a stronger sandbox is not in use.
	Reason string `json:"because,omitempty"`
}

// SetupStarted records that setup is about to run in one of the run's checkouts.
type SetupStarted struct {
	Checkout string `json:"checkout"`
	Run      string `json:"run"`
}

// Prepared is the result of the prepare stage: how the gates did on the base.
type Prepared struct {
	Gates []GateResult `json:"gates,omitempty"`
	// Cached means that the results come from an earlier run.
	Cached bool `json:"cached,omitempty"`
}

// RoundStarted records the start of a fresh model context.
type RoundStarted struct {
	System string `json:"system"`
	Prompt string `json:"prompt"`
	// Program is the name and version of the external agent that does the round, if any.
	Program string `json:"program,omitempty"`
	// Assignment is set if the round starts an assignment.
	Assignment Assignment `json:"assignment,omitzero"`
}

// PromptAdded is a message that Pawl adds to the conversation before a step.
type PromptAdded struct {
	Purpose Purpose `json:"purpose,omitempty"`
	Text    string  `json:"text"`
	// Assignment is set if the message starts an assignment.
	Assignment Assignment `json:"assignment,omitzero"`
	// Guides lists the repository's instruction files that the message delivers.
	Guides []string `json:"guides,omitempty"`
}

// Purpose marks a message that changes how the agent loop treats the replies after it.
type Purpose string

// The purposes.
const (
	// PurposeHandover asks for the note that ends a round.
	PurposeHandover Purpose = "handover"
	// PurposeRequiredTool reminds the model of a tool that it must call.
	PurposeRequiredTool Purpose = "required_tool"
	// PurposeNoProgress warns the model that it is repeating itself.
	PurposeNoProgress Purpose = "no_progress"
)

// CallFailed is a model call that returned no reply.
type CallFailed struct {
	Error string `json:"error"`
	Bill  Bill   `json:"bill"`
	// Wait is the pause before the call is retried, or zero if it is not retried.
	Wait time.Duration `json:"wait_ns,omitempty"`
	// WorkTime is the agent's working time so far.
	WorkTime time.Duration `json:"clock_ns"`
}

// Replied is a model's reply. It is recorded before the reply's tool calls run.
type Replied struct {
	Reply
	// Model is set if an external agent called a model other than the run's.
	Model string `json:"model,omitempty"`
	Bill  Bill   `json:"bill"`
	// OutputLimitLowered means that the call's output limit was lowered to fit the budget.
	OutputLimitLowered bool `json:"lowered,omitempty"`
	// WorkTime is the agent's working time so far.
	WorkTime time.Duration `json:"clock_ns"`
}

// StepFinished records that a step's tools have run and its checkpoint is on disk. An external agent gets a checkpoint
// only when it exits.
type StepFinished struct {
	Results []ToolResult `json:"results"`
	Snapshot
	// CheckpointLate means that the next model call was sent before the checkpoint was done, so the model gets the
	// snapshot's notice one step later.
	CheckpointLate bool `json:"late,omitempty"`
	// Apart means that the step is in the workspace of a parallel task that is not yet on the plan's head.
	Apart bool `json:"apart,omitzero"`
	// Exit is set if an external agent's round ended with this step.
	Exit Exit `json:"exit,omitempty"`
	// WorkTime is the agent's working time so far.
	WorkTime time.Duration `json:"clock_ns"`
}

// Exit is why an external agent's round ended. The step then has one result, which is the agent's report or the reason
// why it was stopped.
type Exit string

// The reasons for an external agent's exit.
const (
	ExitFinished Exit = "finished"
	ExitSteps    Exit = "steps"
	ExitStopped  Exit = "stopped"
)

// Snapshot is the state of the workspace after a step. It is empty if the step could not change anything.
type Snapshot struct {
	Checkpoint Commit `json:"checkpoint,omitempty"`
	// Tree is the git tree of the checkpoint, if the step changed it.
	Tree string `json:"tree,omitempty"`
	// Skipped lists the changed files that the checkpoint leaves out, each with the reason.
	Skipped []string `json:"skipped,omitempty"`
	// HistoryChanged means that a read-only agent wrote to its git history.
	HistoryChanged bool `json:"meddled,omitempty"`
	// Notice is a message for the model about the snapshot.
	Notice string `json:"notice,omitempty"`
}

// WorkFinished is the result of the work stage or of a repair.
type WorkFinished struct {
	Report string `json:"report"`
	// CutShort is set if a limit stopped the agent before it ended its turn. The run ends this way unless the gates
	// show that the task is done.
	CutShort *Ended `json:"cut_short,omitempty"`
}

// Inspected is the result of an inspection that found no violation.
type Inspected struct {
	Changed []string `json:"changed,omitempty"`
}

// Verified is the result of the verify stage.
type Verified struct {
	Gates []GateResult `json:"gates"`
	// ChangedTests lists the tests, test scripts and test settings that were changed.
	ChangedTests []string `json:"changed_tests,omitempty"`
	// Evals is not stored here. Each verdict has its own [Judged] event, because each costs money.
	Evals []Verdict `json:"-"`
	// Proof is not stored here either. It has its own [Proved] event, and no verdict until then.
	Proof Proved `json:"-"`
	// Tree is the git tree that was verified.
	Tree string `json:"tree"`
}

// Delivered is the result of the deliver stage. It is empty if there was no change to deliver.
type Delivered struct {
	Branch string `json:"branch,omitempty"`
	Commit Commit `json:"commit,omitempty"`
	// URL links to the pull request, or else to the loop's issue.
	URL string `json:"url,omitempty"`
	// File is the path of the spec that an interview wrote.
	File string `json:"file,omitempty"`
}

// EndDecided records how a run will end once it has delivered. With it, a failed delivery can be retried without
// repeating the work.
type EndDecided struct {
	Ended
}

// Noted is something that the user should know, whatever the outcome.
type Noted struct {
	Text string `json:"text"`
}

// Ended is a run's last event, unless the run is resumed.
type Ended struct {
	Ending
	// Detail explains the ending to the user.
	Detail string `json:"detail,omitempty"`
	// Until is when to try again after a spent quota, a spent period cap or an outage.
	Until time.Time `json:"until,omitzero"`
	// Question is what a waiting run asks the user.
	Question     string       `json:"question,omitempty"`
	QuestionKind QuestionKind `json:"question_kind,omitzero"`
	// PendingChanges is a commit with the run's files plus the changes of the tasks that wait for the user.
	PendingChanges Commit `json:"set_aside,omitempty"`
	// Involuntary means that the run was interrupted, but not by the user, so it may resume automatically.
	Involuntary bool `json:"broken_off,omitempty"`
	// SameAs is the earlier run that had the same findings.
	SameAs ID `json:"same_as,omitempty"`
	// Handoff is set if an earlier run continues with this run's work.
	Handoff *Handoff `json:"next,omitempty"`
	// AtParentCap means that a child run was halted by what its siblings had left of their parent's cap.
	AtParentCap bool `json:"at_parent_cap,omitempty"`
	// RefusedKey means that the provider did not accept the API key or the login.
	RefusedKey bool `json:"refused_key,omitzero"`
}

// These names are stored in the ledger, so they must not change.

func (StageStarted) Kind() EventKind  { return "began" }
func (Admitted) Kind() EventKind      { return "admitted" }
func (Scanned) Kind() EventKind       { return "scanned" }
func (Reported) Kind() EventKind      { return "reported" }
func (Applied) Kind() EventKind       { return "applied" }
func (SandboxChosen) Kind() EventKind { return "confined" }
func (SetupStarted) Kind() EventKind  { return "setup" }
func (Prepared) Kind() EventKind      { return "prepared" }
func (RoundStarted) Kind() EventKind  { return "round" }
func (PromptAdded) Kind() EventKind   { return "told" }
func (CallFailed) Kind() EventKind    { return "faulted" }
func (Replied) Kind() EventKind       { return "replied" }
func (StepFinished) Kind() EventKind  { return "stepped" }
func (Planned) Kind() EventKind       { return "planned" }
func (TaskOpened) Kind() EventKind    { return "opened" }
func (TaskClosed) Kind() EventKind    { return "closed" }
func (SpecDrafted) Kind() EventKind   { return "drafted" }
func (WorkFinished) Kind() EventKind  { return "worked" }
func (Inspected) Kind() EventKind     { return "inspected" }
func (Verified) Kind() EventKind      { return "verified" }
func (Proved) Kind() EventKind        { return "proved" }
func (Judged) Kind() EventKind        { return "judged" }
func (EndDecided) Kind() EventKind    { return "concluded" }
func (Committed) Kind() EventKind     { return "committed" }
func (Delivered) Kind() EventKind     { return "delivered" }
func (Intervened) Kind() EventKind    { return "intervened" }
func (Resumed) Kind() EventKind       { return "resumed" }
func (Rewound) Kind() EventKind       { return "rewound" }
func (Noted) Kind() EventKind         { return "noted" }
func (Ended) Kind() EventKind         { return "ended" }
