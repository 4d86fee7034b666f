package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// askRemoteFor bounds the question to the remote. A run goes on without the answer.
const askRemoteFor = 20 * time.Second

var errNoCommit = errors.New("the repository has no commit yet, so there is nothing to start from: make one with `git add -A && git commit`")

// Start is a base, with what the user should know about how it was chosen.
type Start struct {
	run.Base
	Notes []string
}

// Head returns the commit that is checked out.
func (r *Repo) Head(ctx context.Context) (Start, error) {
	out, err := r.git.run(ctx, "rev-parse", "HEAD^{commit}", "--symbolic-full-name", "HEAD", "--")
	commit, name, _ := strings.Cut(strings.TrimSuffix(out, "\n--"), "\n")
	if err != nil {
		return Start{}, cmp.Or(context.Cause(ctx), errNoCommit)
	}
	branch, onBranch := strings.CutPrefix(name, "refs/heads/")
	if !onBranch {
		branch = "detached HEAD"
	}
	return startAt(run.Commit(commit), branch), nil
}

func startAt(commit run.Commit, name string) Start {
	return Start{Base: run.Base{Commit: commit, Head: commit, Name: name}}
}

// Mainline returns where loops start: the named branch, else the remote's
// default branch, else HEAD. It fetches objects, and moves no ref of the user's.
func (r *Repo) Mainline(ctx context.Context, branch string) (Start, error) {
	var notes []string
	if r.remote != "" {
		start, err := r.Fetch(ctx, branch)
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s could not be asked for its newest commit, so the run starts from what this clone has: %s",
				r.remote, text.Line(err.Error(), 160)))
		} else if start.Commit != "" {
			return start, nil
		}
	}
	known := r.refsOf(branch)
	if branch == "" {
		prefix := "refs/remotes/" + r.remote + "/"
		known = []string{prefix + "HEAD", prefix + "main", prefix + "master"}
	}
	for _, ref := range known {
		if commit, ok := r.Resolve(ctx, ref); ok {
			start := startAt(commit, strings.SplitN(ref, "/", 3)[2])
			start.Notes, start.Branch = notes, branch
			return start, nil
		}
	}
	if branch != "" {
		return Start{}, fmt.Errorf("`base` names the branch %q, which does not exist", branch)
	}
	start, err := r.Head(ctx)
	start.Notes = notes
	return start, err
}

// refsOf returns where the clone may have a branch: as the remote's, which comes first, or as its own.
func (r *Repo) refsOf(branch string) []string {
	return []string{"refs/remotes/" + r.remote + "/" + branch, "refs/heads/" + branch}
}

// HasBranch reports whether [Repo.Mainline] would find a branch without asking the remote.
func (r *Repo) HasBranch(ctx context.Context, branch string) bool {
	return slices.ContainsFunc(r.refsOf(branch), func(ref string) bool {
		_, ok := r.Resolve(ctx, ref)
		return ok
	})
}

// Default returns the default branch. Without a remote to name one, that is main or master, whatever is checked out.
func (r *Repo) Default(ctx context.Context) (Start, error) {
	for _, branch := range []string{"main", "master"} {
		if commit, ok := r.Resolve(ctx, "refs/heads/"+branch); ok && r.remote == "" {
			return startAt(commit, branch), nil
		}
	}
	return r.Mainline(ctx, "")
}

// commitTree makes a commit without signing it: a signer may ask for a passphrase that nobody is there to give.
func commitTree(ctx context.Context, git runner, tree string, parent run.Commit, message string) (run.Commit, error) {
	out, err := git.feed(ctx, message+"\n", "commit-tree", "--no-gpg-sign", "-p", string(parent), tree)
	return run.Commit(out), err
}
