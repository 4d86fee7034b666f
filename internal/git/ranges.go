package git

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"pawl/internal/run"
)

// Range is a commit, and the ancestor from which its change starts.
type Range struct{ Base, Head run.Commit }

// ResolveRange resolves BASE..HEAD or BASE...HEAD, where either side defaults to HEAD. The change starts where the two
// have diverged. A single revision, or none for HEAD, starts where it has left the mainline, whose branch may be given.
// A commit of the mainline itself starts from its first parent.
func (r *Repo) ResolveRange(ctx context.Context, revisions, mainline string) (Range, error) {
	from, to, isRange := strings.Cut(revisions, "..")
	if !isRange {
		to = revisions
	}
	head, err := r.resolveGiven(ctx, strings.TrimPrefix(to, "."))
	if err != nil {
		return Range{}, err
	}
	if !isRange {
		base, err := r.forkPoint(ctx, head, mainline)
		return Range{base, head}, err
	}
	other, err := r.resolveGiven(ctx, from)
	if err != nil {
		return Range{}, err
	}
	switch base := r.git.mergeBase(ctx, other, head); base {
	case "":
		return Range{}, fmt.Errorf("the two sides of %s have no commit in common: %s", revisions, unshallowAdvice)
	case head:
		return Range{}, fmt.Errorf("%s has no commits: write the older commit first, like main..HEAD", revisions)
	default:
		return Range{base, head}, nil
	}
}

const unshallowAdvice = "in a shallow clone, run `git fetch --unshallow`"

func (r *Repo) resolveGiven(ctx context.Context, revision string) (run.Commit, error) {
	revision = cmp.Or(revision, "HEAD")
	commit, ok := r.Resolve(ctx, revision)
	if !ok {
		return "", fmt.Errorf("%q is not a commit of this repository: check the name, or %s", revision, unshallowAdvice)
	}
	return commit, nil
}

// forkPoint returns the newest ancestor of a commit that a tip of the mainline has, or else the commit's first parent.
func (r *Repo) forkPoint(ctx context.Context, head run.Commit, mainline string) (run.Commit, error) {
	var newest run.Commit
	for _, tip := range r.MainlineTips(ctx, mainline) {
		base := r.git.mergeBase(ctx, tip, head)
		if base != "" && base != head && (newest == "" || r.Descends(ctx, base, newest)) {
			newest = base
		}
	}
	if newest != "" {
		return newest, nil
	}
	parent, ok := r.Resolve(ctx, string(head)+"^")
	if !ok {
		return "", fmt.Errorf("%s has no parent to compare it with: %s", head.Short(), unshallowAdvice)
	}
	return parent, nil
}

// mergeBase returns "" if two commits have no common ancestor.
func (r runner) mergeBase(ctx context.Context, a, b run.Commit) run.Commit {
	out, _ := r.run(ctx, "merge-base", string(a), string(b))
	return run.Commit(out)
}
