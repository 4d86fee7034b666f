package checkout

import (
	"context"
	"time"

	"pawl/internal/crash"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
)

// deliveredRefName takes the place of a task's name in the refs that keep the commits of [Provider.Commit].
const deliveredRefName = "delivered"

// Commit makes a commit to deliver, with the author and the signature that the run's spec asks for. The commit is on
// top of parent, and has the files of content. Calling Commit again, even after a resume, returns the same commit.
func (p *Provider) Commit(
	ctx context.Context, parent, content run.Commit, message string, at time.Time,
) (run.Commit, error) {
	return p.CommitOnto(ctx, []run.Commit{parent}, content, message, at)
}

// CommitOnto is like [Provider.Commit], and makes a merge commit if it is given two parents.
func (p *Provider) CommitOnto(
	ctx context.Context, parents []run.Commit, content run.Commit, message string, at time.Time,
) (run.Commit, error) {
	committer := git.Committer{Repo: p.config.Repo, Store: p.Store(), Style: p.journal.Spec().Commit}
	if !committer.UsesUserConfig() {
		return committer.Squash(ctx, parents, content, message, at)
	}
	recorded := p.journal.State().Commits
	inputs := text.Digest(string(parents[0]), string(content), message)
	if commit, ok := recorded[inputs]; ok {
		return commit, nil
	}
	commit, err := committer.Squash(ctx, parents, content, message, at)
	if err != nil {
		return "", err
	}
	if err := p.Keep(ctx, deliveredRefName, len(recorded), commit); err != nil {
		return "", err
	}
	defer crash.Point("commit recorded")
	return commit, p.journal.Add(ctx, run.Committed{Inputs: inputs, Commit: commit})
}
