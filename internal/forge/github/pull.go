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
		Branch:  p.GetHead().GetRef(),
		Target:  p.GetBase().GetRef(),
		Head:    run.Commit(p.GetHead().GetSHA()),
		Merge:   run.Commit(p.GetMergeCommitSHA()),
		Draft:   p.GetDraft(),
		Merged:  p.GetMerged() || !p.GetMergedAt().IsZero(),
		Blocked: slices.Contains([]string{"blocked", "behind", "unknown"}, p.GetMergeableState()),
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

// MustBeCurrent implements [forge.Forge].
func (f *Forge) MustBeCurrent(ctx context.Context, p forge.Pull) (bool, error) {
	pull, _, err := f.api.PullRequests.Get(ctx, f.owner, f.repo, p.Number)
	return pull.GetMergeableState() == "behind", err
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	created, _, err := f.api.PullRequests.Create(ctx, f.owner, f.repo, github.CreatePullRequest{
		Title: &p.Title,
		Body:  &p.Body,
		Head:  p.Branch,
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
	url := fmt.Sprintf("repos/%s/%s/issues/%d/labels", f.owner, f.repo, number)
	request, err := f.api.NewRequest(ctx, http.MethodPost, url, map[string][]string{"labels": {label}})
	if err != nil {
		return err
	}
	_, err = f.api.Do(request, nil)
	return err
}

// Merge implements [forge.Forge]. It tries each merge method, because a repository may allow only some.
func (f *Forge) Merge(ctx context.Context, p forge.Pull) (err error) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		options := &github.PullRequestOptions{SHA: string(p.Head), MergeMethod: method}
		_, _, err = f.api.PullRequests.Merge(ctx, f.owner, f.repo, p.Number, "", options)
		if !forge.HasStatus(err, http.StatusMethodNotAllowed) {
			break
		}
	}
	return err
}

// checkState converts the conclusion of a check run, or the state of a commit status.
func checkState(word string) forge.State {
	switch word {
	case "success":
		return forge.Green
	case "failure", "error", "timed_out", "startup_failure":
		return forge.Red
	case "neutral", "skipped":
		return forge.Unknown
	default:
		return forge.Pending
	}
}

// Checks implements [forge.Forge]. GitHub has two kinds of check: check runs and commit statuses. If the token may
// not read one kind, a pending check stands in for it, so that the commit is never green.
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (forge.Checks, error) {
	runs, runsErr := f.checkRuns(ctx, p.Head)
	statuses, statusesErr := f.commitStatuses(ctx, p.Head)
	checks := slices.Concat(runs, statuses)
	for _, err := range []error{runsErr, statusesErr} {
		if forge.HasStatus(err, http.StatusForbidden) {
			checks = append(checks, forge.Check{Name: "checks that the token may not read", State: forge.Pending})
		} else if err != nil {
			return nil, err
		}
	}
	return checks, nil
}

func (f *Forge) checkRuns(ctx context.Context, commit run.Commit) (forge.Checks, error) {
	options := &github.ListCheckRunsOptions{ListOptions: fullPage}
	pages := f.api.Checks.ListCheckRunsForRefIter(ctx, f.owner, f.repo, string(commit), options)
	return collect(pages, func(c *github.CheckRun) (forge.Check, bool) {
		return forge.Check{
			Name:   c.GetName(),
			Detail: c.GetOutput().GetTitle() + "\n" + c.GetOutput().GetSummary(),
			URL:    c.GetHTMLURL(),
			State:  checkState(c.GetConclusion()),
		}, true
	})
}

func (f *Forge) commitStatuses(ctx context.Context, commit run.Commit) (forge.Checks, error) {
	pages := f.api.Repositories.ListCombinedStatusIter(ctx, f.owner, f.repo, string(commit), new(fullPage))
	return collect(pages, func(s *github.RepoStatus) (forge.Check, bool) {
		return forge.Check{
			Name:   s.GetContext(),
			Detail: s.GetDescription(),
			URL:    s.GetTargetURL(),
			State:  checkState(s.GetState()),
		}, true
	})
}
