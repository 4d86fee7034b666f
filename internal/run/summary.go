package run

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Apply brings the summary up to date with one more event. A Run is its events
// applied in order, except that the ledger's charges have the last word on
// money: they also count a call that never came to be recorded.
func (r *Run) Apply(event Event) {
	if plan, ok := event.Data.(Planned); ok {
		r.applyPlan(event.Task, plan.Tasks)
	}
	if event.IsSubtask() {
		r.applyToTask(event)
		return
	}
	switch f := event.Data.(type) {
	case Admitted:
		r.Model, r.Cap, r.Level = f.Spec.Model, f.Spec.RunCap(), f.Spec.Level
		if r.Agent = f.Spec.Agent.Name; f.Spec.Agent.Unmetered {
			r.Model, r.Unmetered = "", true
		}
		r.Load.StepLimit, r.Load.Window, r.HasEvals = f.Spec.Limits.Steps, f.Spec.Window, len(f.Spec.Evals) > 0
		// A follow-up to what was delivered moves the spec's base, and not the run's.
		if r.Branch == "" {
			r.Base = f.Spec.Base.Commit
		}
	case StageStarted:
		if f.Stage == StageRepair && !f.Restarted {
			r.Repairs++
			r.Load.InRound = 0
		}
		if f.Stage == StageWork || f.Stage == StageRepair {
			r.Retried, r.CutShort = r.Retried || event.Iteration > 1, ""
			r.Gates, r.ChangedTests, r.Evals = []GateResult{}, nil, nil // What they showed says nothing of the code to come.
		}
	case Scanned:
		r.Title = cmp.Or(f.WorkItem.Title, r.Title)
	case Reported:
		if r.Report, r.RuleBased = f.Text, true; f.Findings != nil {
			r.Findings = f.Findings
		}
	case SpecDrafted:
		r.Report, r.RuleBased = f.Text, true
	case Planned:
		r.Load.InRound = 0
	case Applied:
		r.Checkpoint, r.CutShort = f.Checkpoint, ""
	case Prepared:
		r.Gates = append([]GateResult{}, f.Gates...)
	case CallFailed:
		r.Cost += f.Bill.Cost
	case RoundStarted:
		r.Load.InRound = 0
	case Judged:
		r.Cost += f.Cost
		if r.Kind != KindCalibrate {
			r.Evals = append(slices.DeleteFunc(slices.Clone(r.Evals), func(v Verdict) bool { return v.Name == f.Name }), f.Verdict)
		}
	case Replied:
		r.Load.step(f.Bill.Tokens)
		if r.Cost, r.Steps = r.Cost+f.Bill.Cost, r.Steps+1; f.Complete() && !r.RuleBased && f.Model == "" {
			r.Report = cmp.Or(strings.TrimSpace(f.Text), r.Report)
		}
	case StepFinished:
		if f.Tree != "" {
			r.Checkpoint = f.Checkpoint
		}
	case WorkFinished:
		if !r.RuleBased {
			r.Report = cmp.Or(f.Report, r.Report)
		}
		if f.CutShort != nil {
			r.CutShort = f.CutShort.Reason
		}
	case Verified:
		r.Gates, r.ChangedTests = f.Gates, f.ChangedTests
	case Concluded:
		r.Undelivered = true
	case Delivered:
		r.Undelivered, r.File = false, f.File
		r.Branch, r.Commit, r.URL = cmp.Or(f.Branch, r.Branch), cmp.Or(f.Commit, r.Commit), cmp.Or(f.URL, r.URL)
	case Intervened:
		r.intervene(f)
	case Noted:
		r.Notes = append(r.Notes, f.Text)
	case Rewound:
		r.Undelivered, r.Inherited = false, f.Step
		r.Cost, r.Steps, r.Repairs, r.Interventions, r.Resumes, r.From = 0, 0, 0, 0, 0, f.From
	case Resumed:
		if r.Report == r.Question {
			r.Report = ""
		}
		r.Ending, r.Detail, r.Question, r.ResumeAt, r.Ended = Ending{Outcome: Running}, "", "", time.Time{}, time.Time{}
		r.Resumes, r.PendingChanges, r.Involuntary, r.QuestionKind = r.Resumes+1, "", false, ""
	case Ended:
		r.Involuntary, r.QuestionKind = f.Involuntary, f.QuestionKind
		r.Unmetered = r.Unmetered && f.Outcome != Skipped // That is known to have cost nothing.
		r.Ending, r.Detail, r.Question, r.ResumeAt, r.Ended = f.Ending, f.Detail, f.Question, f.Until, event.At
		if r.SameAs, r.Handoff, r.PendingChanges = f.SameAs, f.Handoff, f.PendingChanges; !r.RuleBased {
			r.Report = cmp.Or(f.Question, r.Report)
		}
	}
}

func (r *Run) intervene(f Intervened) {
	r.Interventions++
	r.Undelivered = false
	r.Checkpoint = cmp.Or(f.Commit, r.Checkpoint)
	if f.Action == Fix {
		r.CutShort = "" // The user has finished the change.
	}
	if f.Action == Skip {
		r.Tasks = slices.Clone(r.Tasks)
		for i, t := range r.Tasks {
			r.Tasks[i].Omitted = t.Omitted || t.Agent == "" && t.Outcome != Done && t.Outcome != Running && t.Outcome != ""
		}
	}
	if f.Action == Approve {
		// What counts now is the first run of the gates, with the change's own tests, and that passed.
		r.Gates = slices.Clone(r.Gates)
		for i, gate := range r.Gates {
			r.Gates[i] = GateResult{Name: gate.Name, Run: gate.Run, Passed: true, Base: gate.Base, Approved: !gate.Passed}
		}
	}
}

// OnlyDeliveryLeft reports whether a run was stopped in its delivery, by the forge or from outside, so that resuming it needs no model.
func (r *Run) OnlyDeliveryLeft() bool {
	return r.Undelivered && !r.Pruned && (r.Ending == ErrorForge || r.Outcome == Interrupted)
}
