package git

import (
	"context"
	"os"
	"path"
	"slices"

	"pawl/internal/crash"
	"pawl/internal/disk"
	"pawl/internal/run"
)

// Checkpoint is a saved state of a checkout.
type Checkpoint struct {
	Commit run.Commit
	// Tree is the ID of the commit's tree. It is empty if nothing has changed since the previous checkpoint.
	Tree string
	// Changed lists the files that differ from the previous checkpoint.
	Changed []string
	// Skipped describes each changed file that is not in the commit, with the reason.
	Skipped []string
}

// Checkpoint commits whatever has changed. base is the commit from which the run's change began.
// When Checkpoint returns, the commit is on disk.
func (c *Checkout) Checkpoint(
	ctx context.Context, base run.Commit, message string, includeIgnored bool,
) (Checkpoint, error) {
	// A command may have removed the permissions of the directory itself.
	if err := os.Chmod(c.Dir, 0o755); err != nil {
		return Checkpoint{}, err
	}
	digest := c.statDigest()
	if c.lastClean.appliesTo(digest, includeIgnored) {
		return Checkpoint{Commit: c.head, Skipped: slices.Clone(c.lastClean.skipped)}, nil
	}
	entries, err := c.status(ctx, includeIgnored)
	if err != nil {
		return Checkpoint{}, err
	}
	changes := classifyChanges(ctx, c.git, entries, c.preserved, c.quota)
	if changes.isEmpty() {
		c.lastClean = cleanStatus{
			statDigest:     digest,
			includeIgnored: includeIgnored,
			skipped:        slices.Clone(changes.skipped),
		}
		return Checkpoint{Commit: c.head, Skipped: changes.skipped}, nil
	}
	if !includeIgnored {
		if err := c.dropNewlyIgnored(ctx, base, &changes); err != nil {
			return Checkpoint{}, err
		}
	}
	return c.commit(ctx, changes, message)
}

func (c *Checkout) status(ctx context.Context, includeIgnored bool) ([]statusEntry, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	ignored := "--ignored=no"
	if includeIgnored {
		ignored = "--ignored=traditional"
	}
	return c.git.withConfig("core.excludesFile", c.excludeFile()).status(ctx, ignored)
}

// commit commits the changes, and makes the new commit the head.
func (c *Checkout) commit(ctx context.Context, changes changes, message string) (Checkpoint, error) {
	if err := disk.CheckSpace(c.store.dir, uint64(changes.size)); err != nil {
		return Checkpoint{}, err
	}
	c.quota -= changes.size
	tree, err := changes.stage(ctx, c.git)
	if err != nil {
		return Checkpoint{}, err
	}
	crash.Point("changes staged")
	commit, err := c.git.commitTree(ctx, tree, c.head, message)
	if err != nil {
		return Checkpoint{}, err
	}
	checkpoint := Checkpoint{
		Commit:  commit,
		Tree:    tree,
		Changed: slices.Concat(changes.removed, changes.added),
		Skipped: changes.skipped,
	}
	return checkpoint, c.setHead(commit)
}

// dropNewlyIgnored removes the files that an earlier checkpoint added and that a changed .gitignore now ignores.
// Files that base tracks remain.
func (c *Checkout) dropNewlyIgnored(ctx context.Context, base run.Commit, changes *changes) error {
	if !slices.ContainsFunc(changes.added, func(file string) bool { return path.Base(file) == ".gitignore" }) {
		return nil
	}
	ignored, err := c.git.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	baseTree, err := c.store.Tree(ctx, base)
	if err != nil {
		return err
	}
	ignored = slices.DeleteFunc(ignored, func(file string) bool { return baseTree[file] != Entry{} })
	changes.added = slices.DeleteFunc(changes.added, func(file string) bool { return slices.Contains(ignored, file) })
	changes.removed = append(changes.removed, ignored...)
	return nil
}
