package issues

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxFollowUps bounds what one pull request can cost, whatever its CI and its reviewers go on saying.
const maxFollowUps = 3

// feedback is what a pull request has had, and what has been done about it.
type feedback struct {
	requests []deliver.Said
	// answered are the marks of its follow-ups.
	answered []deliver.Mark
}

// followUp returns the work that an open pull request's red CI or its reviews ask for, if any.
func (s scan) followUp(ctx context.Context, pull deliver.Open) (found pattern.Findings, err error) {
	if pull.Touched() {
		return found, nil
	}
	found, err = s.weigh(ctx, pull)
	if _, passed := errors.AsType[passError](err); passed {
		return pattern.Findings{}, nil
	} else if err == nil {
		found.Base, err = s.desk.Fetch(ctx, pull, s.site.Base().Commit)
	}
	return found, err
}

func (s scan) weigh(ctx context.Context, pull deliver.Open) (found pattern.Findings, err error) {
	const nothing = passError("needs nothing")
	if err := s.site.Undelivered(ctx, pull.Run); err != nil {
		return found, err
	}
	checks, err := s.desk.Forge.Checks(ctx, pull.Pull)
	if err != nil {
		return found, err
	}
	var f feedback
	red := checks.State() == forge.Red
	look := func() (err error) {
		f, err = s.feedback(ctx, pull.Number)
		red = red && !slices.ContainsFunc(f.answered, func(m deliver.Mark) bool { return m.Commit == pull.Pull.Head })
		if err == nil && (f.requests == nil && !red || len(f.answered) >= maxFollowUps) {
			return nothing
		}
		return err
	}
	// CI does not update a pull request, so its state is part of what is remembered.
	seen := pull.Pull.Issue
	if red {
		seen.URL += " red"
	}
	if err := s.remembering(ctx, seen, look); err != nil {
		return found, err
	}

	about, words := subject{Thread: forge.Thread{Number: pull.Number, Pull: true}}, []string{"# " + pull.Pull.Title}
	for _, check := range checks {
		if red && check.State == forge.Red {
			words = append(words, fmt.Sprintf("CI fails in %s:\n%s", check.Name, text.Clip(strings.TrimSpace(check.Detail), 4000)))
		}
	}
	for _, request := range f.requests {
		about.Covers, words = append(about.Covers, request.ID), append(words, quote(request))
	}
	piece := run.Piece{Work: pull.Work, Digest: text.Digest(fmt.Sprint(about, pull.Pull.Head)), FollowsUp: true, Title: fmt.Sprintf("Follow up on the feedback on %s", pull.Pull.Title)}
	if found, err = s.findings(about, piece, piece.Digest, strings.Join(words, "\n\n")); err != nil {
		return found, err
	}
	found.FromRed = true
	return found, s.standing(ctx, found)
}

func (s scan) feedback(ctx context.Context, number int) (f feedback, err error) {
	said, err := s.desk.Feedback(ctx, number)
	if err != nil {
		return f, err
	}
	for _, c := range said {
		if c.Mark.Kind == deliver.MarkFollowUp {
			f.answered = append(f.answered, c.Mark)
		}
	}
	unasked, err := s.awaitAnswer(ctx, said)
	for _, c := range unasked {
		if !c.Approves && strings.TrimSpace(c.Body) != "" && !slices.ContainsFunc(f.answered, func(m deliver.Mark) bool { return slices.Contains(m.Covers, c.ID) }) {
			f.requests = append(f.requests, c)
		}
	}
	return f, err
}
