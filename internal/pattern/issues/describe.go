package issues

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/run"
)

// findings returns the work with everything that the agent gets to read.
func (s scanner) findings(ctx context.Context, w work) (found pattern.Findings, err error) {
	found = pattern.Findings{HasWork: true, Digest: w.item.Digest, WorkItem: w.item}
	if found.Data, err = json.Marshal(w.thread()); err != nil {
		return found, err
	}
	b := &background{scanner: s}
	if err := b.addPosts(ctx, w.issue, w.approval, w.comments); err != nil {
		return found, err
	}
	err = b.follow(ctx, w, "", w.comments)
	description := describeIssue("The issue", w.issue, w.comments)
	found.Text = strings.TrimSpace(deliver.TruncateQuoted(description, s.config.Limit) + "\n\n" + b.String())
	found.Clipped, found.Notes = len(description) > s.config.Limit, b.leftOut
	return found, err
}

// describeIssue quotes an issue and its trusted comments for the agent.
func describeIssue(heading string, issue forge.Issue, comments []deliver.TrustedComment) string {
	parts := []string{heading + ":\n" + deliver.Quote("# "+issue.Title+"\n"+issue.Body)}
	return strings.Join(append(parts, quoteAll(comments)...), "\n\n")
}

func quoteAll(comments []deliver.TrustedComment) (quotes []string) {
	for _, c := range comments {
		quotes = append(quotes, c.Quote())
	}
	return quotes
}

// background collects what helps the agent to understand its work: earlier answers, linked issues and attachments.
// All of it is subject to the same rules of trust as the issue.
type background struct {
	scanner
	// parts are for the agent, each with a line that says what it is.
	parts []string
	// leftOut says what the agent does not get, and why. It is for both the agent and the user.
	leftOut []string
	// posts are the trusted posts that have been read, whose attachments the agent gets.
	posts []post
}

// post is a trusted description or comment.
type post struct {
	forge.Post
	// approval is set if the author is not a maintainer. Files that were attached later are not trusted.
	approval *forge.Action
}

// follow adds the answers that are only in the ledger, and what the posts so far link to or have attached.
func (b *background) follow(ctx context.Context, w work, last run.ID, comments []deliver.TrustedComment) error {
	if err := b.addAnswers(ctx, last, comments); err != nil {
		return err
	}
	if err := b.addLinkedIssues(ctx, w); err != nil {
		return err
	}
	return b.addAttachments(ctx)
}

// addAnswers adds what the user has said outside the forge, to the given run and to those that wrote the comments.
func (b *background) addAnswers(ctx context.Context, last run.ID, comments []deliver.TrustedComment) error {
	var runs []run.ID
	for _, c := range comments {
		runs = append(runs, c.Marker.Run)
	}
	seen := map[run.ID]bool{"": true}
	for _, id := range append(runs, last) {
		if seen[id] {
			continue
		}
		seen[id] = true
		answers, err := b.env.Answers(ctx, id)
		if err != nil {
			return err
		}
		for _, answer := range answers {
			isOnForge := func(c deliver.TrustedComment) bool {
				return !c.IsOwn() && c.Body != "" && strings.HasPrefix(answer, c.Body)
			}
			if !slices.ContainsFunc(comments, isOnForge) {
				b.parts = append(b.parts, "The user answered an earlier run:\n"+deliver.Quote(answer))
			}
		}
	}
	return nil
}

// String returns the background for the agent. A long part cannot push out the others.
func (b *background) String() string {
	lengths := make([]int, len(b.parts))
	for i, part := range b.parts {
		lengths[i] = len(part)
	}
	share := fairShare(lengths, b.config.Limit)
	var parts []string
	for _, part := range b.parts {
		parts = append(parts, deliver.TruncateQuoted(part, share))
	}
	return strings.Join(append(parts, b.leftOut...), "\n\n")
}

// fairShare returns the greatest length to which the long parts can be cut so that all parts fit in the total.
func fairShare(lengths []int, total int) int {
	slices.Sort(lengths)
	for i, length := range lengths {
		if share := total / (len(lengths) - i); length > share {
			return share
		}
		total -= length
	}
	return slices.Max(append(lengths, 0))
}
