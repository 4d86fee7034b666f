package issues

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/text"
)

// maxLinkedIssues is the most issues that are looked up because the work refers to them. Their own links are not
// followed.
const maxLinkedIssues = 5

// addLinkedIssues adds the issues of the same repository that the posts so far refer to.
func (b *background) addLinkedIssues(ctx context.Context, w work) error {
	var written strings.Builder
	for _, p := range b.posts {
		written.WriteString(p.Text + "\n")
	}
	numbers := references(w.issue, written.String())
	numbers = slices.DeleteFunc(numbers, func(n int) bool { return n == w.issue.Number })
	if more := len(numbers) - maxLinkedIssues; more > 0 {
		numbers = numbers[:maxLinkedIssues]
		b.leftOut = append(b.leftOut, fmt.Sprintf("only the first %d linked issues are read, and not the other %d",
			maxLinkedIssues, more))
	}
	for _, number := range numbers {
		issue, err := b.publisher.Forge.Issue(ctx, number)
		_, refused := forge.AsRefusal(err)
		switch {
		case refused, err == nil && issue.Number != number:
			// The number may be no reference at all, or the issue may have moved to another repository.
		case err != nil:
			return err
		case issue.IsPull:
		case issue.Confidential:
			// The agent might repeat it in a pull request.
			b.leftOut = append(b.leftOut, fmt.Sprintf("#%d is left out, because it is confidential", number))
		default:
			if _, err := b.addIssue(ctx, fmt.Sprintf("The linked issue #%d", number), issue); err != nil {
				return err
			}
		}
	}
	return nil
}

// addIssue adds an issue if a maintainer has approved it as it is now, and then returns its trusted comments.
func (b *background) addIssue(
	ctx context.Context, heading string, issue forge.Issue,
) ([]deliver.TrustedComment, error) {
	approval, edits, err := b.findApproval(ctx, issue)
	if err == nil {
		err = b.checkEdits(ctx, edits, approval)
	}
	if reason, skipped := skipReason(err); skipped {
		b.leftOut = append(b.leftOut, fmt.Sprintf("#%d is left out, because it %s", issue.Number, reason))
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	comments, err := b.publisher.Discussion.Comments(ctx, forge.Thread{Number: issue.Number})
	if err != nil {
		return nil, err
	}
	b.parts = append(b.parts, describeIssue(heading, issue, comments))
	return comments, b.addPosts(ctx, issue, approval, comments)
}

// addPosts records the posts of an issue that a maintainer has approved.
func (b *background) addPosts(
	ctx context.Context, issue forge.Issue, approval forge.Action, comments []deliver.TrustedComment,
) error {
	thread := forge.Thread{Number: issue.Number}
	description := post{Post: forge.Post{Thread: thread, Text: text.StripHidden(issue.Title + "\n\n" + issue.Body)}}
	byMaintainer, err := b.publisher.Discussion.CanWrite(ctx, issue.Author)
	if !byMaintainer {
		description.approval = &approval
	}
	b.posts = append(b.posts, description)
	b.addComments(thread, comments)
	return err
}

func (b *background) addComments(thread forge.Thread, comments []deliver.TrustedComment) {
	for _, c := range comments {
		if !c.IsOwn() {
			b.posts = append(b.posts, post{Post: forge.Post{Thread: thread, CommentID: c.ID, Text: text.StripHidden(c.Body)}})
		}
	}
}
