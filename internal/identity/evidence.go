package identity

import (
	"context"
	"slices"

	"pawl/internal/git"
	"pawl/internal/run"
)

// evidence is the information about a repository that is compared with entries.
type evidence struct {
	// head is empty if the repository has no commit.
	head     run.Commit
	gitDirID string
	// commits are those of the entries' commits that the repository has.
	commits []run.Commit
}

// gatherEvidence looks up HEAD and the commits of all entries in a repository, with one git command.
func gatherEvidence(ctx context.Context, repo *git.Repo, entries []entry) (evidence, error) {
	revisions := []run.Commit{"HEAD"}
	for _, e := range entries {
		revisions = append(revisions, e.Commits...)
	}
	commits, err := repo.Lookup(ctx, revisions...)
	if err != nil {
		return evidence{}, err
	}
	return evidence{head: commits[0], gitDirID: repo.GitDirID(), commits: commits[1:]}, nil
}

// matches reports whether the repository has the git directory or one of the commits of an entry.
func (ev evidence) matches(e entry) bool {
	return ev.gitDirID != "" && ev.gitDirID == e.GitDirID || slices.ContainsFunc(e.Commits, ev.hasCommit)
}

func (ev evidence) hasCommit(commit run.Commit) bool { return slices.Contains(ev.commits, commit) }

// refresh returns an entry with the repository's current git directory, first commit and HEAD.
func (ev evidence) refresh(ctx context.Context, repo *git.Repo, e entry) (entry, error) {
	if ev.head == "" {
		return e, nil
	}
	e.GitDirID = ev.gitDirID
	// Finding the first commit walks all of the history, so a recorded first commit is reused.
	if len(e.Commits) == 2 && ev.hasCommit(e.Commits[0]) {
		e.Commits = []run.Commit{e.Commits[0], ev.head}
		return e, nil
	}
	first, err := repo.FirstCommit(ctx)
	if err != nil {
		return entry{}, err
	}
	e.Commits = []run.Commit{first, ev.head}
	return e, nil
}
