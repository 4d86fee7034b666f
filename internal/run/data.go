package run

import (
	"encoding/json"
	"time"
)

// StageStarted is a stage's intent. Its result follows as a fact of its own.
type StageStarted struct {
	Stage Stage `json:"stage"`
	// Restarted means that the stage was begun before the run was resumed.
	Restarted bool `json:"again,omitempty"`
}

// Admitted is the result of admit: the frozen declaration. A resume records it again, with what its flags changed.
type Admitted struct {
	Spec Spec `json:"spec"`
}

// Scanned is the result of a scan that found work.
type Scanned struct {
	// Findings go to the agent.
	Findings string `json:"findings,omitempty"`
	// Fingerprint identifies this work under this declaration, across runs. It is
	// empty where a run always has work.
	Fingerprint string `json:"item,omitempty"`
	// Data is the findings in the pattern's own form.
	Data     json.RawMessage `json:"data,omitempty"`
	WorkItem WorkItem        `json:"piece,omitzero"`
	// Base is set if the work starts elsewhere than the run did. FromRed means that it is to turn red gates green.
	Base          Base `json:"base,omitzero"`
	FixesRedGates bool `json:"from_red,omitempty"`
	// Withheld says why the run makes its report and no change.
	Withheld string `json:"withheld,omitempty"`
}

// Reported is a report that a pattern made by rule. No words of an agent take its place.
type Reported struct {
	Text string `json:"text"`
	// Findings replace the run's, if they are set.
	Findings []string `json:"findings,omitempty"`
}

// Applied is the result of apply: a change that a pattern made without a model.
type Applied struct {
	Checkpoint Commit `json:"checkpoint"`
	// Included names the parts that are in it, and LeftOut says why each other is not.
	Included []string          `json:"made"`
	Omitted  map[string]string `json:"left_out,omitempty"`
}

// SandboxChosen says which sandbox runs the commands, and what it does not enforce.
type SandboxChosen struct {
	Sandbox string   `json:"sandbox"`
	Gaps    []string `json:"gaps,omitempty"`
	// Reason says why a stronger sandbox is not in use.
	Reason string `json:"because,omitempty"`
}

// SetupStarted says that setup is about to run in one of the run's checkouts.
type SetupStarted struct {
	Checkout string `json:"checkout"`
	Run      string `json:"run"`
}

// Prepared is the result of prepare: the gates on the base.
type Prepared struct {
	Gates  []GateResult `json:"gates,omitempty"`
	Cached bool         `json:"cached,omitempty"`
}

// RoundStarted opens a fresh model context.
type RoundStarted struct {
	System string `json:"system"`
	Prompt string `json:"prompt"`
	// Program names the outside agent whose round it is, with its version.
	Program string `json:"program,omitempty"`
	// Assignment is set if the round opens one.
	Assignment Assignment `json:"assignment,omitzero"`
}

// PromptAdded is something the runner adds to the conversation before a step.
type PromptAdded struct {
	Purpose Purpose `json:"purpose,omitempty"`
	Text    string  `json:"text"`
	// Assignment is set if the text opens one.
	Assignment Assignment `json:"assignment,omitzero"`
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

// CallFailed is a model call that brought no reply.
type CallFailed struct {
	Error string `json:"error"`
	Bill  Bill   `json:"bill"`
	// Wait is the pause before the next attempt, or zero if there is none.
	Wait  time.Duration `json:"wait_ns,omitempty"`
	Clock time.Duration `json:"clock_ns"`
}

// Replied is a model's reply, recorded before its tools run.
type Replied struct {
	Reply
	// Model is set where an outside agent has called another than the run's.
	Model string `json:"model,omitempty"`
	Bill  Bill   `json:"bill"`
	// OutputLimitLowered means that the budget cut the call's output limit.
	OutputLimitLowered bool `json:"lowered,omitempty"`
	// Clock is the agent's working time so far.
	Clock time.Duration `json:"clock_ns"`
}

// StepFinished is the end of a step: its tools ran and its checkpoint is on disk. An outside agent has a checkpoint only with its exit.
type StepFinished struct {
	Results []ToolResult `json:"results"`
	Snapshot
	// Late means that the next call went out before the checkpoint was done, so the model gets its notice a step later.
	Late  bool          `json:"late,omitempty"`
	Exit  Exit          `json:"exit,omitempty"`
	Clock time.Duration `json:"clock_ns"`
}

// Exit is why an outside agent's round ended. The step's one result is its report, or the cause.
type Exit string

// The exits.
const (
	ExitFinished Exit = "finished"
	ExitSteps    Exit = "steps"
	ExitStopped  Exit = "stopped"
)

// Snapshot is the workspace after a step. It is empty for a step that could change nothing.
type Snapshot struct {
	Checkpoint Commit `json:"checkpoint,omitempty"`
	// Tree names the checkpoint's content, if the step changed that.
	Tree string `json:"tree,omitempty"`
	// Skipped are the changed files that the checkpoint leaves out, with the reason.
	Skipped []string `json:"skipped,omitempty"`
	// HistoryChanged means that a read-only agent wrote to its git history.
	HistoryChanged bool `json:"meddled,omitempty"`
	// Notice is what the model is told about it.
	Notice string `json:"notice,omitempty"`
}

// WorkFinished is the result of work or of a repair.
type WorkFinished struct {
	Report string `json:"report"`
	// CutShort is set if a limit stopped the agent before it ended its turn. The run ends this way unless the gates show the task done.
	CutShort *Ended `json:"cut_short,omitempty"`
}

// Inspected is the result of an inspection that found no violation.
type Inspected struct {
	Changed []string `json:"changed,omitempty"`
}

// Verified is the result of verify.
type Verified struct {
	Gates        []GateResult `json:"gates"`
	ChangedTests []string     `json:"changed_tests,omitempty"`
	// Evals are stored as facts of their own, since each is paid for.
	Evals []Verdict `json:"-"`
	// Tree names the content that was verified.
	Tree string `json:"tree"`
}

// Delivered is the result of deliver. It is empty where there was no change to deliver.
type Delivered struct {
	Branch string `json:"branch,omitempty"`
	Commit Commit `json:"commit,omitempty"`
	// URL is that of the pull request, or else of the loop's issue.
	URL string `json:"url,omitempty"`
	// File is the spec that an interview has written.
	File string `json:"file,omitempty"`
}

// Concluded is how a run will end, once it has delivered. So a delivery can be tried again without the work.
type Concluded struct {
	Ended
}

// Noted is something the user should know whatever the outcome.
type Noted struct {
	Text string `json:"text"`
}

// Ended is a run's last event, until it is resumed.
type Ended struct {
	Ending
	Detail string `json:"detail,omitempty"`
	// Until is when a spent quota or period cap is worth trying again.
	Until time.Time `json:"until,omitzero"`
	// Question is what the agent waits to be told.
	Question     string       `json:"question,omitempty"`
	QuestionKind QuestionKind `json:"question_kind,omitzero"`
	// PendingChanges holds the run's files with the changes of the tasks that wait.
	PendingChanges Commit `json:"set_aside,omitempty"`
	// Involuntary means that it was interrupted by no person's wish, so that it may go on unasked.
	Involuntary bool `json:"broken_off,omitempty"`
	// SameAs is the earlier run that had the same findings.
	SameAs  ID       `json:"same_as,omitempty"`
	Handoff *Handoff `json:"next,omitempty"`
}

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
func (Judged) Kind() EventKind        { return "judged" }
func (Concluded) Kind() EventKind     { return "concluded" }
func (Delivered) Kind() EventKind     { return "delivered" }
func (Intervened) Kind() EventKind    { return "intervened" }
func (Resumed) Kind() EventKind       { return "resumed" }
func (Rewound) Kind() EventKind       { return "rewound" }
func (Noted) Kind() EventKind         { return "noted" }
func (Ended) Kind() EventKind         { return "ended" }
