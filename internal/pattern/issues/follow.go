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

// followUp returns the work that an open pull request's CI or its reviewers ask for, or else a passError.
func (s scan) followUp(ctx context.Context, pull deliver.Pull) (found pattern.Findings, err error) {
	if pull.ChangedByUser() {
		return found, passError("someone else has pushed to")
	}
	if err := s.site.CheckUndelivered(ctx, pull.Run); err != nil {
		return found, passing(err)
	}
	feedback, err := s.feedback(ctx, pull)
	if err != nil {
		return found, passing(err)
	}
	about := subject{Thread: forge.Thread{Number: pull.Number, Pull: true}, Covers: feedback.RequestIDs()}
	item := run.WorkItem{
		ID:         pull.WorkID,
		Digest:     text.Digest(fmt.Sprint(about, pull.Remote.Head)),
		Title:      "Follow up on the feedback on " + pull.Remote.Title,
		IsFollowUp: true,
	}
	if found, err = s.findings(about, item, item.Digest, feedback.Describe(pull, s.Limit/4)); err != nil {
		return found, err
	}
	found.FixesRedGates = true
	if err := s.site.CheckNew(ctx, found); err != nil {
		return found, passing(err)
	}
	found.Base, err = pulls.FetchHead(ctx, s.publisher, pull, s.site.Base().Commit)
	return found, err
}

// feedback returns the feedback that a pull request needs a follow-up for, or else a passError.
func (s scan) feedback(ctx context.Context, pull deliver.Pull) (feedback pulls.Feedback, err error) {
	checks, err := s.publisher.Forge.Checks(ctx, pull.Remote)
	if err != nil {
		return feedback, err
	}
	err = s.remembering(ctx, pull.Remote.Issue, checks.State(), func() error {
		comments, err := s.publisher.Discussion.ReviewsAndComments(ctx, pull.Number)
		if err != nil {
			return err
		}
		candidates, err := s.awaitAnswer(ctx, comments)
		feedback = pulls.NewFeedback(pull, checks, comments, candidates)
		switch {
		case err != nil:
			return err
		case !feedback.NeedsFollowUp():
			return passError("needs nothing")
		case feedback.AtLimit():
			return passError("has had all its follow-ups, so the rest is for a maintainer")
		default:
			return nil
		}
	})
	return feedback, err
}
