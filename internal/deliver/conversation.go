package deliver

import (
	"fmt"

	"pawl/internal/run"
)

// Conversation is a thread's trusted comments, divided by whether they reply to a question from Pawl.
// Replies to questions that Pawl has since moved on from are left out.
type Conversation struct {
	// Asker is the run whose question is Pawl's last comment. It is empty if that comment is not a question.
	Asker run.ID
	// Replies are the maintainers' comments after that question.
	Replies []TrustedComment
	// Unprompted are the comments that do not follow a question, and all comments on code or from bots.
	Unprompted []TrustedComment
}

// ReadConversation divides comments, which must be in the order in which they were written.
func ReadConversation(comments []TrustedComment) (c Conversation) {
	for _, comment := range comments {
		switch kind := comment.Marker.Kind; {
		case kind == MarkerReply, kind == MarkerRemark:
		case kind == MarkerQuestion:
			c.Asker, c.Replies = comment.Marker.Run, nil
		case comment.IsOwn():
			c.Asker, c.Replies = "", nil
		case c.Asker != "" && comment.Thread == "" && !comment.FromBot:
			c.Replies = append(c.Replies, comment)
		default:
			c.Unprompted = append(c.Unprompted, comment)
		}
	}
	return c
}

// Question returns the comment in which a waiting run asks its question.
func Question(r run.Run, digest string) (Marker, string) {
	const format = "Pawl has a question. It continues when somebody with write access replies here.\n\n%s"
	return Marker{Kind: MarkerQuestion, Run: r.ID, Digest: digest, Step: r.Steps}, fmt.Sprintf(format, r.Question)
}
