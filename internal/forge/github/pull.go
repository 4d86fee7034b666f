package github

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
	"pawl/internal/run"
)

func toPull(p *github.PullRequest) forge.Pull {
	return forge.Pull{
		Issue: forge.Issue{
			Number:  p.GetNumber(),
			URL:     p.GetHTMLURL(),
			Title:   p.GetTitle(),
			Body:    p.GetBody(),
			Author:  toUser(p.GetUser()),
			Open:    p.GetState() == "open",
			Created: p.GetCreatedAt().Time,
			Updated: p.GetUpdatedAt().Time,
		},
		MergedAt: p.GetMergedAt().Time,
		Branch:   p.GetHead().GetRef(),
		Target:   p.GetBase().GetRef(),
		Head:     run.Commit(p.GetHead().GetSHA()),
		Merge:    run.Commit(p.GetMergeCommitSHA()),
		Draft:    p.GetDraft(),
		Merged:   p.GetMerged() || !p.GetMergedAt().IsZero(),
	}
}

// OpenPulls implements [forge.Forge].
func (f *Forge) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	options := &github.PullRequestListOptions{State: "open", ListOptions: fullPage}
	pages := f.api.PullRequests.ListIter(ctx, f.owner, f.repo, options)
	return collect(pages, func(p *github.PullRequest) (forge.Pull, bool) { return toPull(p), true })
}

// ClosedPulls implements [forge.Forge]. It uses the list of issues, which can be filtered by author.
func (f *Forge) ClosedPulls(ctx context.Context, author string) ([]forge.Issue, error) {
	return f.list(ctx, &github.IssueListByRepoOptions{State: "closed", Creator: author}, true)
}

// Pull implements [forge.Forge].
func (f *Forge) Pull(ctx context.Context, number int) (forge.Pull, error) {
	p, _, err := f.api.PullRequests.Get(ctx, f.owner, f.repo, number)
	return toPull(p), err
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	created, _, err := f.api.PullRequests.Create(ctx, f.owner, f.repo, github.CreatePullRequest{
		Title: &p.Title,
		Body:  &p.Body,
		Head:  p.QualifiedBranch(),
		Base:  p.Target,
		Draft: &p.Draft,
	})
	return toPull(created), err
}

// EditPull implements [forge.Forge].
func (f *Forge) EditPull(ctx context.Context, p forge.Pull) error {
	request := &github.PullRequest{Title: &p.Title, Body: &p.Body, State: state(p.Open)}
	edited, _, err := f.api.PullRequests.Edit(ctx, f.owner, f.repo, p.Number, request)
	if err != nil || p.Draft || !edited.GetDraft() {
		return err
	}
	const endDraft = "mutation {markPullRequestReadyForReview(input: {pullRequestId: %q}) {clientMutationId}}"
	_, err = graphQL[struct{}](ctx, f, fmt.Sprintf(endDraft, edited.GetNodeID()))
	return err
}

// Retarget implements [forge.Forge].
func (f *Forge) Retarget(ctx context.Context, number int, target string) error {
	request := &github.PullRequest{Base: &github.PullRequestBranch{Ref: &target}}
	_, _, err := f.api.PullRequests.Edit(ctx, f.owner, f.repo, number, request)
	return err
}

// RequestReview implements [forge.Forge].
func (f *Forge) RequestReview(ctx context.Context, number int, reviewer string) error {
	request := github.ReviewersRequest{Reviewers: []string{reviewer}}
	if _, team, isTeam := strings.Cut(reviewer, "/"); isTeam {
		request = github.ReviewersRequest{TeamReviewers: []string{team}}
	}
	_, _, err := f.api.PullRequests.RequestReviewers(ctx, f.owner, f.repo, number, request)
	return err
}

// Assign implements [forge.Forge]. GitHub silently ignores a user who cannot be assigned.
func (f *Forge) Assign(ctx context.Context, number int, login string) error {
	issue, _, err := f.api.Issues.AddAssignees(ctx, f.owner, f.repo, number, []string{login})
	isUser := func(assignee string) bool { return strings.EqualFold(assignee, login) }
	if err == nil && !slices.ContainsFunc(toIssue(issue).Assignees, isUser) {
		return forge.Refusal("the user cannot be assigned in this repository")
	}
	return err
}

// AddLabel implements [forge.Forge]. The library sends a bare list, which GitHub's API description no longer has.
func (f *Forge) AddLabel(ctx context.Context, number int, label string) error {
	body := map[string][]string{"labels": {label}}
	_, err := f.call(ctx, http.MethodPost, fmt.Sprintf("/issues/%d/labels", number), body, nil)
	return err
}
