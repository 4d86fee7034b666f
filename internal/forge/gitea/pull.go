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

func toPull(pointer *gitea.PullRequest) forge.Pull {
	p := deref(pointer)
	title, draft := strings.CutPrefix(p.Title, draftPrefix)
	return forge.Pull{
		Issue: forge.Issue{
			Number:  int(p.Index),
			URL:     p.HTMLURL,
			Title:   title,
			Body:    p.Body,
			Author:  toUser(p.Poster),
			Open:    p.State == gitea.StateOpen,
			Created: deref(p.Created),
			Updated: deref(p.Updated),
		},
		Branch:   deref(p.Head).Name,
		Target:   deref(p.Base).Ref,
		Head:     run.Commit(deref(p.Head).Sha),
		Merge:    run.Commit(deref(p.MergedCommitID)),
		Draft:    draft,
		Merged:   p.HasMerged,
		MergedAt: deref(p.Merged),
		Comments: p.Comments + p.ReviewComments,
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
	found, err := retryWhileMissing(ctx, func() ([]*gitea.PullRequest, error) {
		return collect(func(page gitea.ListOptions) ([]*gitea.PullRequest, *gitea.Response, error) {
			options := gitea.ListPullRequestsOptions{ListOptions: page, State: gitea.StateOpen}
			return f.api(ctx).ListRepoPullRequests(f.owner, f.repo, options)
		})
	})
	for _, p := range found {
		pulls = append(pulls, toPull(p))
	}
	return pulls, err
}

// ClosedPulls implements [forge.Forge]. It uses the list of issues, which can be filtered by author.
func (f *Forge) ClosedPulls(ctx context.Context, author string) ([]forge.Issue, error) {
	return f.list(ctx, gitea.ListIssueOption{State: gitea.StateClosed, Type: gitea.IssueTypePull, CreatedBy: author})
}

// Pull implements [forge.Forge].
func (f *Forge) Pull(ctx context.Context, number int) (forge.Pull, error) {
	p, _, err := f.api(ctx).GetPullRequest(f.owner, f.repo, int64(number))
	return toPull(p), err
}

// CreatePull implements [forge.Forge].
func (f *Forge) CreatePull(ctx context.Context, p forge.Pull) (forge.Pull, error) {
	options := gitea.CreatePullRequestOption{Title: title(p), Body: p.Body, Head: p.QualifiedBranch(), Base: p.Target}
	created, err := retryWhileMissing(ctx, func() (*gitea.PullRequest, error) {
		created, _, err := f.api(ctx).CreatePullRequest(f.owner, f.repo, options)
		return created, err
	})
	return toPull(created), err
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

// Retarget implements [forge.Forge].
func (f *Forge) Retarget(ctx context.Context, number int, target string) error {
	_, _, err := f.api(ctx).EditPullRequest(f.owner, f.repo, int64(number), gitea.EditPullRequestOption{Base: target})
	return err
}

var mergeStyles = []gitea.MergeStyle{
	gitea.MergeStyleMerge,
	gitea.MergeStyleSquash,
	gitea.MergeStyleRebase,
	gitea.MergeStyleRebaseMerge,
	"fast-forward-only",
}

// MergeState implements [forge.Forge]. Gitea itself refuses a merge that breaks a rule, unless that is forced.
func (*Forge) MergeState(context.Context, forge.Pull) (forge.MergeState, error) {
	return forge.Mergeable, nil
}

// Merge implements [forge.Forge]. It tries each merge style, because a repository may allow only some.
func (f *Forge) Merge(ctx context.Context, p forge.Pull) (err error) {
	deadline := time.Now().Add(maxMergeWait)
	for _, style := range mergeStyles {
		err = f.mergeAs(ctx, p, style, deadline)
		if !mergeRefused(err, "merge style") {
			break
		}
	}
	return err
}

func (f *Forge) mergeAs(ctx context.Context, p forge.Pull, style gitea.MergeStyle, deadline time.Time) error {
	options := gitea.MergePullRequestOption{Style: style, HeadCommitId: string(p.Head)}
	merged, err := retryWhileNotReady(ctx, deadline, func() (bool, error) {
		merged, _, err := f.api(ctx).MergePullRequest(f.owner, f.repo, int64(p.Number), options)
		return merged, err
	})
	if err == nil && !merged {
		return errors.New("the forge did not merge it")
	}
	return err
}

// mergeRefused reports whether the server refused a merge for the given reason. Only the message tells the reasons
// apart: the status is the same for a disallowed style, a protection rule, and a pull request that is not ready.
func mergeRefused(err error, reason string) bool {
	return forge.HasStatus(err, http.StatusMethodNotAllowed) && strings.Contains(err.Error(), reason)
}

// Reviews implements [forge.Forge].
func (f *Forge) Reviews(ctx context.Context, number int) ([]forge.Comment, error) {
	reviews, err := f.listReviews(ctx, number)
	if err != nil {
		return nil, err
	}
	var comments []forge.Comment
	for _, r := range reviews {
		if r.Dismissed || r.State == gitea.ReviewStatePending || r.State == gitea.ReviewStateRequestReview {
			continue
		}
		onCode, err := f.codeComments(ctx, number, r)
		if err != nil {
			return nil, err
		}
		comments = append(comments, onCode...)
		comments = append(comments, forge.Comment{
			ID:              fmt.Sprint("r", r.ID),
			Author:          toUser(r.Reviewer),
			Body:            r.Body,
			At:              r.Submitted,
			Approves:        r.State == gitea.ReviewStateApproved,
			RequestsChanges: r.State == gitea.ReviewStateRequestChanges,
		})
	}
	// Resolving a conversation marks only its first comment.
	resolved := map[string]bool{}
	for i, c := range comments {
		resolved[c.Thread] = resolved[c.Thread] || c.Resolved
		comments[i].Resolved = resolved[c.Thread]
	}
	return comments, nil
}

// threadFormat has the old line, the new line and the path. Gitea shows comments that share them as one conversation.
const threadFormat = "%d %d %q"

// Reply implements [forge.Forge]. The API has no replies, so it adds a review with a comment on the same line.
func (f *Forge) Reply(ctx context.Context, number int, to forge.Comment, body string) error {
	c := gitea.CreatePullReviewComment{Body: body}
	if _, err := fmt.Sscanf(to.Thread, threadFormat, &c.OldLineNum, &c.NewLineNum, &c.Path); err != nil {
		return err
	}
	review := gitea.CreatePullReviewOptions{State: gitea.ReviewStateComment, Comments: []gitea.CreatePullReviewComment{c}}
	_, _, err := f.api(ctx).CreatePullReview(f.owner, f.repo, int64(number), review)
	return err
}

// MustBeCurrent implements [forge.Forge]. Gitea shows the rules of a branch only to the repository's admins.
func (f *Forge) MustBeCurrent(ctx context.Context, p forge.Pull) (required, known bool, err error) {
	branch, _, err := f.api(ctx).GetRepoBranch(f.owner, f.repo, p.Target)
	if deref(branch).EffectiveBranchProtectionName == "" {
		return false, true, forge.IgnoreRefusal(err)
	}
	rule, _, err := f.api(ctx).GetBranchProtection(f.owner, f.repo, branch.EffectiveBranchProtectionName)
	return deref(rule).BlockOnOutdatedBranch, true, forge.IgnoreRefusal(err)
}

// listReviews pages by the total count, because this list has no links between its pages.
func (f *Forge) listReviews(ctx context.Context, number int) ([]*gitea.PullReview, error) {
	var fetched int
	return collect(func(page gitea.ListOptions) ([]*gitea.PullReview, *gitea.Response, error) {
		options := gitea.ListPullReviewsOptions{ListOptions: page}
		items, response, err := f.api(ctx).ListPullReviews(f.owner, f.repo, int64(number), options)
		if err != nil || len(items) == 0 {
			return items, response, err
		}
		fetched += len(items)
		if total, _ := strconv.Atoi(response.Header.Get("X-Total-Count")); fetched < total {
			response.NextPage = page.Page + 1
		}
		return items, response, nil
	})
}

func (f *Forge) codeComments(ctx context.Context, number int, review *gitea.PullReview) ([]forge.Comment, error) {
	if review.CodeCommentsCount == 0 {
		return nil, nil
	}
	found, _, err := f.api(ctx).ListPullReviewComments(f.owner, f.repo, int64(number), review.ID)
	var comments []forge.Comment
	for _, c := range found {
		comments = append(comments, forge.Comment{
			ID:       fmt.Sprint("l", c.ID),
			Author:   toUser(c.Reviewer),
			Body:     c.Body,
			At:       c.Created,
			Path:     c.Path,
			Line:     int(cmp.Or(c.LineNum, c.OldLineNum)),
			Resolved: c.Resolver != nil,
			Thread:   fmt.Sprintf(threadFormat, c.OldLineNum, c.LineNum, c.Path),
		})
	}
	return comments, err
}

// checkState converts a commit status. A warning counts as pending, because it is not a success.
func checkState(status gitea.StatusState) forge.State {
	switch status {
	case gitea.StatusSuccess:
		return forge.Green
	case gitea.StatusFailure, gitea.StatusError:
		return forge.Red
	case "skipped":
		return forge.Unknown
	default:
		return forge.Pending
	}
}

// Checks implements [forge.Forge].
func (f *Forge) Checks(ctx context.Context, p forge.Pull) (checks forge.Checks, err error) {
	combined, _, err := f.api(ctx).GetCombinedStatus(f.owner, f.repo, string(p.Head))
	for _, s := range deref(combined).Statuses {
		checks = append(checks, forge.Check{
			Name:   s.Context,
			Detail: s.Description,
			URL:    s.TargetURL,
			State:  checkState(s.State),
		})
	}
	// The response lists only the first page of statuses, but its combined state covers all of them.
	// That state is a success even if every job was skipped.
	overall := checkState(deref(combined).State)
	if len(checks) > 0 && overall != checks.State() && overall != forge.Green {
		checks = append(checks, forge.Check{Name: "all checks together", State: overall})
	}
	return checks, err
}
