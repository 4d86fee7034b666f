package issues

import (
	"context"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/text"
)

// followUp returns the work that an open pull request's CI or reviewers ask for, or else a skipError.
func (s scanner) followUp(ctx context.Context, pull deliver.Pull) (pattern.Findings, error) {
	if pull.ChangedByUser() {
		return pattern.Findings{}, errPushedByOther
	}
	if err := s.env.CheckUndelivered(ctx, pull.Run); err != nil {
		return pattern.Findings{}, skipItemOnly(err)
	}
	feedback, err := s.feedback(ctx, pull)
	if err != nil {
		return pattern.Findings{}, skipItemOnly(err)
	}
	about := subject{Thread: forge.Thread{Number: pull.Number, Pull: true}, Covers: feedback.RequestIDs()}
	item := run.WorkItem{
		ID:         pull.WorkID,
		Digest:     text.Digest(fmt.Sprint(about, pull.Remote.Head)),
		Title:      "Follow up on the feedback on " + pull.Remote.Title,
		IsFollowUp: true,
	}
	found, err := s.newFindings(about, item, feedback.Describe(pull, s.config.Limit/4))
	if err != nil {
		return found, err
	}
	found.FixesRedGates = true
	if err := s.env.CheckNew(ctx, found); err != nil {
		return found, skipItemOnly(err)
	}
	found.Base, err = pulls.FetchHead(ctx, s.publisher, pull, s.env.Base().Commit)
	return found, err
}

// feedback returns the feedback that a pull request needs a follow-up for, or else a skipError.
func (s scanner) feedback(ctx context.Context, pull deliver.Pull) (pulls.Feedback, error) {
	checks, err := s.publisher.Forge.Checks(ctx, pull.Remote)
	if err != nil {
		return pulls.Feedback{}, err
	}
	var feedback pulls.Feedback
	err = s.withSkipCache(ctx, pull.Remote.Issue, checks.State(), func() error {
		comments, err := s.publisher.Discussion.ReviewsAndComments(ctx, pull.Number)
		if err != nil {
			return err
		}
		candidates, err := s.resolveQuestion(ctx, comments)
		if err != nil {
			return err
		}
		feedback = pulls.NewFeedback(pull, checks, comments, candidates)
		switch {
		case !feedback.NeedsFollowUp():
			return errNoFeedback
		case feedback.AtLimit():
			return errFollowUpLimit
		default:
			return nil
		}
	})
	return feedback, err
}
