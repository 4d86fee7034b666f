package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/crash"
	"pawl/internal/disk"
	"pawl/internal/run"
)

// statusTimeout bounds the look for changes, which a pipe named .gitignore would hold up for ever.
const statusTimeout = 2 * time.Minute

// Checkout is a folder that holds the files of one of the store's commits.
// No command may be running in it while one of its methods is.
type Checkout struct {
	// Dir holds the files.
	Dir string

	store  *Store
	gitDir string
	git    runner
	head   run.Commit
	// own are untracked paths that belong to the checkout, not to the change made in it.
	own  []string
	room int64
	// decoy describes the .git inside Dir as it was made.
	decoy string
}

// Checkout returns the checkout whose files are in dir and whose index is in gitDir. Reset it first.
func (s *Store) Checkout(dir, gitDir string) *Checkout {
	git := runner{dir: dir, env: s.git.env}.with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir)
	return &Checkout{Dir: dir, store: s, gitDir: gitDir, git: git, room: MaxCheckpointBytes}
}

// Head is the last commit that the files were reset to or saved as.
func (c *Checkout) Head() run.Commit { return c.head }

// Reset makes the folder hold exactly the files of a commit, and the paths in own, which it leaves as they are.
func (c *Checkout) Reset(ctx context.Context, commit run.Commit, own []string) error {
	tree, err := c.store.Tree(ctx, commit)
	if err != nil {
		return err
	}
	err = errors.Join(
		os.MkdirAll(c.Dir, 0o755),
		disk.WriteFiles(c.gitDir, map[string]string{"commondir": c.store.dir + "\n"}),
		// Whoever holds the checkout is its only user, so a lock here was left by a crash.
		os.RemoveAll(filepath.Join(c.gitDir, "index.lock")),
		c.Own(own), c.setHead(commit), c.sweep(tree))
	if err != nil {
		return err
	}
	crash.Point("checkout swept")
	if _, err := c.git.run(ctx, "read-tree", "--reset", "-u", string(commit)); err != nil {
		// A power cut can leave the index broken, and nothing is lost with it.
		_ = os.Remove(filepath.Join(c.gitDir, "index"))
		if _, err := c.git.run(ctx, "read-tree", "--reset", "-u", string(commit)); err != nil {
			return err
		}
	}
	return c.plantDecoy()
}

var globCharacter = regexp.MustCompile(`[\\*?\[ \n]`)

// Own replaces the untracked paths that belong to the checkout. They are never part of a checkpoint.
func (c *Checkout) Own(paths []string) error {
	c.own = paths
	// Git need not walk them. That is all this file is for: a .gitignore could overrule it.
	return disk.WriteFiles(c.gitDir, map[string]string{"exclude": c.exclusions()})
}

func (c *Checkout) exclusions() string {
	var lines strings.Builder
	for _, path := range c.own {
		lines.WriteString("/" + globCharacter.ReplaceAllString(path, `\$0`) + "\n")
	}
	return lines.String()
}

func (c *Checkout) setHead(commit run.Commit) error {
	c.head = commit
	return disk.WriteFiles(c.gitDir, map[string]string{"HEAD": string(commit) + "\n"})
}

// sweep removes all that is neither in the tree nor the checkout's own. `git clean`
// would leave pipes, nested .git folders and folders that were made unreadable.
func (c *Checkout) sweep(tree Tree) error {
	folders := map[string]bool{".": true}
	addFolders := func(file string) {
		for dir := path.Dir(file); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	for file := range tree {
		addFolders(file)
	}
	for _, file := range c.own {
		addFolders(file)
	}
	return filepath.WalkDir(c.Dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(c.Dir, file)
		switch tracked, kind := tree[name], entry.Type(); {
		case kind.IsDir() && folders[name] && !slices.Contains(c.own, name):
			return restoreAccess(file, entry)
		case kind.IsRegular() && tracked.IsFile(), kind == fs.ModeSymlink && tracked.IsLink():
			return nil
		case !slices.Contains(c.own, name) || folders[name] && !kind.IsDir():
			err = disk.RemoveAll(file)
		}
		if err == nil && entry.IsDir() {
			return fs.SkipDir
		}
		return err
	})
}

func restoreAccess(dir string, entry fs.DirEntry) error {
	if info, err := entry.Info(); err != nil || info.Mode().Perm()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// Untracked lists what is in the folder but not in its commit, ignored or not. A wholly untracked folder is one path.
func (c *Checkout) Untracked(ctx context.Context) ([]string, error) {
	paths, err := c.git.list(ctx, "ls-files", "-z", "--others", "--directory")
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], "/")
	}
	return paths, err
}

// Files lists the files that git does not ignore, in order.
func (c *Checkout) Files(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	paths, err := c.git.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude-from="+filepath.Join(c.gitDir, "exclude"))
	slices.Sort(paths)
	return paths, err
}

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

// Checkpoint commits whatever has changed, with ignored files if asked. When it returns, the commit is on disk.
func (c *Checkout) Checkpoint(ctx context.Context, message string, ignoredToo bool) (Checkpoint, error) {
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
	changes := sortChanges(c.Dir, entries, c.own, c.room)
	if changes.empty() {
		return Checkpoint{Commit: c.head, Skipped: changes.skipped}, nil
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
