package github

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
	"pawl/internal/run"
)

func pull(p *github.PullRequest) forge.Pull {
	return forge.Pull{
		Issue: forge.Issue{
			Number: p.GetNumber(), URL: p.GetHTMLURL(), Title: p.GetTitle(), Body: p.GetBody(), Author: user(p.GetUser()),
			Open: p.GetState() == "open", Created: p.GetCreatedAt().Time, Updated: p.GetUpdatedAt().Time,
		},
		Branch: p.GetHead().GetRef(), Target: p.GetBase().GetRef(), Head: run.Commit(p.GetHead().GetSHA()), Merge: run.Commit(p.GetMergeCommitSHA()),
		Draft: p.GetDraft(), Merged: p.GetMerged() || !p.GetMergedAt().IsZero(),
		Blocked: slices.Contains([]string{"blocked", "behind", "unknown"}, p.GetMergeableState()),
	}
}

// OpenPulls implements [forge.Forge].
func (f *Forge) OpenPulls(ctx context.Context) ([]forge.Pull, error) {
	pages := f.api.PullRequests.ListIter(ctx, f.owner, f.repo, &github.PullRequestListOptions{State: "open", ListOptions: fullPage})
	return collect(pages, func(p *github.PullRequest) (forge.Pull, bool) { return pull(p), true })
}

// ClosedPulls implements [forge.Forge]. Only the list of issues can be narrowed to an author.
func (f *Forge) ClosedPulls(ctx context.Context, author string) ([]forge.Issue, error) {
	return f.list(ctx, &github.IssueListByRepoOptions{State: "closed", Creator: author}, true)
}

// Pull implements [forge.Forge].
func (f *Forge) Pull(ctx context.Context, number int) (forge.Pull, error) {
	p, _, err := f.api.PullRequests.Get(ctx, f.owner, f.repo, number)
	return pull(p), err
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	made, _, err := f.api.PullRequests.Create(ctx, f.owner, f.repo, github.CreatePullRequest{Title: &p.Title, Body: &p.Body, Head: p.Branch, Base: p.Target, Draft: &p.Draft})
	return pull(made), err
}

// EditPull implements [forge.Forge].
func (f *Forge) EditPull(ctx context.Context, p forge.Pull) error {
	edited, _, err := f.api.PullRequests.Edit(ctx, f.owner, f.repo, p.Number, &github.PullRequest{Title: &p.Title, Body: &p.Body, State: state(p.Open)})
	if err == nil && edited.GetDraft() && !p.Draft {
		_, err = graphQL[struct{}](ctx, f, fmt.Sprintf("mutation {markPullRequestReadyForReview(input: {pullRequestId: %q}) {clientMutationId}}", edited.GetNodeID()))
	}
	return err
}

// Merge implements [forge.Forge]. A repository may allow only some of the methods.
func (f *Forge) Merge(ctx context.Context, p forge.Pull) (err error) {
	for _, method := range []string{"merge", "squash", "rebase"} {
		_, _, err = f.api.PullRequests.Merge(ctx, f.owner, f.repo, p.Number, "", &github.PullRequestOptions{SHA: string(p.Head), MergeMethod: method})
		if !forge.Refused(err, http.StatusMethodNotAllowed) {
			break
		}
	}
	return err
}

// Reviews implements [forge.Forge].
func (f *Forge) Reviews(ctx context.Context, number int) ([]forge.Comment, error) {
	var standing []int64
	reviews, err := collect(f.api.PullRequests.ListReviewsIter(ctx, f.owner, f.repo, number, new(fullPage)), func(r *github.PullRequestReview) (forge.Comment, bool) {
		stands := r.GetState() != "PENDING" && r.GetState() != "DISMISSED"
		if stands {
			standing = append(standing, r.GetID())
		}
		return forge.Comment{ID: fmt.Sprint("r", r.GetID()), Author: user(r.GetUser()), Body: r.GetBody(), At: r.GetSubmittedAt().Time, Approves: r.GetState() == "APPROVED", Objects: r.GetState() == "CHANGES_REQUESTED"}, stands
	})
	if len(reviews) == 0 {
		return nil, err
	}
	pages := f.api.PullRequests.ListCommentsIter(ctx, f.owner, f.repo, number, &github.PullRequestListCommentsOptions{ListOptions: fullPage})
	onCode, err := collect(pages, func(c *github.PullRequestComment) (forge.Comment, bool) {
		return forge.Comment{ID: fmt.Sprint("l", c.GetID()), Author: user(c.GetUser()), Body: c.GetBody(), At: c.GetCreatedAt().Time, Path: c.GetPath(), Line: cmp.Or(c.GetLine(), c.GetOriginalLine())},
			slices.Contains(standing, c.GetPullRequestReviewID())
	})
	return append(onCode, reviews...), err
}

var states = map[string]forge.State{
	"success": forge.Green, "failure": forge.Red, "error": forge.Red, "timed_out": forge.Red, "startup_failure": forge.Red,
	"neutral": forge.Unknown, "skipped": forge.Unknown,
}

func checkState(word string) forge.State {
	if state, ok := states[word]; ok {
		return state
	}
	return forge.Pending
}

// Checks implements [forge.Forge]. GitHub has two kinds. A token that may not read one of them makes the commit pending, and so never green.
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (forge.Checks, error) {
	runs, runsErr := collect(f.api.Checks.ListCheckRunsForRefIter(ctx, f.owner, f.repo, string(p.Head), &github.ListCheckRunsOptions{ListOptions: fullPage}),
		func(c *github.CheckRun) (forge.Check, bool) {
			return forge.Check{Name: c.GetName(), Detail: c.GetOutput().GetTitle() + "\n" + c.GetOutput().GetSummary(), URL: c.GetHTMLURL(), State: checkState(c.GetConclusion())}, true
		})
	statuses, err := collect(f.api.Repositories.ListCombinedStatusIter(ctx, f.owner, f.repo, string(p.Head), new(fullPage)), func(s *github.RepoStatus) (forge.Check, bool) {
		return forge.Check{Name: s.GetContext(), Detail: s.GetDescription(), URL: s.GetTargetURL(), State: checkState(s.GetState())}, true
	})
	checks := slices.Concat(runs, statuses)
	for _, err := range []error{runsErr, err} {
		if forge.Refused(err, http.StatusForbidden) {
			checks = append(checks, forge.Check{Name: "checks that the token may not read", State: forge.Pending})
		} else if err != nil {
			return nil, err
		}
	}
	return checks, nil
}
