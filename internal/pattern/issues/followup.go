package issues

import (
	"context"
	"fmt"

	"pawl/internal/forge"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/text"
)

// checkFollowUp fills in what an open pull request's CI or reviewers ask for. It returns a skipError if that is
// nothing, and a handoff if an earlier run has the work.
func (s scanner) checkFollowUp(ctx context.Context, w *work) error {
	if w.pull.ChangedByUser() {
		return errPushedByOther
	}
	if err := s.env.CheckUndelivered(ctx, w.pull.Run); err != nil {
		return skipItemOnly(err)
	}
	w.about.Thread = forge.Thread{Number: w.pull.Number, Pull: true}
	if err := s.readFeedback(ctx, w); err != nil {
		return skipItemOnly(err)
	}
	w.about.Covers = w.feedback.RequestIDs()
	w.item = run.WorkItem{
		ID:         w.pull.WorkID,
		Digest:     text.Digest(fmt.Sprint(w.about, w.pull.Remote.Head)),
		Title:      "Follow up on the feedback on " + w.pull.Remote.Title,
		URL:        w.pull.Remote.URL,
		Task:       taskOf(w.issue),
		IsFollowUp: true,
	}
	return s.checkNew(ctx, w.item)
}

// readFeedback fills in the feedback that a pull request needs a follow-up for, or else returns a skipError.
func (s scanner) readFeedback(ctx context.Context, w *work) error {
	checks, err := s.publisher.Forge.Checks(ctx, w.pull.Remote)
	if err != nil {
		return err
	}
	return s.withSkipCache(ctx, w.pull.Remote.Issue, checks.State(), func() (err error) {
		if w.comments, err = s.publisher.Discussion.ReviewsAndComments(ctx, w.pull.Number); err != nil {
			return err
		}
		candidates, err := s.resolveQuestion(ctx, *w, w.comments)
		if err != nil {
			return err
		}
		w.feedback = pulls.NewFeedback(w.pull, checks, w.comments, candidates)
		switch {
		case !w.feedback.NeedsFollowUp():
			return errNoFeedback
		case w.feedback.AtLimit():
			return errFollowUpLimit
		default:
			return nil
		}
	})
}
