package issues

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
)

// work is an issue to resolve.
type work struct {
	issue forge.Issue
	item  run.WorkItem
	// approval is when a maintainer approved the issue.
	approval forge.Action
	// comments are the trusted comments on the issue.
	comments []deliver.TrustedComment
	// handoff is set if an earlier run has the work, and should continue.
	handoff *run.StopError
}

// thread is also what a run stores about its issue.
func (w work) thread() forge.Thread { return forge.Thread{Number: w.issue.Number} }

func (w work) forChild() run.ChildWork {
	return run.ChildWork{WorkID: workID(w.issue), Title: taskOf(w.issue)}.HandedTo(w.handoff)
}

// noteHandoff stores an error that hands the work to an earlier run. It returns any other error.
func (w *work) noteHandoff(err error) error {
	if stop, ok := errors.AsType[*run.StopError](err); ok && stop.Handoff != nil {
		w.handoff = stop
		return nil
	}
	return err
}

// checkNew returns a skipError if earlier runs have dealt with the work, or else a handoff if one of them still has it.
func (s scanner) checkNew(ctx context.Context, item run.WorkItem) error {
	return skipItemOnly(s.env.CheckNew(ctx, pattern.Findings{HasWork: true, Digest: item.Digest, WorkItem: item}))
}

// findWork returns the work for one run in order, and says why each issue that it passed over was skipped.
func (s scanner) findWork(ctx context.Context) (all []work, skips []string, err error) {
	open, err := s.publisher.Tracker.Open(ctx)
	if err != nil {
		return nil, nil, err
	}
	issues, err := s.wantedIssues(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, issue := range issues {
		if len(all) == max(s.config.MaxIssues, 1) {
			break
		}
		w := work{issue: issue}
		err := error(errHasPull)
		if !slices.ContainsFunc(open, func(p deliver.Pull) bool { return p.WorkID == workID(issue) }) {
			err = s.checkIssue(ctx, &w)
		}
		if reason, skipped := skipReason(err); skipped {
			skips = append(skips, fmt.Sprintf("#%d %s", issue.Number, reason))
		} else if err != nil {
			return nil, nil, err
		} else {
			all = append(all, w)
		}
	}
	return all, skips, nil
}

// wantedIssues returns the open issues with the loop's label, by priority and then by age.
// For a child run, it returns at most the issue that the run was given.
func (s scanner) wantedIssues(ctx context.Context) ([]forge.Issue, error) {
	issues, err := s.publisher.Forge.Issues(ctx, forge.Filter{Label: s.config.Label})
	if assigned, ok := s.env.Assigned(); ok {
		issues = slices.DeleteFunc(issues, func(issue forge.Issue) bool { return workID(issue) != assigned.WorkID })
	}
	rank := func(issue forge.Issue) int {
		if i := slices.IndexFunc(s.config.Priority, issue.HasLabel); i >= 0 {
			return i
		}
		return len(s.config.Priority)
	}
	slices.SortFunc(issues, func(a, b forge.Issue) int {
		return cmp.Or(rank(a)-rank(b), a.Created.Compare(b.Created), a.Number-b.Number)
	})
	return issues, err
}
