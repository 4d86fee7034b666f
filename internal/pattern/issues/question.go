package issues

import (
	"context"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/run"
	"pawl/internal/text"
)

// conversation is a thread's trusted comments, divided by whether they reply to a question from Pawl.
// Replies to questions that Pawl has since moved on from are left out.
type conversation struct {
	// lastPost is the marker of Pawl's last comment.
	lastPost deliver.Marker
	// replies are the maintainers' comments after lastPost, if that is a question.
	replies []deliver.TrustedComment
	// unprompted are the maintainers' comments that do not follow a question.
	unprompted []deliver.TrustedComment
}

func readConversation(comments []deliver.TrustedComment) conversation {
	var c conversation
	for _, comment := range comments {
		switch {
		case comment.IsOwn():
			c.lastPost = comment.Marker
			c.replies = nil
		case c.lastPost.Kind == deliver.MarkerQuestion:
			c.replies = append(c.replies, comment)
		default:
			c.unprompted = append(c.unprompted, comment)
		}
	}
	return c
}

// resolveQuestion handles a thread in which Pawl's last comment is a question. It returns errNoAnswer while nobody has
// replied, and after that an error that hands the answer to the waiting run.
//
// If no run is waiting, it returns the maintainers' comments that no run has received as an answer.
func (s scanner) resolveQuestion(
	ctx context.Context, comments []deliver.TrustedComment,
) ([]deliver.TrustedComment, error) {
	c := readConversation(comments)
	if c.lastPost.Kind != deliver.MarkerQuestion {
		return c.unprompted, nil
	}
	asker, known := s.env.Run(ctx, c.lastPost.Run)
	waiting := asker.Ending == run.WaitQuestion
	switch {
	case c.replies == nil && (waiting || !known):
		return nil, errNoAnswer
	case waiting:
		var bodies []string
		for _, reply := range c.replies {
			bodies = append(bodies, reply.Body)
		}
		answer := text.TruncateMiddle(strings.Join(bodies, "\n\n"), s.config.Limit)
		return nil, run.Handoff{Run: asker.ID, Answer: answer}.Err("its question has an answer")
	default:
		return append(c.unprompted, c.replies...), nil
	}
}
