package issues

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// These bound what one pull request can cost, whatever its CI and its reviewers go on saying. A look is a follow-up that changed nothing.
const maxFollowUps, maxLooks = 3, 6

// feedback is what a pull request has had, and what has been done about it.
type feedback struct {
	requests []deliver.Said
	// answered are the marks of its follow-ups.
	answered []deliver.Mark
}

// spent reports whether a pull request has had all that it may.
func (f feedback) spent() bool {
	followUps, looks := map[run.ID]bool{}, 0
	for _, mark := range f.answered {
		if mark.Idle {
			looks++
		} else {
			followUps[mark.Run] = true
		}
	}
	return len(followUps) >= maxFollowUps || looks >= maxLooks
}

// followUp returns the work that an open pull request's red CI or its reviews ask for, or else a passError.
func (s scan) followUp(ctx context.Context, pull deliver.Open) (found pattern.Findings, err error) {
	if pull.Touched() {
		return found, passError("a person has pushed to")
	}
	if found, err = s.weigh(ctx, pull); err == nil {
		found.Base, err = s.desk.Fetch(ctx, pull, s.site.Base().Commit)
	}
	return found, passing(err)
}

func (s scan) weigh(ctx context.Context, pull deliver.Open) (found pattern.Findings, err error) {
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
		switch {
		case err != nil:
			return err
		case f.requests == nil && !red:
			return passError("needs nothing")
		case f.spent():
			return passError("has had all its follow-ups, so the rest is for a person")
		default:
			return nil
		}
	}
	if err := s.remembering(ctx, pull.Pull.Issue, checks.State(), look); err != nil {
		return found, err
	}

	about, words := subject{Thread: forge.Thread{Number: pull.Number, Pull: true}}, []string{"The pull request:\n" + indented("# "+pull.Pull.Title+"\n"+text.Clip(pull.Pull.Body, s.Limit/4))}
	for _, check := range checks {
		if red && check.State == forge.Red {
			words = append(words, fmt.Sprintf("CI fails in %s:\n%s", check.Name, indented(text.Clip(check.Detail, 4000))))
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
	return found, s.site.CheckNew(ctx, found)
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
