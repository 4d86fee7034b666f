package issues

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// issueFindings returns an issue as work. Otherwise it returns a skipError, or an error that hands off to the run that
// is already working on the issue.
func (s scanner) issueFindings(ctx context.Context, issue forge.Issue) (pattern.Findings, error) {
	approval, edits, err := s.findApproval(ctx, issue)
	if err != nil {
		return pattern.Findings{}, err
	}
	thread := forge.Thread{Number: issue.Number}
	comments, err := s.publisher.Discussion.Comments(ctx, thread)
	if err != nil {
		return pattern.Findings{}, err
	}
	item := workItem(issue, approval)
	found, err := s.newFindings(subject{Thread: thread}, item, describeIssue(issue, comments))
	if err != nil {
		return found, err
	}

	// Pawl's comments on an earlier version of the issue do not apply to this one.
	comments = slices.DeleteFunc(comments, func(c deliver.TrustedComment) bool {
		return c.IsOwn() && c.Marker.Digest != item.Digest
	})
	settles := func(c deliver.TrustedComment) bool { return c.Marker.Kind == deliver.MarkerSettled }
	if !s.config.Force && slices.ContainsFunc(comments, settles) {
		return found, errSettled
	}
	if _, err := s.resolveQuestion(ctx, comments); err != nil {
		return found, err
	}
	if err := s.env.CheckNew(ctx, found); err != nil {
		return found, skipItemOnly(err)
	}
	return found, s.checkEdits(ctx, edits, approval)
}

// workItem returns the work item for an issue. Editing the issue or labelling it again changes the digest, and so makes
// it new work.
func workItem(issue forge.Issue, approval forge.Action) run.WorkItem {
	return run.WorkItem{
		ID:     workID(issue),
		Digest: text.Digest(issue.Title, issue.Body, fmt.Sprint(issue.Number, approval.At.Unix())),
		Name:   strconv.Itoa(issue.Number),
		Title:  issue.Title,
		Task:   fmt.Sprintf("#%d: %s", issue.Number, issue.Title),
		Closes: issue.Number,
	}
}

// describeIssue quotes an issue and its trusted comments for the agent.
func describeIssue(issue forge.Issue, comments []deliver.TrustedComment) string {
	parts := []string{"The issue:\n" + deliver.Quote("# "+issue.Title+"\n"+issue.Body)}
	for _, c := range comments {
		parts = append(parts, c.Quote())
	}
	return strings.Join(parts, "\n\n")
}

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
