package git

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"pawl/internal/crash"
	"pawl/internal/disk"
	"pawl/internal/run"
)

// Checkpoint is the state of a checkout, saved.
type Checkpoint struct {
	Commit run.Commit
	// Tree names the content alone. It is empty if nothing has changed since the checkpoint before.
	Tree string
	// Changed lists the files that differ from the checkpoint before.
	Changed []string
	// Skipped names the changed files that are not in the commit, with the reason.
	Skipped []string
}

// Checkpoint commits whatever has changed, with ignored files if asked. base is where the change began. When it returns, the commit is on disk.
func (c *Checkout) Checkpoint(ctx context.Context, base run.Commit, message string, ignoredToo bool) (Checkpoint, error) {
	if err := os.Chmod(c.Dir, 0o755); err != nil { // A command may have closed the folder itself.
		return Checkpoint{}, err
	}
	glance := c.glance()
	if glance != "" && glance == c.clean.glance && ignoredToo == c.clean.ignoredToo {
		return Checkpoint{Commit: c.head, Skipped: slices.Clone(c.clean.skipped)}, nil
	}
	ignored := "--ignored=no"
	if ignoredToo {
		ignored = "--ignored=traditional"
	}
	looking, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	entries, err := c.git.with("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.excludesFile", "GIT_CONFIG_VALUE_0="+filepath.Join(c.gitDir, "exclude")).
		list(looking, "status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all", ignored)
	if err != nil {
		return Checkpoint{}, err
	}
	changes := sortChanges(ctx, c.git, entries, c.own, c.room)
	if changes.empty() {
		c.clean = look{ignoredToo: ignoredToo, glance: glance, skipped: slices.Clone(changes.skipped)}
		return Checkpoint{Commit: c.head, Skipped: changes.skipped}, nil
	}
	if !ignoredToo {
		if err := c.dropIgnored(ctx, base, &changes); err != nil {
			return Checkpoint{}, err
		}
	}
	if err := disk.CheckRoom(c.store.dir, uint64(changes.size)); err != nil {
		return Checkpoint{}, err
	}
	c.room -= changes.size
	tree, err := changes.stage(ctx, c.git)
	if err != nil {
		return Checkpoint{}, err
	}
	crash.Point("changes staged")
	commit, err := commitTree(ctx, c.git, tree, c.head, message)
	if err != nil {
		return Checkpoint{}, err
	}
	saved := Checkpoint{Commit: commit, Tree: tree, Changed: append(changes.removed, changes.added...), Skipped: changes.skipped}
	return saved, c.setHead(commit)
}

// dropIgnored takes out the new files that an earlier checkpoint took in, and that a changed .gitignore now covers.
func (c *Checkout) dropIgnored(ctx context.Context, base run.Commit, changes *changes) error {
	if !slices.ContainsFunc(changes.added, func(file string) bool { return path.Base(file) == ".gitignore" }) {
		return nil
	}
	ignored, err := c.git.list(ctx, "ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
	if err != nil {
		return err
	}
	tracked, err := c.store.Tree(ctx, base)
	ignored = slices.DeleteFunc(ignored, func(file string) bool { return tracked[file] != Entry{} })
	changes.added = slices.DeleteFunc(changes.added, func(file string) bool { return slices.Contains(ignored, file) })
	changes.removed = append(changes.removed, ignored...)
	return err
}
