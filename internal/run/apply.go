package run

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Apply updates the summary with one more event. It never overwrites the elements of a slice, so earlier copies of the
// run stay unchanged.
//
// A Run is the result of applying its events in order, except that the ledger takes the cost from its charges. Those
// also include any call whose event was never recorded.
func (r *Run) Apply(event Event) {
	if number := event.Attempt(); number > 0 {
		r.applyToAttempt(number, event)
		return
	}
	r.Checkpoint = cmp.Or(event.RunCheckpoint(), r.Checkpoint)
	if plan, ok := event.Data.(Planned); ok {
		r.applyPlan(event.Task, plan.Tasks)
	}
	if event.IsSubtask() {
		r.applyToTask(event)
		return
	}
	switch data := event.Data.(type) {
	case Admitted:
		r.applySpec(data.Spec)
	case StageStarted:
		r.applyStageStart(data, event.Iteration)
	case Scanned:
		r.Title, r.WorkURL = cmp.Or(data.WorkItem.Title, r.Title), data.WorkItem.URL
		r.applyChildWork(data)
	case ChildEnded:
		r.applyChildEnd(data)
	case TaskScored:
		r.applyScore(data)
	case Reported:
		r.Report = data.Text
		r.PawlWroteReport = true
		r.Alerts = data.Alerts
		if data.Findings != nil {
			r.Findings = data.Findings
		}
	case SpecDrafted:
		r.Report = data.Text
		r.PawlWroteReport = true
	case Planned, RoundStarted:
		r.RoundUsage.InRound = 0
	case Applied:
		r.CutShort = ""
	case Prepared:
		r.Gates = withoutLogs(data.Gates)
	case CallFailed:
		r.Cost += data.Bill.Cost
	case Replied:
		r.applyReply(data)
	case WorkFinished:
		r.setAgentReport(data.Report)
		if data.CutShort != nil {
			r.CutShort = data.CutShort.Reason
		}
	case Verified:
		r.Gates = withoutLogs(data.Gates)
		r.ChangedTests = data.ChangedTests
		r.Proof = nil
		r.Evals = nil // They were about other files, as before the user's own fix.
	case Proved:
		r.Proof = &data.Proof
		r.Gates = slices.Clone(r.Gates)
		for i := range r.Gates {
			r.Gates[i].Proved = data.Verdict == Proven || data.Verdict == Covered
		}
	case Judged:
		r.applyVerdict(data)
	case EndDecided:
		r.Undelivered = true
	case Delivered:
		r.applyDelivery(data)
	case Intervened:
		r.applyIntervention(data)
	case Noted:
		r.Notes = append(r.Notes, data.Text)
	case Rewound:
		r.applyRewind(data)
	case Enqueued:
		r.Ending = Queued
	case Resumed:
		r.applyResume()
	case Ended:
		r.applyEnd(data, event.At)
	}
}

func (r *Run) applySpec(spec Spec) {
	r.Level = spec.Level
	r.Parent = spec.Parent
	r.Tier = spec.Tier
	r.applyBenchmark(spec.Benchmark)
	r.MaintenanceOnly = spec.MaintenanceOnly
	r.Cap = spec.RunCap()
	r.Agent = spec.Agent.Name
	r.Model = spec.Model
	if spec.Agent.Unmetered {
		r.Model = ""
		r.Unmetered = true
	}
	r.RoundUsage.StepLimit = spec.Limits.Steps
	r.RoundUsage.Window = spec.Window
	r.HasEvals = len(spec.Evals) > 0
	// A follow-up to a delivered change moves the spec's base, but the run keeps its original base.
	if r.Branch == "" {
		r.Base = spec.Base.Commit
	}
}

// isNewRepair reports whether the event starts a repair that has not been counted yet.
func (s StageStarted) isNewRepair() bool { return s.Stage == StageRepair && !s.Restarted }

func (r *Run) applyStageStart(start StageStarted, iteration int) {
	if start.isNewRepair() {
		r.Repairs++
		r.RoundUsage.InRound = 0
	}
	if start.Stage != StageWork && start.Stage != StageRepair {
		return
	}
	r.Retried = r.Retried || iteration > 1
	r.CutShort = ""
	// The code is about to change, so earlier results say nothing about it.
	r.Gates = []GateResult{}
	r.ChangedTests = nil
	r.Proof = nil
	r.Evals = nil
}

func (r *Run) applyReply(reply Replied) {
	r.RoundUsage.addStep(reply.Bill.Tokens)
	r.Cost += reply.Bill.Cost
	r.Steps++
	if reply.Complete() && reply.Model == "" {
		r.setAgentReport(strings.TrimSpace(reply.Text))
	}
}

// setAgentReport makes the agent's text the report, unless the text is empty or the report is rule-based.
func (r *Run) setAgentReport(text string) {
	if text != "" && !r.PawlWroteReport {
		r.Report = text
	}
}

// RunCheckpoint returns the commit that has the run's files after the event, or "" if the event does not change them.
// The files of a task that works apart are not the run's, because they lack what other tasks have finished meanwhile.
func (e Event) RunCheckpoint() Commit {
	switch data := e.Data.(type) {
	case StepFinished:
		if data.Tree != "" && !data.Apart {
			return data.Checkpoint
		}
	case TaskClosed:
		if !data.Apart {
			return data.Head
		}
	case Applied:
		return data.Checkpoint
	case Stacked:
		return data.Commit
	}
	return ""
}

func (r *Run) applyVerdict(judged Judged) {
	r.Cost += judged.Cost
	if r.Kind == KindCalibrate {
		return // The verdicts are about labelled cases, not about this run's result.
	}
	r.Evals = withVerdict(r.Evals, judged.Verdict)
}

func (r *Run) applyDelivery(delivered Delivered) {
	r.Undelivered = false
	r.File = delivered.File
	if delivered.Commit != "" {
		r.URL = "" // A change that could not be pushed is not in the pull request of the run's earlier change.
		r.setChosen(true)
	}
	r.Branch = cmp.Or(delivered.Branch, r.Branch)
	r.Commit = cmp.Or(delivered.Commit, r.Commit)
	r.URL = cmp.Or(delivered.URL, r.URL)
}

func (r *Run) applyIntervention(intervention Intervened) {
	r.Interventions++
	r.Rejected = intervention.Action.RejectsChange() || intervention.Action == RejectPlan
	r.Undelivered = false
	r.Checkpoint = cmp.Or(intervention.Commit, r.Checkpoint)
	switch intervention.Action {
	case RejectTests, RejectUnproven:
		r.setChosen(false)
	case Fix:
		r.CutShort = "" // The user has finished the change.
	case Skip:
		r.Tasks = slices.Clone(r.Tasks)
		for i, t := range r.Tasks {
			endedUnfinished := t.Outcome != "" && t.Outcome != Running && t.Outcome != Done
			if t.Agent == "" && endedUnfinished {
				r.Tasks[i].Omitted = true
			}
		}
	case ApproveTests:
		r.Gates = ApproveGates(r.Gates)
	case OverruleJudge:
		r.Evals = Overrule(r.Evals)
	default:
	}
}

// applyRewind resets the counters, because the events so far count for the run that they were copied from.
func (r *Run) applyRewind(rewound Rewound) {
	r.From = rewound.From
	r.InheritedSteps = rewound.Step
	r.Rejected = false
	r.Undelivered = false
	r.Cost = 0
	r.Steps = 0
	r.Repairs = 0
	r.Interventions = 0
	r.Resumes = 0
}

func (r *Run) applyResume() {
	if r.Report == r.Question {
		r.Report = ""
	}
	if r.Ending != Queued {
		r.Resumes++
	}
	r.Rejected = false
	r.Ending = Ending{Outcome: Running}
	r.Ended = time.Time{}
	r.Detail = ""
	r.Question = ""
	r.QuestionKind = ""
	r.ResumeAt = time.Time{}
	r.PendingChanges = ""
	r.Involuntary = false
	r.AtParentCap = false
	r.RefusedKey = false
}

func (r *Run) applyEnd(ended Ended, at time.Time) {
	r.Ending = ended.Ending
	r.Ended = at
	r.Detail = ended.Detail
	r.Question = ended.Question
	r.QuestionKind = ended.QuestionKind
	r.ResumeAt = ended.Until
	r.PendingChanges = ended.PendingChanges
	r.Involuntary = ended.Involuntary
	r.AtParentCap = ended.AtParentCap
	r.RefusedKey = ended.RefusedKey
	r.SameAs = ended.SameAs
	r.Handoff = ended.Handoff
	r.setAgentReport(ended.Question)
	if ended.Outcome == Skipped {
		r.Unmetered = false // A skipped run is known to have cost nothing.
	}
}

// applyToTask is [Run.Apply] for an event of a task below the main task.
func (r *Run) applyToTask(event Event) {
	r.Tasks = slices.Clone(r.Tasks)
	t := r.findOrAddTask(event.Task)
	var cost Money
	switch data := event.Data.(type) {
	case TaskOpened:
		t.Title = taskTitle(data.Text)
		t.Agent = data.Agent
		t.Ending = Ending{Outcome: Running}
	case StageStarted:
		if data.isNewRepair() {
			t.Repairs++
			r.Repairs++
		}
	case CallFailed:
		cost = data.Bill.Cost
	case Judged:
		cost = data.Cost
	case Replied:
		cost = data.Bill.Cost
		t.Steps++
		r.Steps++
	case TaskClosed:
		t.Ending = data.Ending
		if data.Outcome == Done && t.Agent == "" {
			t.Commit = data.Head
		}
	}
	t.Cost += cost
	r.Cost += cost
}

// applyPlan adds a plan's tasks. They replace the unstarted tasks of any earlier plan that the user sent back.
func (r *Run) applyPlan(parent string, plan []PlanItem) {
	r.Tasks = slices.DeleteFunc(slices.Clone(r.Tasks), func(t Task) bool {
		return t.Outcome == "" && strings.HasPrefix(t.Name, parent+"/")
	})
	for _, item := range plan {
		t := r.findOrAddTask(parent + "/" + item.ID)
		t.Title = taskTitle(item.Task)
		t.After = item.After
	}
}

// findOrAddTask returns the named task, and first adds it to r.Tasks if it is new.
func (r *Run) findOrAddTask(name string) *Task {
	i := slices.IndexFunc(r.Tasks, func(t Task) bool { return t.Name == name })
	if i < 0 {
		i = newTaskIndex(r.Tasks, name)
		r.Tasks = slices.Insert(r.Tasks, i, Task{Name: name})
	}
	return &r.Tasks[i]
}

// newTaskIndex returns where a new task belongs in the tree. A later try of a task follows the earlier tries and
// their subtasks. Any other task follows everything else below its parent.
func newTaskIndex(tasks []Task, name string) int {
	slash := max(0, strings.LastIndexByte(name, '/'))
	hash := strings.LastIndexByte(name, '#')
	isRetry := hash > slash
	prefix := name[:slash]
	if isRetry {
		prefix = name[:hash]
	}
	for i, t := range slices.Backward(tasks) {
		rest, ok := strings.CutPrefix(t.Name, prefix)
		if ok && (rest == "" || rest[0] == '/' || isRetry && rest[0] == '#') {
			return i + 1
		}
	}
	return len(tasks)
}

// taskTitle returns the first line of a task's text, shortened if necessary.
func taskTitle(text string) string {
	const longest = 72
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if runes := []rune(line); len(runes) > longest {
		return string(runes[:longest-1]) + "…"
	}
	return line
}
