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
	// Ignore holds patterns that apply beside those of .gitignore. Set it before Reset.
	Ignore string
	// Shared is a commit whose history commands may read, and which is not copied for each reset.
	// It is the head if it is empty. Set it before Reset.
	Shared run.Commit

	store  *Store
	gitDir string
	git    runner
	head   run.Commit
	// own are untracked paths that belong to the checkout, not to the change made in it.
	own  []string
	room int64
	// decoy describes the .git inside Dir as it was made.
	decoy string
	// objects are the layers that the decoy borrows.
	objects []string
	// clean is the last look that found nothing to commit. crowded means that there are too many files for a glance.
	clean   look
	crowded bool
}

// look is what was asked of the files, their glance, and what had to be skipped.
type look struct {
	ignoredToo bool
	glance     string
	skipped    []string
}

// Checkout returns the checkout whose files are in dir and whose index is in gitDir. Reset it first.
func (s *Store) Checkout(dir, gitDir string) *Checkout {
	git := runner{dir: dir, env: s.git.env}.with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+dir)
	return &Checkout{Dir: dir, store: s, gitDir: gitDir, git: git, room: MaxCheckpointBytes}
}

// Head is the last commit that the files were reset to or saved as.
func (c *Checkout) Head() run.Commit { return c.head }

// Crowded reports whether there are so many files that looking for changes takes a while.
func (c *Checkout) Crowded() bool { return c.crowded }

// Reset makes the folder hold exactly the files of a commit, and the paths in own, which it leaves as they are.
func (c *Checkout) Reset(ctx context.Context, commit run.Commit, own []string) error {
	tree, err := c.store.Tree(ctx, commit)
	if err != nil {
		return err
	}
	c.clean, c.crowded = look{}, len(tree) > fewFiles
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
	if c.Revert(ctx) != nil {
		// A power cut can leave the index broken, and nothing is lost with it.
		_ = os.Remove(filepath.Join(c.gitDir, "index"))
		if err := c.Revert(ctx); err != nil {
			return err
		}
	}
	return c.plantDecoy(ctx)
}

// Revert puts the tracked files back as they are in the head commit, and leaves all others.
func (c *Checkout) Revert(ctx context.Context) error {
	_, err := c.git.run(ctx, "read-tree", "--reset", "-u", string(c.head))
	return err
}

var globCharacter = regexp.MustCompile(`[\\*?\[ \n]`)

// Own replaces the untracked paths that belong to the checkout. They are never part of a checkpoint.
func (c *Checkout) Own(paths []string) error {
	c.own = paths
	// This only saves git from walking them. It cannot keep them out, as a .gitignore could overrule it.
	return disk.WriteFiles(c.gitDir, map[string]string{"exclude": c.exclusions()})
}

func (c *Checkout) exclusions() string {
	var lines strings.Builder
	lines.WriteString(c.Ignore + "\n")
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
