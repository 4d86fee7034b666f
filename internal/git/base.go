package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

var errNoCommit = errors.New("the repository has no commit yet, so there is nothing to start from: " +
	"make one with `git add -A && git commit`")

// StartPoint is the base of a run, with notes for the user about how it was chosen.
type StartPoint struct {
	run.Base
	Notes []string
}

func startAt(commit run.Commit, name string) StartPoint {
	return StartPoint{Base: run.Base{Commit: commit, Head: commit, Name: name}}
}

// Head returns the commit that is checked out.
func (r *Repo) Head(ctx context.Context) (StartPoint, error) {
	out, err := r.git.run(ctx, "rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--")
	if err != nil {
		return StartPoint{}, cmp.Or(context.Cause(ctx), errNoCommit)
	}
	commit, ref, _ := strings.Cut(strings.TrimSuffix(out, "\n--"), "\n")
	branch, onBranch := strings.CutPrefix(ref, "refs/heads/")
	if !onBranch {
		branch = "detached HEAD"
	}
	return startAt(run.Commit(commit), branch), nil
}

// Mainline returns the base from which loops start: the given branch or, if branch is empty, the remote's default
// branch, or else HEAD. It fetches objects, but moves none of the user's refs.
func (r *Repo) Mainline(ctx context.Context, branch string) (StartPoint, error) {
	var notes []string
	if r.remote != "" {
		start, err := r.Fetch(ctx, branch)
		if err == nil && start.Commit != "" {
			return start, nil
		}
		if err != nil {
			notes = append(notes, fmt.Sprintf(
				"%s could not be asked for its newest commit, so the run starts from what this clone has: %s",
				r.remote, text.FirstLine(err.Error(), 160)))
		}
	}
	candidates := branchRefs(r.remote, branch)
	if branch == "" {
		prefix := "refs/remotes/" + r.remote + "/"
		candidates = []string{prefix + "HEAD", prefix + "main", prefix + "master"}
	}
	for _, ref := range candidates {
		if commit, ok := r.Resolve(ctx, ref); ok {
			shortName := strings.SplitN(ref, "/", 3)[2]
			start := startAt(commit, shortName)
			start.Branch = branch
			start.Notes = notes
			return start, nil
		}
	}
	if branch != "" {
		return StartPoint{}, fmt.Errorf(
			"`base` specifies the branch %q, which does not exist: create the branch, or correct `base`", branch)
	}
	start, err := r.Head(ctx)
	start.Notes = notes
	return start, err
}

// branchRefs returns the refs under which a clone may have a branch. The remote-tracking ref comes first.
func branchRefs(remote, branch string) []string {
	return []string{"refs/remotes/" + remote + "/" + branch, "refs/heads/" + branch}
}

// HasBranch reports whether [Repo.Mainline] would find a branch without asking the remote.
func (r *Repo) HasBranch(ctx context.Context, branch string) bool {
	return slices.ContainsFunc(branchRefs(r.remote, branch), func(ref string) bool {
		_, ok := r.Resolve(ctx, ref)
		return ok
	})
}

// DefaultBranch returns the default branch. In a repository without a remote, that is main or master, regardless of
// which branch is checked out.
func (r *Repo) DefaultBranch(ctx context.Context) (StartPoint, error) {
	if r.remote == "" {
		for _, branch := range []string{"main", "master"} {
			if commit, ok := r.Resolve(ctx, "refs/heads/"+branch); ok {
				return startAt(commit, branch), nil
			}
		}
	}
	return r.Mainline(ctx, "")
}
