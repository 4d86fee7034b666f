package forge

import (
	"context"
	"errors"
	"time"
)

// MergeState says whether the forge would merge a pull request now.
type MergeState string

// The states of a merge.
const (
	// Mergeable means that no rule is known to forbid the merge. There may still be a conflict.
	Mergeable MergeState = "mergeable"
	// Blocked means that a protection rule is not satisfied, even if the forge would let an administrator merge.
	Blocked MergeState = "blocked"
	// Computing means that the forge does not know yet.
	Computing MergeState = "computing"
	// Queued means that the pull request is in a merge queue, which GitLab calls a merge train.
	Queued MergeState = "queued"
)

// ErrQueued is the result of a merge that has added the pull request to a merge queue. The forge merges it later.
var ErrQueued = errors.New("it has been added to the merge queue")

// WorkflowLogins are the accounts of the tokens that a forge gives to its own CI jobs.
// What those accounts push or merge starts no workflow.
var WorkflowLogins = []string{"github-actions[bot]", "gitea-actions", "forgejo-actions"}

// AskWhile repeats a read for about two seconds while the forge is still computing its answer.
// It returns the last answer.
func AskWhile[T any](ctx context.Context, read func() (T, error), isComputing func(T) bool) (T, error) {
	for wait := 300 * time.Millisecond; ; wait *= 2 {
		answer, err := read()
		if err != nil || !isComputing(answer) || wait > 2*time.Second {
			return answer, err
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return answer, context.Cause(ctx)
		}
	}
}
