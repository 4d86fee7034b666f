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

// consider returns an issue as work, or else a passError, or the error that hands over to the run that has it.
func (s scan) consider(ctx context.Context, issue forge.Issue) (found pattern.Findings, err error) {
	vouched, edits, err := s.vouch(ctx, issue)
	if err != nil {
		return found, err
	}
	thread := forge.Thread{Number: issue.Number}
	said, err := s.publisher.Discussion.Comments(ctx, thread)
	if err != nil {
		return found, err
	}
	// Editing the issue, or labelling it again, asks for it anew.
	piece := run.WorkItem{
		ID: work(issue), Digest: text.Digest(issue.Title, issue.Body, fmt.Sprint(issue.Number, vouched.At.Unix())), Name: fmt.Sprint(issue.Number),
		Title: issue.Title, Task: fmt.Sprintf("#%d: %s", issue.Number, issue.Title), Closes: issue.Number,
	}
	words := []string{"The issue:\n" + deliver.Quote("# "+issue.Title+"\n"+issue.Body)}
	for _, c := range said {
		words = append(words, c.Quote())
	}
	if found, err = s.findings(subject{Thread: thread}, piece, piece.Digest, strings.Join(words, "\n\n")); err != nil {
		return found, err
	}

	said = slices.DeleteFunc(said, func(c deliver.TrustedComment) bool { return c.Marker.Kind != "" && c.Marker.Digest != piece.Digest })
	if !s.Force && slices.ContainsFunc(said, func(c deliver.TrustedComment) bool { return c.Marker.Kind == deliver.MarkerSettled }) {
		return found, passError("is parked or settled: label it again to ask for it anew")
	}
	if _, err := s.awaitAnswer(ctx, said); err != nil {
		return found, err
	}
	if err := passing(s.site.CheckNew(ctx, found)); err != nil {
		return found, err
	}
	for _, edit := range edits {
		// Times are in seconds, so an edit in the same second may have come after.
		if edit.At.Before(vouched.At) {
			continue
		}
		if writes, err := s.publisher.Discussion.CanWrite(ctx, edit.By); err != nil {
			return found, err
		} else if !writes {
			return found, passError("may have been edited since by somebody without write access: read it, and label it again")
		}
	}
	return found, nil
}

// vouch returns the last time that somebody with write access stood for an issue, and its edits.
func (s scan) vouch(ctx context.Context, issue forge.Issue) (vouched forge.Act, edits []forge.Act, err error) {
	wrote, err := s.publisher.Discussion.CanWrite(ctx, issue.Author)
	if err != nil {
		return vouched, nil, err
	}
	history, err := s.publisher.Forge.History(ctx, issue, s.Label, wrote)
	if err != nil {
		return vouched, nil, err
	}
	switch labelled, err := s.publisher.Discussion.CanWrite(ctx, history.Labelled.By); {
	case labelled || err != nil:
		return history.Labelled, history.Edits, err
	case wrote:
		return forge.Act{By: issue.Author, At: issue.Created}, history.Edits, nil
	default:
		return vouched, nil, passError("was neither written nor labelled by somebody with write access")
	}
}

// awaitAnswer deals with a question that is the loop's last word. It returns a passError while that has no answer,
// and hands over to its run once it has. Otherwise it returns what people have said that answered no run.
func (s scan) awaitAnswer(ctx context.Context, said []deliver.TrustedComment) (unasked []deliver.TrustedComment, err error) {
	var (
		asked   deliver.Marker
		replies []deliver.TrustedComment
	)
	for _, c := range said {
		switch {
		case c.Marker.Kind != "":
			asked, replies = c.Marker, nil
		case asked.Kind == deliver.MarkerQuestion:
			replies = append(replies, c)
		default:
			unasked = append(unasked, c)
		}
	}
	if asked.Kind != deliver.MarkerQuestion {
		return unasked, nil
	}
	asker, known := s.site.Run(ctx, asked.Run)
	switch waits := asker.Ending == run.WaitQuestion; {
	case replies == nil && (waits || !known):
		return nil, passError("waits for an answer")
	case waits:
		var answer []string
		for _, reply := range replies {
			answer = append(answer, reply.Body)
		}
		return nil, run.Handoff{Run: asker.ID, Answer: text.Clip(strings.Join(answer, "\n\n"), s.Limit)}.Err("its question has an answer")
	default:
		return append(unasked, replies...), nil
	}
}
