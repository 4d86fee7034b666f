package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/google/go-github/v93/github"

	"pawl/internal/forge"
)

var mergeMethods = []string{"merge", "squash", "rebase"}

// mergeableState asks again while the state is unknown. The first request makes GitHub start computing it.
func (f *Forge) mergeableState(ctx context.Context, number int) (string, error) {
	return forge.AskWhile(ctx, func() (string, error) {
		pull, _, err := f.api.PullRequests.Get(ctx, f.owner, f.repo, number)
		return pull.GetMergeableState(), err
	}, func(state string) bool { return state == "unknown" })
}

// MustBeCurrent implements [forge.Forge]. GitHub shows the rule itself only to administrators.
func (f *Forge) MustBeCurrent(ctx context.Context, p forge.Pull) (required, known bool, err error) {
	state, err := f.mergeableState(ctx, p.Number)
	return state == "behind", state != "unknown" && state != "blocked" && state != "draft", err
}

// queueStatus is what a pull request has to do with a merge queue.
type queueStatus struct {
	ID                                  string
	IsMergeQueueEnabled, IsInMergeQueue bool
}

func (f *Forge) queueStatus(ctx context.Context, number int) (queueStatus, error) {
	const query = "{repository(owner: %q, name: %q) {pullRequest(number: %d) {id isMergeQueueEnabled isInMergeQueue}}}"
	type result struct {
		Repository struct{ PullRequest queueStatus }
	}
	data, err := graphQL[result](ctx, f, fmt.Sprintf(query, f.owner, f.repo, number))
	if errors.Is(err, errNoSuchField) { // The server is older than merge queues.
		return queueStatus{}, nil
	}
	return data.Repository.PullRequest, err
}

// MergeState implements [forge.Forge].
func (f *Forge) MergeState(ctx context.Context, p forge.Pull) (forge.MergeState, error) {
	if queue, err := f.queueStatus(ctx, p.Number); err != nil || queue.IsInMergeQueue {
		return forge.Queued, err
	}
	switch state, err := f.mergeableState(ctx, p.Number); state {
	case "blocked", "behind":
		return forge.Blocked, err
	case "unknown":
		return forge.Computing, err
	default:
		return forge.Mergeable, err
	}
}

// Merge implements [forge.Forge]. It looks for a merge queue first, because GitHub lets some accounts bypass it.
// Without one it tries each merge method, because a repository may allow only some.
func (f *Forge) Merge(ctx context.Context, p forge.Pull) error {
	queue, err := f.queueStatus(ctx, p.Number)
	switch {
	case err != nil:
		return err
	case queue.IsInMergeQueue:
		return forge.ErrQueued
	case queue.IsMergeQueueEnabled:
		const enqueue = "mutation {enqueuePullRequest(input: {pullRequestId: %q, expectedHeadOid: %q}) {clientMutationId}}"
		_, err := graphQL[struct{}](ctx, f, fmt.Sprintf(enqueue, queue.ID, p.Head))
		if refusal, ok := errors.AsType[queryError](err); ok {
			return forge.Refusal(refusal.Error())
		}
		return cmp.Or(err, forge.ErrQueued)
	}
	for _, method := range mergeMethods {
		options := &github.PullRequestOptions{SHA: string(p.Head), MergeMethod: method}
		_, _, err = f.api.PullRequests.Merge(ctx, f.owner, f.repo, p.Number, "", options)
		if !forge.HasStatus(err, http.StatusMethodNotAllowed) {
			break
		}
	}
	return err
}
