package git

import (
	"context"
	"errors"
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
	changes, err := c.findChanges(ctx, base, includeIgnored)
	if err != nil {
		return Checkpoint{}, err
	}
	checkpoint, err := c.commit(ctx, changes, message)
	if err == nil && len(checkpoint.Changed) == 0 {
		c.lastClean = cleanStatus{
			statDigest:     digest,
			includeIgnored: includeIgnored,
			skipped:        slices.Clone(changes.skipped),
		}
	}
	return checkpoint, err
}

// findChanges returns what the next checkpoint commits.
func (c *Checkout) findChanges(ctx context.Context, base run.Commit, includeIgnored bool) (changes, error) {
	entries, err := c.status(ctx, includeIgnored)
	if err != nil {
		return changes{}, err
	}
	found := classifyChanges(ctx, c.git, entries, c.preserved, c.quota)
	if slices.ContainsFunc(found.paths(), isAttributesFile) {
		if err := c.converter.attributesChanged(ctx, base, c.head); err != nil {
			return changes{}, err
		}
		if entries, err = c.status(ctx, includeIgnored); err != nil {
			return changes{}, err
		}
		found = classifyChanges(ctx, c.git, entries, c.preserved, c.quota)
	}
	if !includeIgnored {
		if err := c.dropNewlyIgnored(ctx, base, &found); err != nil {
			return changes{}, err
		}
	}
	err = c.converter.review(ctx, base, c.head, &found)
	return found, err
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

// commit commits the changes, if there are any, and makes the new commit the head.
func (c *Checkout) commit(ctx context.Context, changes changes, message string) (Checkpoint, error) {
	checkpoint := Checkpoint{Commit: c.head, Skipped: changes.skipped}
	if changes.isEmpty() {
		return checkpoint, nil
	}
	err := errors.Join(disk.CheckSpace(c.store.dir, uint64(changes.size)), c.converter.recordStaged(changes))
	if err != nil {
		return Checkpoint{}, err
	}
	tree, err := changes.stage(ctx, c.git)
	if err != nil {
		return Checkpoint{}, err
	}
	crash.Point("changes staged")
	checkpoint.Changed = slices.Concat(changes.removed, changes.added)
	if c.converter.active {
		// A file whose bytes have changed may still be stored as before.
		checkpoint.Changed, err = Diff{git: c.store.git, from: string(c.head), to: tree}.Files(ctx)
		if err != nil || len(checkpoint.Changed) == 0 {
			return checkpoint, err
		}
	}
	c.quota -= changes.size
	checkpoint.Tree = tree
	if checkpoint.Commit, err = c.git.commitTree(ctx, tree, c.head, message); err != nil {
		return Checkpoint{}, err
	}
	return checkpoint, c.setHead(checkpoint.Commit)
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
