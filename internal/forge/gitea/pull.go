package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"code.gitea.io/sdk/gitea"

	"pawl/internal/forge"
	"pawl/internal/run"
)

const draftPrefix = "WIP: "

func pull(pointer *gitea.PullRequest) forge.Pull {
	p := value(pointer)
	title, draft := strings.CutPrefix(p.Title, draftPrefix)
	return forge.Pull{
		Issue:  forge.Issue{Number: int(p.Index), URL: p.HTMLURL, Title: title, Body: p.Body, Author: user(p.Poster), Open: p.State == gitea.StateOpen, Created: value(p.Created), Updated: value(p.Updated)},
		Branch: value(p.Head).Name, Target: value(p.Base).Ref, Head: run.Commit(value(p.Head).Sha), Merge: run.Commit(value(p.MergedCommitID)),
		Draft: draft, Merged: p.HasMerged,
	}
}

func title(p forge.Pull) string {
	if p.Draft {
		return draftPrefix + p.Title
	}
	return p.Title
}

// OpenPulls implements [forge.Forge].
func (f *Forge) OpenPulls(ctx context.Context) (pulls []forge.Pull, err error) {
	var found []*gitea.PullRequest
	err = patiently(ctx, func() (err error) {
		found, err = collect(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
			return f.api(ctx).ListRepoPullRequests(f.owner, f.repo, gitea.ListPullRequestsOptions{ListOptions: page, State: gitea.StateOpen})
		})
		return err
	})
	for _, p := range found {
		pulls = append(pulls, pull(p))
	}
	return pulls, err
}

// ClosedPulls implements [forge.Forge]. Only the list of issues can be narrowed to an author.
func (f *Forge) ClosedPulls(ctx context.Context, author string) ([]forge.Issue, error) {
	return f.list(ctx, gitea.ListIssueOption{State: gitea.StateClosed, Type: gitea.IssueTypePull, CreatedBy: author})
}

// Pull implements [forge.Forge].
func (f *Forge) Pull(ctx context.Context, number int) (forge.Pull, error) {
	p, _, err := f.api(ctx).GetPullRequest(f.owner, f.repo, int64(number))
	return pull(p), err
}

// patiently tries again for a few seconds while something is missing. For a moment after a push the server does not know
// the branch or, after the first, that the repository can have pull requests. It has then done nothing.
func patiently(ctx context.Context, try func() error) error {
	for wait := 100 * time.Millisecond; ; wait *= 2 {
		if err := try(); !forge.Missing(err) || wait > 2*time.Second {
			return err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	var made *gitea.PullRequest
	err := patiently(ctx, func() (err error) {
		made, _, err = f.api(ctx).CreatePullRequest(f.owner, f.repo, gitea.CreatePullRequestOption{Title: title(p), Body: p.Body, Head: p.Branch, Base: p.Target})
		return err
	})
	return pull(made), err
}

// EditPull implements [forge.Forge].
func (f *Forge) EditPull(ctx context.Context, p forge.Pull) error {
	options := gitea.EditPullRequestOption{Title: title(p), Body: &p.Body}
	if !p.Open {
		options.State = state(false)
	}
	_, _, err := f.api(ctx).EditPullRequest(f.owner, f.repo, int64(p.Number), options)
	return err
}

// Merge implements [forge.Forge]. The server has one status for a method that is not allowed, a protection, and not being ready.
func (f *Forge) Merge(ctx context.Context, p forge.Pull) (err error) {
	styles := []gitea.MergeStyle{gitea.MergeStyleMerge, gitea.MergeStyleSquash, gitea.MergeStyleRebase, gitea.MergeStyleRebaseMerge, "fast-forward-only"}
	for deadline := time.Now().Add(15 * time.Second); ; {
		var merged bool
		merged, _, err = f.api(ctx).MergePullRequest(f.owner, f.repo, int64(p.Number), gitea.MergePullRequestOption{Style: styles[0], HeadCommitId: string(p.Head)})
		switch refused := forge.Refused(err, http.StatusMethodNotAllowed); {
		case refused && strings.Contains(err.Error(), "try again later") && time.Now().Before(deadline):
			time.Sleep(250 * time.Millisecond)
		case refused && strings.Contains(err.Error(), "merge style") && len(styles) > 1:
			styles = styles[1:]
		case err == nil && !merged:
			return errors.New("the forge did not merge it")
		default:
			return err
		}
	}
}

// Reviews implements [forge.Forge]. This list has no links, only a total.
func (f *Forge) Reviews(ctx context.Context, number int) (comments []forge.Comment, err error) {
	api, read := f.api(ctx), 0
	reviews, err := collect(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		items, response, err := api.ListPullReviews(f.owner, f.repo, int64(number), gitea.ListPullReviewsOptions{ListOptions: page})
		if read += len(items); len(items) > 0 {
			if total, _ := strconv.Atoi(response.Header.Get("X-Total-Count")); read < total {
				response.NextPage = page.Page + 1
			}
		}
		return items, response, err
	})
	for _, r := range reviews {
		if r.Dismissed || r.State == gitea.ReviewStatePending || r.State == gitea.ReviewStateRequestReview {
			continue
		}
		review := forge.Comment{ID: fmt.Sprint("r", r.ID), Author: user(r.Reviewer), Body: r.Body, At: r.Submitted, Approves: r.State == gitea.ReviewStateApproved, Objects: r.State == gitea.ReviewStateRequestChanges}
		if r.CodeCommentsCount == 0 {
			comments = append(comments, review)
			continue
		}
		onCode, _, err := api.ListPullReviewComments(f.owner, f.repo, int64(number), r.ID)
		if err != nil {
			return nil, err
		}
		for _, c := range onCode {
			comments = append(comments, forge.Comment{ID: fmt.Sprint("l", c.ID), Author: user(c.Reviewer), Body: c.Body, At: c.Created, Path: c.Path, Line: int(cmp.Or(c.LineNum, c.OldLineNum)), Resolved: c.Resolver != nil})
		}
		comments = append(comments, review)
	}
	return comments, err
}

var states = map[gitea.StatusState]forge.State{gitea.StatusSuccess: forge.Green, gitea.StatusFailure: forge.Red, gitea.StatusError: forge.Red}

// Checks implements [forge.Forge]. A warning is no success.
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (checks forge.Checks, err error) {
	combined, _, err := f.api(ctx).GetCombinedStatus(f.owner, f.repo, string(p.Head))
	for _, s := range value(combined).Statuses {
		checks = append(checks, forge.Check{Name: s.Context, Detail: s.Description, URL: s.TargetURL, State: cmp.Or(states[s.State], forge.Pending)})
	}
	// The statuses are one page of them, and the state is that of all.
	if whole := cmp.Or(states[value(combined).State], forge.Pending); len(checks) > 0 && whole != checks.State() {
		checks = append(checks, forge.Check{Name: "all checks together", State: whole})
	}
	return checks, err
}
