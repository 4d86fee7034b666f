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
	"pawl/internal/pulls"
	"pawl/internal/run"
)

// work is an issue to resolve, or a follow-up on the pull request of an issue.
type work struct {
	issue forge.Issue
	item  run.WorkItem
	about subject
	// approval is when a maintainer approved the issue. It is not set for a follow-up.
	approval forge.Action
	// comments are the trusted comments on the issue or, for a follow-up, on the pull request.
	comments []deliver.TrustedComment
	// pull and feedback are set for a follow-up.
	pull     deliver.Pull
	feedback pulls.Feedback
	// handoff is set if an earlier run has the work, and should continue.
	handoff *run.StopError
}

func (w work) isFollowUp() bool { return w.pull.Number != 0 }

func (w work) forChild() run.ChildWork {
	child := run.ChildWork{WorkID: workID(w.issue), Title: taskOf(w.issue), IsFollowUp: w.isFollowUp()}
	if child.IsFollowUp {
		child.Title = "Follow up on " + child.Title
	}
	if w.handoff != nil {
		child.Run, child.Answer, child.Continues = w.handoff.Handoff.Run, w.handoff.Handoff.Answer, true
	}
	return child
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
	// A pull request is not wanted any more if its issue is closed or has lost the label.
	issues, err := s.wantedIssues(ctx)
	if err != nil {
		return nil, nil, err
	}
	var followUps, taken []work
	for _, issue := range issues {
		w := work{issue: issue}
		var prefix string
		switch i := slices.IndexFunc(open, func(p deliver.Pull) bool { return p.WorkID == workID(issue) }); {
		case i >= 0:
			w.pull, prefix = open[i], "has a pull request, which "
			if err = w.noteHandoff(s.checkFollowUp(ctx, &w)); err == nil {
				followUps = append(followUps, w)
			}
		case len(taken) < max(s.config.MaxIssues, 1):
			if err = s.checkIssue(ctx, &w); err == nil {
				taken = append(taken, w)
			}
		default:
			continue
		}
		if reason, skipped := skipReason(err); skipped {
			skips = append(skips, fmt.Sprintf("#%d %s%s", issue.Number, prefix, reason))
		} else if err != nil {
			return nil, nil, err
		}
	}
	return append(followUps, taken...), skips, nil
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
