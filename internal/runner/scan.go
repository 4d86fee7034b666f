package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/autonomy"
	"pawl/internal/deliver"
	"pawl/internal/epic"
	"pawl/internal/history"
	"pawl/internal/pattern"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/text"
)

// withheldSuffix marks the digest of findings that were reported but not fixed, for example because max_open was
// reached. It is stored.
const withheldSuffix = " withheld"

// scanner is the scan stage, which looks for work without calling a model.
type scanner struct{ p *pipeline }

// scan takes care of the loop's earlier pull requests, and then looks for new work.
func (s scanner) scan(ctx context.Context) (run.Scanned, error) {
	if err := s.p.journal.Note(ctx, s.p.journal.Spec().Notes...); err != nil {
		return run.Scanned{}, err
	}
	if s.p.journal.Spec().Parent != "" {
		return s.findWork(ctx) // The parent has taken care of the pull requests.
	}
	if err := s.maintainPulls(ctx); err != nil {
		return run.Scanned{}, err
	}
	return s.findWork(ctx)
}

// maintainPulls learns what became of earlier changes, reverts merges that broke CI, and merges what is ready.
// The level is chosen in between, because a revert lowers it and a merge needs it.
func (s scanner) maintainPulls(ctx context.Context) error {
	if err := s.refreshProposals(ctx); err != nil {
		return err
	}
	if err := s.p.merger.RevertBroken(ctx); err != nil {
		return err
	}
	if err := s.p.chooseLevel(ctx, autonomy.StoredOnly); err != nil {
		return err
	}
	return s.p.merger.MergeReady(ctx)
}

// refreshProposals updates the status of a loop's earlier changes. A run that is waiting for a decision about its
// draft pull request is ended once that pull request has been merged or closed.
func (s scanner) refreshProposals(ctx context.Context) error {
	spec := s.p.journal.Spec()
	if spec.Kind != run.KindLoop {
		return nil
	}
	changed, err := s.p.publisher.Tracker.Refresh(ctx, spec.Base.Commit)
	for _, proposal := range changed {
		if earlier, ok := s.p.history().Run(ctx, proposal.Run); ok && earlier.Outcome == run.Waiting && !spec.DryRun {
			why := fmt.Sprintf("its pull request was %s", proposal.Status)
			err = errors.Join(err, history.EndWaitingRun(ctx, s.p.ledger, earlier.ID, why))
		}
	}
	return err
}

// findWork has the pattern scan, and ignores findings that have already been handled.
func (s scanner) findWork(ctx context.Context) (run.Scanned, error) {
	rec := s.p.journal
	found, err := s.look(ctx)
	if err == nil && !found.HasWork && found.Children == nil {
		if found.Clean && rec.Spec().Assigned == nil {
			err = s.closeObsolete(ctx)
		}
		return run.Scanned{}, cmp.Or(err, run.SkipNoWork.Errorf("%s", cmp.Or(found.Text, "the scan found nothing to do")))
	}
	var scanned run.Scanned
	if err == nil {
		scanned, err = s.acceptFindings(ctx, found)
		scanned.Children = withRunIDs(slices.Concat(found.Children, epic.Work(rec.Spec().Features)))
		if ended := run.EndOf(err); found.Children != nil && ended.Outcome == run.Skipped && ended.Handoff == nil &&
			writesOwnReport(s.p.pattern) {
			// The run's own change has been dealt with, but its children have work, which its report must show.
			scanned.WithheldReason, err = cmp.Or(scanned.WithheldReason, err.Error()), nil
		}
	}
	// An audit takes time, so it is made only when there is work. If it lowers the level to L1, the pattern scans again.
	if err == nil && scanned.WithheldReason == "" && rec.Spec().Level.Writes() {
		mode := autonomy.Measure
		if found.FixesRedGates {
			mode = autonomy.MeasureNearestGreen
		}
		if err = s.p.chooseLevel(ctx, mode); err == nil && !rec.Spec().Level.Writes() {
			s.p.pattern = s.p.job.Pattern(rec.Spec())
			return s.findWork(ctx)
		}
	}
	if found.KeepOpen != "" && run.EndOf(err).Outcome == run.Skipped {
		err = cmp.Or(s.reopenReport(ctx, found.KeepOpen), err)
	}
	// A rule-based report is kept even if the scan has failed halfway, or the work is skipped.
	if found.Report != "" && run.EndOf(err).Ending != run.SkipUnchanged {
		err = errors.Join(err, rec.Add(ctx, run.Reported{Text: found.Report, Findings: found.Keys}))
	}
	if err != nil {
		return run.Scanned{}, err
	}
	if found.Clipped {
		const format = "the scan's output is too long, so the agent gets only its start and its end (%d bytes)"
		found.Notes = append(found.Notes, fmt.Sprintf(format, len(found.Text)))
	}
	return scanned, rec.Note(ctx, found.Notes...)
}

// acceptFindings returns the result of the scan, or the error that skips the findings.
func (s scanner) acceptFindings(ctx context.Context, found pattern.Findings) (run.Scanned, error) {
	spec, id, loop := s.p.journal.Spec(), s.p.journal.Summary().ID, s.p.history()
	if !found.HasWork {
		return run.Scanned{Findings: describeChildren(found.Children), OnlyChildren: true}, loop.Supersede(ctx, id)
	}
	found.WorkItem = workItem(spec, id, found)
	found, err := s.renewIfStale(ctx, found)
	if err != nil {
		return run.Scanned{}, err
	}
	scanned := run.Scanned{
		Findings:      found.Text,
		Data:          found.Data,
		Fingerprint:   loop.Fingerprint(found.Digest),
		WorkItem:      found.WorkItem,
		Base:          found.Base,
		FixesRedGates: found.FixesRedGates,
		Merge:         found.Merge,
	}
	if s.p.job.Slot != nil && scanned.Fingerprint == "" {
		if err := loop.CheckWaiting(ctx); err != nil {
			return scanned, err
		}
	}
	if err := loop.Supersede(ctx, id); err != nil {
		return scanned, err
	}
	if err := s.checkHistory(ctx, found.Digest); err != nil {
		return scanned, err
	}
	err = s.checkLastPull(ctx, found.WorkItem)
	if err == nil && opensPull(spec, found.WorkItem) && spec.Kind == run.KindLoop {
		err = pulls.CheckLimit(ctx, s.p.publisher, found.WorkItem, spec.MaxOpen, found.Children...)
	}
	if !writesOwnReport(s.p.pattern) || run.EndOf(err).Outcome != run.Skipped {
		return scanned, err
	}
	// The change must wait, but the report is still worth making. Reporting the findings does not count as trying
	// their change, so they get a fingerprint of their own.
	scanned.WithheldReason = err.Error()
	if found.Digest == "" {
		return scanned, nil
	}
	scanned.Fingerprint = loop.Fingerprint(found.Digest + withheldSuffix)
	return scanned, s.checkHistory(ctx, found.Digest+withheldSuffix)
}

// checkHistory returns the error that skips findings which earlier runs have handled.
func (s scanner) checkHistory(ctx context.Context, digest string) error {
	// A scan that found nothing has closed the loop's report and pull requests, so findings that return are new again.
	reportAgain := writesOwnReport(s.p.pattern) || s.p.publisher.Forge != nil
	return s.p.history().CheckFindings(ctx, digest, reportAgain)
}

// checkLastPull returns the error that skips a work item because of its last pull request.
// The lookup also shows that the forge accepts the token, before any money is spent.
func (s scanner) checkLastPull(ctx context.Context, item run.WorkItem) error {
	spec := s.p.journal.Spec()
	if !opensPull(spec, item) {
		return nil
	}
	if s.p.job.IsDeclared != nil {
		if err := s.p.publisher.Tracker.Adopt(ctx, item.ID, s.p.job.IsDeclared); err != nil {
			return deliver.WrapForgeError(err)
		}
	}
	return pulls.CheckLast(ctx, s.p.publisher.Tracker, item, spec.Force)
}

// closeObsolete closes the loop's report issue and its pull requests after a scan has found nothing.
func (s scanner) closeObsolete(ctx context.Context) (err error) {
	spec := s.p.journal.Spec()
	if spec.DryRun {
		return nil
	}
	var closed []string
	if spec.OpensPullRequest {
		closed, err = pulls.Withdraw(ctx, s.p.publisher.Tracker, "the scan no longer finds this work")
	}
	if err == nil && spec.Report == run.ReportToIssue {
		var issue string
		if issue, err = s.p.publisher.CloseReport(ctx); issue != "" {
			closed = append(closed, issue)
		}
	}
	if len(closed) > 0 {
		err = errors.Join(err, s.p.journal.Note(ctx, "closed "+text.List(closed)))
	}
	return deliver.WrapForgeError(err)
}

// reopenReport reopens the loop's issue, if it has one and someone has closed it.
func (s scanner) reopenReport(ctx context.Context, why string) error {
	rec := s.p.journal
	if spec := rec.Spec(); spec.DryRun || spec.Report != run.ReportToIssue {
		return nil
	}
	issue, err := s.p.publisher.ReopenReport(ctx, rec.Summary().ID, why)
	if issue != "" {
		err = errors.Join(err, rec.Note(ctx, "reopened "+issue))
	}
	return deliver.WrapForgeError(err)
}

func opensPull(spec run.Spec, item run.WorkItem) bool {
	return spec.OpensPullRequest && !item.IsFollowUp
}

// workItem returns the work item for some findings. Unless the pattern names one, different findings are
// different work items.
func workItem(spec run.Spec, id run.ID, found pattern.Findings) run.WorkItem {
	switch {
	case found.WorkItem.ID != "":
		return found.WorkItem
	case spec.Kind != run.KindLoop:
		return goalWorkItem(id)
	default:
		digest := text.Digest(spec.Prompt, found.Digest)
		return run.WorkItem{ID: digest[:12], Name: digest[:7], Digest: cmp.Or(found.Digest, string(spec.Base.Commit))}
	}
}

// goalWorkItem returns the work item of a goal, which no other run shares.
func goalWorkItem(id run.ID) run.WorkItem { return run.WorkItem{ID: string(id), Name: string(id)} }
