package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	snapshotMessage = "Uncommitted changes\n\nThe working tree as it was when the run started."
	leakNote        = "the uncommitted changes to %s are left out, because they add a credential. " +
		"To give runs such a file, have git ignore it and list it under `carry` in your own configuration. " +
		"If it is not a real credential, commit it"
)

// Snapshot returns what the user sees: head, which the store must have, with a commit on top for any uncommitted
// changes. That commit is made in the store, and nothing is written to the user's repository.
// The untracked paths in leave stay out of it, and so do the changes to any file that gains a credential.
func (s *Store) Snapshot(ctx context.Context, from *Repo, head Start, leave []string, detect Detector) (Start, error) {
	entries, err := from.git.list(ctx, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all")
	if err != nil {
		return head, err
	}
	if i := slices.IndexFunc(entries, unmerged); i >= 0 {
		return head, fmt.Errorf("%s has an unresolved conflict: finish or abort the merge or rebase first", entries[i][3:])
	}
	changes := sortChanges(ctx, from.git, entries, leave, MaxCheckpointBytes)
	if len(changes.skipped) > 0 {
		head.Notes = append(head.Notes, "left out of the starting point: "+text.List(changes.skipped))
	}
	if changes.empty() {
		return head, nil
	}
	commit, leaks, err := s.commitChanges(ctx, from, head.Commit, changes, detect)
	if len(leaks) > 0 {
		head.Notes = append(head.Notes, fmt.Sprintf(leakNote, text.List(Describe(leaks))))
	}
	if err == nil && commit != head.Commit {
		head.Commit, head.Name = commit, head.Name+" with uncommitted changes"
	}
	return head, err
}

func unmerged(entry string) bool {
	return strings.Contains(entry[:2], "U") || entry[:2] == "AA" || entry[:2] == "DD"
}

// commitChanges commits the changes that add no credential. It returns head if that leaves none.
func (s *Store) commitChanges(ctx context.Context, from *Repo, head run.Commit, c changes, detect Detector) (run.Commit, []Leak, error) {
	// The files are scanned as git stores them, after the user's filters. Until then, their objects are kept apart from
	// both repositories. If this process dies, compacting the store removes the folder.
	scratch := filepath.Join(s.dir, scratchDir, string(run.NewID()))
	defer os.RemoveAll(scratch)
	if err := disk.WriteFiles(scratch, map[string]string{"info/alternates": from.objects() + "\n"}); err != nil {
		return "", nil, err
	}
	user := from.git.with("GIT_OBJECT_DIRECTORY=" + scratch)
	draft := &Store{dir: s.dir, git: s.git.with("GIT_OBJECT_DIRECTORY=" + scratch)}

	commit, err := c.commit(ctx, user, head)
	if err != nil {
		return "", nil, err
	}
	leaks, err := draft.Leaks(ctx, head, head, commit, detect)
	if err == nil && len(leaks) > 0 {
		leaking := map[string]bool{}
		for _, leak := range leaks {
			leaking[leak.Path] = true
		}
		all := len(c.added)
		c.added = slices.DeleteFunc(c.added, func(path string) bool { return leaking[path] })
		if all-len(c.added) != len(leaking) {
			return "", nil, fmt.Errorf("uncommitted changes add a credential, and cannot be left out: %s", text.List(Describe(leaks)))
		}
		if c.removed, err = withoutRenameSources(ctx, user, head, commit, c.removed, leaking); err == nil {
			commit, err = c.commit(ctx, user, head)
		}
	}
	if err == nil && commit != head {
		err = copyObjects(ctx, user, s.git, string(commit), "^"+string(head))
	}
	return commit, leaks, err
}

// withoutRenameSources returns the removed paths, except those that commit renames to a path that is left out.
// Removing those would lose the file under both of its names.
func withoutRenameSources(
	ctx context.Context, git runner, head, commit run.Commit, removed []string, leftOut map[string]bool,
) ([]string, error) {
	// The threshold is low because a credential can be most of a small file, and keeping a file loses nothing.
	fields, err := git.list(ctx, "diff-tree", "-r", "-z", "-M10%", "-l0", "--diff-filter=R", "--name-status",
		string(head), string(commit))
	kept := map[string]bool{}
	for ; len(fields) >= 3; fields = fields[3:] {
		source, destination := fields[1], fields[2]
		kept[source] = leftOut[destination]
	}
	return slices.DeleteFunc(removed, func(path string) bool { return kept[path] }), err
}

// commit makes a commit of the changes on top of head, and leaves the index alone. It returns head if nothing differs.
func (c changes) commit(ctx context.Context, git runner, head run.Commit) (run.Commit, error) {
	tree, err := git.withIndex(ctx, head, func(git runner) (string, error) { return c.stage(ctx, git) })
	if err != nil {
		return "", err
	}
	if before, err := git.run(ctx, "rev-parse", string(head)+"^{tree}"); err != nil || tree == before {
		return head, err
	}
	return commitTree(ctx, git, tree, head, snapshotMessage)
}
