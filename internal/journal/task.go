package journal

import (
	"cmp"
	"slices"
	"time"

	"pawl/internal/run"
)

type (
	stageKey struct {
		stage     run.Stage
		iteration int
	}
	resultKey struct {
		kind      run.EventKind
		iteration int
	}
)

// TaskState is what a run's events say about one task.
type TaskState struct {
	// Opened and Closed are empty for the main task.
	Opened run.TaskOpened
	Closed run.TaskClosed

	// Rebased is set once a parallel task has been merged onto the plan's head, which was in the iteration RebasedIn.
	Rebased   run.Rebased
	RebasedIn int
	// Iteration is the last pass of work and verification that was started.
	Iteration int
	// Snapshot is the workspace after the last step that could change it.
	Snapshot run.Snapshot
	// Heads holds the last commit of each chain of checkpoints, and is never empty. A chain is a line of commits,
	// each on top of the last. The user's fix, a follow-up, a pattern's change, a rebase and the end of the task each
	// start a new chain, which need not descend from the old one. Old chains are kept because events refer to them.
	Heads []run.Commit
	Used  run.Usage
	// LastCalls are the tool calls of the model's last reply.
	LastCalls []run.ToolCall

	// Verified is the last verification, and VerifiedAt is its time.
	Verified   run.Verified
	VerifiedAt time.Time
	// LastRejected is the last verification that a gate, the proof or an eval failed.
	LastRejected run.Verified

	// Intervention is the user's last decision about how the task continues. It followed the iteration
	// InterventionAfter, whose verification is VerifiedBeforeIntervention.
	Intervention               run.Intervened
	InterventionAfter          int
	VerifiedBeforeIntervention run.Verified
	// Approvals are what the user has accepted of the task's change so far.
	Approvals Approvals
	// FollowUps holds, for each of the user's follow-up requests, the iteration that it followed.
	FollowUps []int
	// ResumedAfter is the last iteration after which the user resumed a run that was stuck or out of steps.
	// Iterations up to that one no longer count towards being stuck.
	ResumedAfter int

	// Plan and Draft are what the agent submitted last, and Review is the user's decision about that.
	Plan   run.Planned
	Draft  run.SpecDrafted
	Review run.Intervened

	started  map[stageKey]bool
	results  map[resultKey]run.EventData
	verdicts map[int][]run.Verdict
}

// Approvals outlast the iteration that they were given for. Each holds until the thing that it approves changes.
type Approvals struct {
	Tests []run.ApprovedTests
	// UnprovenTree is the git tree of the change that the user has accepted without a proof.
	UnprovenTree string
}

// Result returns the result that a stage had in an iteration, if there is one. The stages before the work are in
// iteration 0. Inspection and delivery never have a stored result, because they are repeated on every resume.
func Result[T run.EventData](task TaskState, iteration int) (result T, ok bool) {
	result, ok = task.results[resultKey{result.Kind(), iteration}].(T)
	return result, ok
}

// Verdicts returns the judges' verdicts on an iteration.
func (t TaskState) Verdicts(iteration int) []run.Verdict { return t.verdicts[iteration] }

// Report returns the agent's report on its last iteration, or "" if the agent did not finish that.
func (t TaskState) Report() string {
	work, _ := Result[run.WorkFinished](t, t.Iteration)
	return work.Report
}

// Reports returns the agent's reports for each request: first for the task itself, and then for each follow-up.
func (t TaskState) Reports() [][]run.WorkReport {
	byRequest := make([][]run.WorkReport, len(t.FollowUps)+1)
	for iteration := 1; iteration <= t.Iteration; iteration++ {
		if work, _ := Result[run.WorkFinished](t, iteration); work.Report != "" {
			request, _ := slices.BinarySearch(t.FollowUps, iteration)
			report := run.WorkReport{Text: work.Report, Repair: t.started[stageKey{run.StageRepair, iteration}]}
			byRequest[request] = append(byRequest[request], report)
		}
	}
	return byRequest
}

// IsOpened reports whether a subtask has started.
func (t TaskState) IsOpened() bool { return t.Opened.Base != "" }

// IsClosed reports whether a subtask has ended.
func (t TaskState) IsClosed() bool { return t.Closed.Outcome != "" }

// WorksApart reports whether the task is a parallel one whose change is not yet on the plan's head.
func (t TaskState) WorksApart() bool { return t.Opened.Parallel && t.Rebased.Checkpoint == "" }

// LastWork returns the files with which a closed task has ended, unless they may have the markers of a conflict.
// In that case it returns the files from before the merge.
func (t TaskState) LastWork() run.Commit {
	if t.Rebased.Conflicts != nil {
		return t.Heads[0]
	}
	return t.Heads[max(0, t.CurrentChain()-1)]
}

// IsOmitted reports whether the user has told the run to continue without the task.
func (t TaskState) IsOmitted() bool {
	return t.Closed.Outcome != run.Done && t.Intervention.Action == run.Skip
}

// Head returns the task's last checkpoint, or "" if it has none.
func (t TaskState) Head() run.Commit { return t.Heads[t.CurrentChain()] }

// CurrentChain returns the index in Heads of the chain that the next checkpoint extends.
func (t TaskState) CurrentChain() int { return len(t.Heads) - 1 }

// NextChain returns the index in Heads that a new chain will have.
func (t TaskState) NextChain() int { return len(t.Heads) }

func (t *TaskState) apply(event run.Event) {
	switch data := event.Data.(type) {
	case run.StageStarted:
		t.started = with(t.started, stageKey{data.Stage, event.Iteration}, true)
		t.Iteration = max(t.Iteration, event.Iteration)
	case run.Scanned, run.Prepared, run.WorkFinished:
		t.setResult(event)
	case run.Applied:
		t.setResult(event)
		t.startChain(data.Checkpoint)
	case run.Verified:
		t.setResult(event)
		t.Verified, t.VerifiedAt = data, event.At
	case run.Proved:
		t.setResult(event)
		t.Verified.Proof = data
	case run.Judged:
		t.Verified.Evals = append(slices.Clip(t.verdicts[event.Iteration]), data.Verdict)
		t.verdicts = with(t.verdicts, event.Iteration, t.Verified.Evals)
	case run.CallFailed:
		t.Used = run.Usage{Tokens: t.Used.Tokens + data.Bill.Tokens.Total(), WorkTime: data.WorkTime}
	case run.Replied:
		t.Used = run.Usage{Tokens: t.Used.Tokens + data.Bill.Tokens.Total(), WorkTime: data.WorkTime}
		t.LastCalls = data.Calls
	case run.StepFinished:
		t.Used.WorkTime = data.WorkTime
		if data.Checkpoint != "" {
			t.Snapshot = data.Snapshot
			t.setHead(t.CurrentChain(), data.Checkpoint)
		}
	case run.TaskOpened:
		t.Opened = data
		t.setHead(0, cmp.Or(data.Start, data.Base))
	case run.Rebased:
		t.Rebased, t.RebasedIn = data, event.Iteration
		if data.Checkpoint != t.Head() {
			t.Heads = append(slices.Clip(t.Heads), data.Checkpoint)
		}
	case run.TaskClosed:
		t.Closed, t.Heads = data, append(slices.Clip(t.Heads), cmp.Or(data.Head, t.Opened.Base))
	case run.Planned:
		t.Plan, t.Review = data, run.Intervened{}
	case run.SpecDrafted:
		t.Draft, t.Review = data, run.Intervened{}
	case run.Intervened:
		t.intervene(data)
	case run.Ended:
		if data.Ending == run.HaltStuck || data.Ending == run.HaltSteps {
			t.ResumedAfter = t.Iteration
		}
		if work, _ := Result[run.WorkFinished](*t, t.Iteration); work.CutShort != nil && data.Outcome == run.Halted {
			t.reopen() // A resume gives the agent more room to finish.
		}
	}
	if t.Verified.Failed() {
		t.LastRejected = t.Verified
	}
}

func (t *TaskState) setResult(event run.Event) {
	t.results = with(t.results, resultKey{event.Data.Kind(), event.Iteration}, event.Data)
}

func (t *TaskState) setHead(chain int, head run.Commit) {
	t.Heads = slices.Clone(t.Heads)
	t.Heads[chain] = head
}

func (t *TaskState) startChain(head run.Commit) {
	t.Snapshot, t.Heads = run.Snapshot{}, append(slices.Clip(t.Heads), head)
}

// reopen forgets the results of the last iteration, so that its work continues and is then verified again.
func (t *TaskState) reopen() {
	t.results = without(t.results, resultKey{run.WorkFinished{}.Kind(), t.Iteration})
	t.results = without(t.results, resultKey{run.Verified{}.Kind(), t.Iteration})
	t.results = without(t.results, resultKey{run.Proved{}.Kind(), t.Iteration})
	t.verdicts = without(t.verdicts, t.Iteration)
}

func (t *TaskState) intervene(user run.Intervened) {
	switch user.Action {
	case run.Answer:
		// The agent reads an answer within its current assignment, even if the model had ended its turn.
		t.reopen()
	case run.ApprovePlan, run.Revise, run.RejectPlan:
		t.Review = user
	case run.HintPlan, run.Retry, run.Skip:
		// These actions are for the tasks of the plan. [State.Apply] passes them on.
	default:
		t.updateApprovals(user.Action)
		t.Intervention, t.InterventionAfter, t.VerifiedBeforeIntervention = user, t.Iteration, t.Verified
		if user.Commit != "" {
			t.startChain(user.Commit)
		}
		if user.Action == run.FollowUp {
			t.FollowUps = append(slices.Clip(t.FollowUps), t.Iteration)
			// The base is now the delivered branch, and the gates have not run on that.
			t.results = without(t.results, resultKey{kind: run.Prepared{}.Kind()})
		}
	}
}

// updateApprovals keeps what an action approves, so that the last verification no longer fails because of it.
func (t *TaskState) updateApprovals(action run.Action) {
	switch action {
	case run.ApproveTests:
		t.Approvals.Tests = append(slices.Clip(t.Approvals.Tests), t.Verified.TestEdits(t.Head()))
		t.Verified.Gates = run.ApproveGates(t.Verified.Gates)
	case run.ApproveUnproven:
		t.Approvals.UnprovenTree = t.Verified.Tree
		t.Verified.Proof.Required = false
	case run.OverruleJudge:
		t.Verified.Evals = run.Overrule(t.Verified.Evals)
	case run.FollowUp, run.RejectUnproven:
		t.Approvals = Approvals{} // The change has become the base, or has been dropped.
	case run.HintRepair:
		// No check has objected since the approval, so the user has stepped in to take it back.
		if t.Intervention.Action.ApprovesChange() && !t.Verified.Failed() {
			t.Approvals = Approvals{}
		}
	default:
	}
}
