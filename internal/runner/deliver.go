package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/deliver"
	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/task"
	"pawl/internal/tend"
	"pawl/internal/text"
)

// delivery is the deliver stage.
type delivery struct {
	p       *pipeline
	scanned run.Scanned
	// failure is the error with which the work ended, or nil.
	failure error
	// changeReport, if set, describes the pull request in place of the run's report.
	changeReport string
}

// deliver publishes what the run has produced. Only a verified change becomes a branch or a pull request.
// The one exception is a draft pull request for an issue, which says that its edits to the tests need approval.
func (d delivery) deliver(ctx context.Context) (delivered run.Delivered, err error) {
	rec := d.p.journal
	spec, ended := rec.Spec(), rec.State().DecidedEnd
	done := ended.Outcome == run.Done
	if spec.Kind == run.KindInterview {
		// An accepted spec is saved even if its gates could not be tried, and only once, because the user may edit it.
		delivered.File = rec.Summary().File
		if main := rec.State().Main(); main.Review.Action == run.ApprovePlan && delivered.File == "" {
			delivered.File, err = config.SaveGoal(spec.Root, main.Draft.Name, main.Draft.Text)
		}
		return delivered, err
	}
	if spec.Kind != run.KindLoop && !d.scanned.WorkItem.IsFollowUp {
		d.scanned.WorkItem = goalWorkItem(rec.Summary().ID) // A rewound run has inherited another run's scan.
	}

	draft := ended.Ending == run.WaitTestsChanged && d.scanned.WorkItem.Closes != 0
	resultCommit := spec.Base.Commit
	if spec.Level.Writes() && (done || draft) {
		resultCommit = task.ResultOf(rec).LastCheckpoint
	}
	report, err := d.finishReport(ctx, resultCommit, ended)
	if err != nil {
		return delivered, err
	}
	if spec.Report == run.ReportToIssue {
		d.changeReport = report.Change
	}
	if delivered, err = d.deliverChange(ctx, resultCommit, report.Commit, draft); err != nil {
		return delivered, err
	}
	issue, err := d.updateForge(ctx, delivered, ended)
	delivered.URL = cmp.Or(delivered.URL, issue)
	return delivered, deliver.WrapForgeError(err)
}

// finishReport completes a rule-based report, and returns it. For any other report, it returns only the commit
// message.
func (d delivery) finishReport(ctx context.Context, commit run.Commit, ended run.Ended) (pattern.Report, error) {
	rec := d.p.journal
	reporter, ok := d.p.pattern.(pattern.Reporter)
	if !ok {
		return pattern.Report{Commit: d.message(len(rec.State().Main().FollowUps)).String()}, nil
	}
	files, err := d.p.checkouts.Files(ctx, commit)
	if err != nil {
		return pattern.Report{}, err
	}
	result := pattern.Result{Scanned: d.scanned, Files: files, Omitted: rec.State().OmittedChanges}
	result.ChildRuns = rec.Summary().Children
	if ended.Outcome == run.Done {
		result.AgentReport, result.NoReportReason = task.ResultOf(rec).Report, rec.Spec().NoModelReason
	} else {
		result.NoReportReason = ended.Detail
	}
	report, err := reporter.Report(ctx, environment{p: d.p}, result)
	if err != nil {
		return pattern.Report{}, err
	}
	report.Commit = deliver.WithPrefix(rec.Spec().Commit.Prefix, text.SanitizePlainText(rec.RedactText(report.Commit)))
	return report, rec.Add(ctx, run.Reported{Text: report.Text, Findings: report.Keys, Alerts: report.Alerts})
}

// message returns what a commit says about one request. Request 0 is the run's task, and the others are follow-ups.
// @mentions and "Fixes #N" are kept only in the text that the user has given to a goal.
func (d delivery) message(request int) deliver.Message {
	rec := d.p.journal
	spec, summary, state := rec.Spec(), rec.Summary(), rec.State()
	message := deliver.Message{Prefix: spec.Commit.Prefix, Reports: d.reports()[request]}
	switch prompt := rec.RedactText(spec.Prompt); {
	case request > 0:
		message.Task = state.FollowUp
	case spec.Kind == run.KindGoal && !d.scanned.WorkItem.IsFollowUp:
		message.Task = prompt
	default:
		message.Task = text.SanitizePlainText(cmp.Or(d.scanned.WorkItem.Title, prompt))
	}
	switch {
	case d.scanned.Merge != nil && !tend.HasFeedback(d.scanned):
		message.SubjectFromTask = true
	case request < len(state.Main().FollowUps):
	case state.Main().Intervention.Action == run.Fix:
		message.Caveat = "The user finished this change. The agent's report is from before that:"
	case summary.CutShort != "":
		message.Caveat = run.CutShortNotice(summary.CutShort)
	}
	if message.Reports == nil && message.Caveat != "" {
		message.Reports = []run.WorkReport{{Text: summary.Report}} // These are the last words of an agent that was stopped.
	}
	return message
}

// deliverChange delivers resultCommit as a pull request or a local branch, unless it has the same files as the base.
func (d delivery) deliverChange(
	ctx context.Context, resultCommit run.Commit, message string, draft bool,
) (run.Delivered, error) {
	rec := d.p.journal
	spec, summary := rec.Spec(), rec.Summary()
	changed, err := d.p.checkouts.Store().Compare(spec.Base.Commit, resultCommit).Files(ctx)
	if err != nil || len(changed) == 0 {
		return run.Delivered{}, err
	}
	if spec.Tier == run.TierTrial {
		return run.Delivered{Commit: resultCommit}, nil // The change stays in the store, for the hidden tests.
	}
	commit, err := d.finalCommit(ctx, resultCommit, message)
	if err != nil {
		return run.Delivered{}, err
	}
	base := spec.Base
	if top := rec.State().Stack.Top; top.Commit == commit {
		return run.Delivered{Branch: top.Branch, Commit: top.Commit, URL: top.URL}, nil // The features are the whole epic.
	} else if top.URL != "" {
		base.Commit, base.Branch = top.Commit, top.Branch
	}
	stem := branchStem(cmp.Or(spec.Loop, summary.Title))
	change := deliver.Change{
		Run:      summary.ID,
		Started:  rec.Events()[0].At,
		WorkItem: d.scanned.WorkItem,
		Base:     base,
		Worker:   spec.OtherWorker(),
		Commit:   commit,
		Earlier:  summary.Commit,
		Branch:   stem,
		Title:    text.FirstLine(message, 120),
		Draft:    draft,
		Force:    spec.Force,
	}
	if merge := d.scanned.Merge; merge != nil {
		change.PullHead, change.KeepsAutoMerge = merge.Head, summary.Steps == 0 && summary.Interventions == 0
	}
	if spec.OpensPullRequest {
		delivered, err := d.openPull(ctx, change)
		declined, ok := errors.AsType[deliver.DeclinedError](err)
		if !ok {
			return delivered, err
		}
		// The change has been paid for, so unless it is unverified or unwanted, it is kept as a local branch.
		err = rec.Note(ctx, "the change is not pushed: "+declined.Why)
		if err != nil || draft || declined.ClosedByMaintainer {
			return run.Delivered{}, err
		}
	}
	if change.Branch = summary.Branch; change.Branch == "" || summary.URL != "" {
		change.Branch = fmt.Sprintf("%s-%s", stem, summary.ID)
	}
	proposal, err := d.p.publisher.Branch(ctx, change)
	return run.Delivered{Branch: proposal.Branch, Commit: proposal.Commit}, err
}

func (d delivery) openPull(ctx context.Context, change deliver.Change) (_ run.Delivered, err error) {
	rec := d.p.journal
	if change.WorkItem.Name != "" {
		change.Branch += "-" + change.WorkItem.Name
	}
	prompt := rec.RedactText(rec.Spec().Prompt)
	if followUp := rec.State().FollowUp; followUp != "" {
		change.Title, prompt = d.message(0).Subject(), prompt+"\n\nThen: "+followUp
	}
	if change.AutoMerge, err = d.p.merger.Allows(ctx, change.WorkItem, change.Commit); err != nil {
		return run.Delivered{}, err
	}
	if change.Body, err = d.describe(ctx, change, cmp.Or(change.WorkItem.Task, prompt)); err != nil {
		return run.Delivered{}, err
	}
	proposal, err := d.p.publisher.PullRequest(ctx, change)
	if err == nil && proposal.Status == run.ProposalClosed {
		err = rec.Note(ctx, "someone has closed "+proposal.URL+", and it stays closed")
	}
	if _, declined := errors.AsType[deliver.DeclinedError](err); !declined {
		err = deliver.WrapForgeError(err)
	}
	return run.Delivered{Branch: proposal.Branch, Commit: change.Commit, URL: proposal.URL}, err
}

// finalCommit commits whatever the tasks of a plan have not committed, on top of what they have.
func (d delivery) finalCommit(ctx context.Context, resultCommit run.Commit, message string) (run.Commit, error) {
	rec, store := d.p.journal, d.p.checkouts.Store()
	parent := task.ResultOf(rec).LastPlanCommit
	summary := rec.Summary()
	rest, err := store.Compare(parent, resultCommit).Files(ctx)
	// The commits of a plan's tasks cannot say that a judge was overruled later, so an empty commit does.
	if err != nil || len(rest) == 0 && run.Overruled(summary.Evals) == nil {
		return parent, err
	}
	message = deliver.WithOverruled(deliver.WithProof(message, summary.Proof), summary.Evals)
	message = deliver.WithFooter(message, summary.Gates, summary.ID)
	// The commit is dated at its verification, so delivering again makes the same commit.
	parents := []run.Commit{parent}
	if merge := d.scanned.Merge; merge != nil {
		parents = []run.Commit{merge.Head, parent}
	}
	return d.p.checkouts.CommitOnto(ctx, parents, resultCommit, message, rec.State().Main().VerifiedAt)
}

// updateForge makes the remaining writes to the forge. It returns the URL of the loop's issue if it has updated that.
func (d delivery) updateForge(ctx context.Context, delivered run.Delivered, ended run.Ended) (issue string, err error) {
	rec, publisher := d.p.journal, d.p.publisher
	summary := rec.Summary()
	var rejection string
	switch action := rec.State().Main().Intervention.Action; {
	case action == run.RejectTests:
		rejection = "its edits to the tests were rejected"
	case action == run.RejectUnproven && d.scanned.WorkItem.Closes != 0:
		rejection = "it is unproven, and was rejected" // The run has opened a draft, for its edits to the tests.
	}
	if rejection != "" && summary.URL != "" {
		if err := pulls.Reject(ctx, publisher.Tracker, d.scanned.WorkItem.ID, rejection); err != nil {
			return "", err
		}
	}
	hasReport := summary.Report != "" && (ended.Outcome == run.Done || summary.PawlWroteReport)
	// A pattern's own report is about all its findings, so only the parent has one for the issue.
	isPart := summary.PawlWroteReport && rec.Spec().Assigned != nil
	if rec.Spec().Report == run.ReportToIssue && hasReport && !isPart && !d.scanned.WorkItem.IsFollowUp {
		report := deliver.Report{
			Run:    summary.ID,
			Text:   summary.Report,
			Footer: deliver.Receipt(summary) + " " + delivered.URL,
			Folds:  summary.PawlWroteReport,
			Alerts: summary.Alerts,
		}
		if issue, err = publisher.Report(ctx, report); err != nil {
			return "", err
		}
	}
	commenter, ok := d.p.pattern.(pattern.Commenter)
	if !ok {
		return issue, nil
	}
	runEnd := pattern.RunEnd{Scanned: d.scanned, Run: summary, GaveUp: d.p.gaveUp(d.failure)}
	runEnd.Reports = slices.Concat(rec.State().Main().Reports()...)
	if delivered.Commit != "" {
		start := rec.Spec().Base.Commit
		if merge := d.scanned.Merge; merge != nil {
			start = merge.Head
		}
		if runEnd.Changed, err = d.p.checkouts.Store().Compare(start, delivered.Commit).Files(ctx); err != nil {
			return issue, err
		}
	}
	runEnd.Run.Apply(run.Event{Data: delivered})
	runEnd.Run.Apply(run.Event{Data: ended})
	if runEnd.GaveUp {
		if runEnd.Parked, err = d.p.history().WouldPark(ctx, d.scanned.Fingerprint); err != nil {
			return issue, err
		}
	}
	return issue, commenter.Comment(ctx, environment{p: d.p}, runEnd)
}

// branchStem returns the start of the name of every branch for a loop or a goal.
func branchStem(name string) string { return git.BranchPrefix + cmp.Or(text.Slug(name), "change") }
