package issues

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// checkIssue fills in the work that an issue asks for, or else returns a skipError.
func (s scanner) checkIssue(ctx context.Context, w *work) error {
	if w.issue.Confidential {
		return errConfidential
	}
	if err := s.checkAssignees(ctx, w.issue); err != nil {
		return err
	}
	err := s.withSkipCache(ctx, w.issue, func() error { return s.readIssue(ctx, w) })
	if err := w.noteHandoff(err); err != nil {
		return err
	}
	// This comes last, because the loop may just have adopted the pull request of a renamed loop. It is not cached,
	// because closing a pull request does not update the issue.
	return s.checkOtherPulls(ctx, w.issue)
}

// readIssue is the part of checkIssue that depends only on the issue and on earlier runs. It may return a handoff.
func (s scanner) readIssue(ctx context.Context, w *work) error {
	approval, edits, err := s.findApproval(ctx, w.issue)
	if err != nil {
		return err
	}
	w.approval = approval
	w.item = workItem(w.issue, approval)
	if w.comments, err = s.publisher.Discussion.Comments(ctx, w.thread()); err != nil {
		return err
	}
	// Pawl's comments on an earlier version of the issue do not apply to this one.
	current := slices.DeleteFunc(slices.Clone(w.comments), func(c deliver.TrustedComment) bool {
		return c.IsOwn() && c.Marker.Digest != w.item.Digest
	})
	settles := func(c deliver.TrustedComment) bool { return c.Marker.Kind == deliver.MarkerSettled }
	if !s.config.Force && slices.ContainsFunc(current, settles) {
		return errSettled
	}
	if err := s.checkQuestion(ctx, *w, current); err != nil {
		return err
	}
	if err := s.checkNew(ctx, w.item); err != nil {
		return err
	}
	return s.checkEdits(ctx, edits, approval)
}

// workItem returns the work item for an issue. Editing the issue or labelling it again changes the digest, and so makes
// it new work.
func workItem(issue forge.Issue, approval forge.Action) run.WorkItem {
	return run.WorkItem{
		ID:     workID(issue),
		Digest: text.Digest(issue.Title, issue.Body, fmt.Sprint(issue.Number, approval.At.Unix())),
		Name:   strconv.Itoa(issue.Number),
		Title:  issue.Title,
		URL:    issue.URL,
		Task:   taskOf(issue),
		Closes: issue.Number,
	}
}

func taskOf(issue forge.Issue) string { return fmt.Sprintf("#%d: %s", issue.Number, issue.Title) }

// findApproval returns the last time that a maintainer approved an issue, by labelling it or else by writing it.
// It also returns the edits of the issue.
func (s scanner) findApproval(ctx context.Context, issue forge.Issue) (forge.Action, []forge.Action, error) {
	authorTrusted, err := s.publisher.Discussion.CanWrite(ctx, issue.Author)
	if err != nil {
		return forge.Action{}, nil, err
	}
	history, err := s.publisher.Forge.History(ctx, issue, s.config.Label, authorTrusted)
	if err != nil {
		return forge.Action{}, nil, err
	}
	labellerTrusted, err := s.publisher.Discussion.CanWrite(ctx, history.Labelled.By)
	switch {
	case err != nil:
		return forge.Action{}, nil, err
	case labellerTrusted:
		return history.Labelled, history.Edits, nil
	case authorTrusted:
		return forge.Action{By: issue.Author, At: issue.Created}, history.Edits, nil
	default:
		return forge.Action{}, nil, errUntrusted
	}
}

// checkEdits returns errEdited if anyone but a maintainer may have edited an issue after it was approved.
func (s scanner) checkEdits(ctx context.Context, edits []forge.Action, approval forge.Action) error {
	for _, edit := range edits {
		// Forges give times in seconds, so an edit in the same second may have come after the approval.
		if edit.At.Before(approval.At) {
			continue
		}
		trusted, err := s.publisher.Discussion.CanWrite(ctx, edit.By)
		if err != nil {
			return err
		}
		if !trusted {
			return errEdited
		}
	}
	return nil
}
