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

// statusTimeout limits the search for changes, which a named pipe called .gitignore would block forever.
const statusTimeout = 2 * time.Minute

// Checkout is a directory that contains the files of one of the store's commits.
// No command may be running in the directory during a call to one of its methods.
type Checkout struct {
	// Dir is the directory that contains the files.
	Dir string
	// Ignore contains patterns that apply in addition to those of .gitignore. Set it before Reset.
	Ignore string
	// Shared is a commit whose history commands read from a shared cache, so that each reset need not copy it.
	// It defaults to the head commit. Set it before Reset.
	Shared run.Commit
	// Tags must be in the history of Shared. Set them before Reset.
	Tags Tags
	// User is the user's repository, whose configuration decides how files are converted and which filters exist.
	// It may be nil. Set it before Reset.
	User *Repo

	store *Store
	// gitDir is the real git directory, which commands cannot reach.
	gitDir    string
	git       runner
	head      run.Commit
	converter *converter
	// preserved lists the untracked paths that belong to the checkout, not to the change that is made in it.
	preserved []string
	// quota is the number of bytes that checkpoints may still add.
	quota int64

	// agentRepoState describes the .git directory inside Dir as the last reset left it.
	agentRepoState string
	// objectDirs are the history layers that the .git directory inside Dir uses as alternates.
	objectDirs []string

	// lastClean is the last status check that found nothing to commit.
	lastClean cleanStatus
	// large is true if there are too many files for the stat cache.
	large bool
}

// Checkout returns a checkout whose files are in dir and whose index is in gitDir. Call Reset before using it.
func (s *Store) Checkout(dir, gitDir string) *Checkout {
	git := s.git.in(dir).withGitDir(gitDir, s).withEnv("GIT_WORK_TREE=" + dir)
	return &Checkout{
		Dir:       dir,
		store:     s,
		gitDir:    gitDir,
		git:       git,
		converter: &converter{store: s, git: git, gitDir: gitDir},
		quota:     MaxCheckpointBytes,
	}
}

// Head returns the commit of the last reset or checkpoint.
func (c *Checkout) Head() run.Commit { return c.head }

// IsLarge reports whether the checkout has so many files that looking for changes takes noticeable time.
func (c *Checkout) IsLarge() bool { return c.large }

// Reset makes the directory contain exactly the files of a commit. It leaves the preserved paths as they are.
func (c *Checkout) Reset(ctx context.Context, commit run.Commit, preserved []string) error {
	tree, err := c.store.Tree(ctx, commit)
	if err != nil {
		return err
	}
	c.lastClean = cleanStatus{}
	c.large = len(tree) > maxStatCacheFiles
	c.head = commit
	err = errors.Join(
		os.MkdirAll(c.Dir, 0o755),
		// A checkout has only one user at a time, so an existing lock was left by a crash.
		os.RemoveAll(filepath.Join(c.gitDir, "index.lock")),
		c.Preserve(preserved),
		removeUntracked(c.Dir, tree, preserved),
		c.converter.prepare(commit, tree, c.User),
	)
	if err != nil {
		return err
	}
	crash.Point("checkout swept")
	if c.readTree(ctx) != nil {
		// A power cut can corrupt the index. Removing the index loses nothing.
		_ = os.Remove(filepath.Join(c.gitDir, "index"))
		if err := c.readTree(ctx); err != nil {
			return err
		}
	}
	assumeUnchanged, err := c.converter.finish(ctx)
	if err != nil {
		return err
	}
	return c.createAgentRepo(ctx, assumeUnchanged)
}

// Revert restores the tracked files to their state in the head commit, and leaves other files.
func (c *Checkout) Revert(ctx context.Context) error {
	if err := c.converter.removeUntrackedAttributes(ctx, c.head); err != nil {
		return err
	}
	return c.readTree(ctx)
}

func (c *Checkout) readTree(ctx context.Context) error {
	_, err := c.git.run(ctx, "read-tree", "--reset", "-u", string(c.head))
	return err
}

// Export writes the files of another of the store's commits, such as a submodule's, into a directory.
func (c *Checkout) Export(ctx context.Context, commit run.Commit, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	gitDir := newScratchPath(c.store.dir)
	defer os.RemoveAll(gitDir)
	rules := c.converter.rules
	rules.local = "" // The other repository has its own info/attributes.
	if err := createGitDir(gitDir, commit, rules.gitDirFiles(gitDir, formatConfig(objectFormatOf(commit)))); err != nil {
		return err
	}
	git := c.git.in(dir).withGitDir(gitDir, c.store).withEnv("GIT_WORK_TREE=" + dir)
	_, err := git.run(ctx, "read-tree", "--reset", "-u", string(commit))
	return err
}

// Preserve sets the untracked paths that belong to the checkout, such as installed dependencies.
// Those paths are never part of a checkpoint.
func (c *Checkout) Preserve(paths []string) error {
	c.preserved = paths
	// The exclude file only saves git from walking the paths. It cannot keep them out of a checkpoint, because a
	// .gitignore file can override it.
	return disk.WriteFiles(c.gitDir, map[string]string{"exclude": c.excludePatterns()})
}

func (c *Checkout) excludeFile() string { return filepath.Join(c.gitDir, "exclude") }

// globCharacter matches the characters that must be escaped in a .gitignore pattern.
var globCharacter = regexp.MustCompile(`[\\*?\[ \n]`)

// excludePatterns returns the content of the exclude file.
func (c *Checkout) excludePatterns() string {
	var lines strings.Builder
	lines.WriteString(c.Ignore + "\n")
	for _, path := range c.preserved {
		lines.WriteString("/" + globCharacter.ReplaceAllString(path, `\$0`) + "\n")
	}
	return lines.String()
}

func (c *Checkout) setHead(commit run.Commit) error {
	c.head = commit
	return disk.WriteFiles(c.gitDir, map[string]string{"HEAD": string(commit) + "\n"})
}

// Untracked lists the paths that are in the directory but not in the head commit, including ignored paths.
// A directory without any tracked file is listed as one path.
func (c *Checkout) Untracked(ctx context.Context) ([]string, error) {
	paths, err := c.git.list(ctx, "ls-files", "-z", "--others", "--directory")
	for i := range paths {
		paths[i] = strings.TrimSuffix(paths[i], "/")
	}
	return paths, err
}

// Files lists the files that git does not ignore, sorted by path.
func (c *Checkout) Files(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	paths, err := c.git.list(ctx,
		"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--exclude-from="+c.excludeFile())
	slices.Sort(paths)
	return paths, err
}

// removeUntracked removes everything under root that is neither in the tree nor preserved. `git clean` is not enough,
// because it leaves named pipes, nested .git directories and directories that were made unreadable.
func removeUntracked(root string, tree Tree, preserved []string) error {
	parents := parentDirs(tree, preserved)
	return filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		name, _ := filepath.Rel(root, file) // WalkDir only visits paths under root.
		kind := entry.Type()
		isPreserved := slices.Contains(preserved, name)
		switch {
		case kind.IsDir() && parents[name] && !isPreserved:
			return restoreAccess(file, entry)
		case kind.IsRegular() && tree[name].IsFile(), kind == fs.ModeSymlink && tree[name].IsLink():
			return nil
		}
		// Even a preserved path is removed if it takes the place of a directory that is needed.
		if !isPreserved || parents[name] && !kind.IsDir() {
			if err := disk.RemoveAll(file); err != nil {
				return err
			}
		}
		if kind.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
}

// parentDirs returns the set of directories that contain a file of the tree or a preserved path, at any depth.
func parentDirs(tree Tree, preserved []string) map[string]bool {
	dirs := map[string]bool{".": true}
	addParents := func(file string) {
		for dir := path.Dir(file); !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	for file := range tree {
		addParents(file)
	}
	for _, file := range preserved {
		addParents(file)
	}
	return dirs
}

// restoreAccess gives the owner full access to a directory, if a command has taken that access away.
func restoreAccess(dir string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o700 == 0o700 {
		return nil
	}
	return os.Chmod(dir, 0o755)
}
