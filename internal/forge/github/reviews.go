package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
)

// Reviews implements [forge.Forge].
func (f *Forge) Reviews(ctx context.Context, number int) ([]forge.Comment, error) {
	var activeIDs []int64
	reviewPages := f.api.PullRequests.ListReviewsIter(ctx, f.owner, f.repo, number, new(fullPage))
	reviews, err := collect(reviewPages, func(r *github.PullRequestReview) (forge.Comment, bool) {
		if r.GetState() == "PENDING" || r.GetState() == "DISMISSED" {
			return forge.Comment{}, false
		}
		activeIDs = append(activeIDs, r.GetID())
		return forge.Comment{
			ID:              fmt.Sprint("r", r.GetID()),
			Author:          toUser(r.GetUser()),
			Body:            r.GetBody(),
			At:              r.GetSubmittedAt().Time,
			Approves:        r.GetState() == "APPROVED",
			RequestsChanges: r.GetState() == "CHANGES_REQUESTED",
		}, true
	})
	if len(reviews) == 0 {
		return nil, err
	}
	options := &github.PullRequestListCommentsOptions{ListOptions: fullPage}
	commentPages := f.api.PullRequests.ListCommentsIter(ctx, f.owner, f.repo, number, options)
	onCode, err := collect(commentPages, func(c *github.PullRequestComment) (forge.Comment, bool) {
		return forge.Comment{
			ID:     fmt.Sprint("l", c.GetID()),
			Author: toUser(c.GetUser()),
			Body:   c.GetBody(),
			At:     c.GetCreatedAt().Time,
			Path:   c.GetPath(),
			Line:   cmp.Or(c.GetLine(), c.GetOriginalLine()),
			Thread: fmt.Sprint(cmp.Or(c.GetInReplyTo(), c.GetID())),
		}, slices.Contains(activeIDs, c.GetPullRequestReviewID())
	})
	if len(onCode) == 0 {
		return reviews, err
	}
	resolved, err := f.resolvedThreads(ctx, number)
	for i, c := range onCode {
		onCode[i].Resolved = resolved[c.Thread]
	}
	return append(onCode, reviews...), err
}

// resolvedThreads returns the resolved threads by the ID of their first comment. Only the GraphQL API has them.
// If that API is not available to the token, no thread counts as resolved.
func (f *Forge) resolvedThreads(ctx context.Context, number int) (map[string]bool, error) {
	const query = "{repository(owner: %q, name: %q) {pullRequest(number: %d) {reviewThreads(first: 100, after: %s) " +
		"{pageInfo {hasNextPage endCursor} nodes {isResolved comments(first: 1) {nodes {fullDatabaseId}}}}}}}"
	type threads struct {
		PageInfo struct {
			HasNextPage bool
			EndCursor   string
		}
		Nodes []struct {
			IsResolved bool
			Comments   struct {
				Nodes []struct{ FullDatabaseID string }
			}
		}
	}
	type result struct {
		Repository struct {
			PullRequest struct{ ReviewThreads threads }
		}
	}
	resolved := map[string]bool{}
	for after := "null"; ; {
		data, err := graphQL[result](ctx, f, fmt.Sprintf(query, f.owner, f.repo, number, after))
		if _, isQueryError := errors.AsType[queryError](err); isQueryError {
			return resolved, nil
		}
		page := data.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			for _, first := range thread.Comments.Nodes {
				resolved[first.FullDatabaseID] = thread.IsResolved
			}
		}
		if err != nil || !page.PageInfo.HasNextPage {
			return resolved, forge.IgnoreRefusal(err)
		}
		after = fmt.Sprintf("%q", page.PageInfo.EndCursor)
	}
}

// Reply implements [forge.Forge]. The library uses an older route, whose description requires a position in the diff.
func (f *Forge) Reply(ctx context.Context, number int, to forge.Comment, body string) error {
	path := fmt.Sprintf("/pulls/%d/comments/%s/replies", number, to.Thread)
	_, err := f.call(ctx, http.MethodPost, path, map[string]string{"body": body}, nil)
	return err
}
