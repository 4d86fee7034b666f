package git

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/text"
)

// These files are in a checkout's git directory.
const (
	// rulesFile has a digest of the attributes and the rules with which the checkout's files were written.
	rulesFile = "rules"
	// stagedFile lists the files that checkpoints have taken since the last reset. Such a file has the bytes that a
	// command wrote, which need not be those that git would check out.
	stagedFile = "staged"
)

// converter makes git convert the files of one checkout as the user's git would. Git itself converts line endings,
// encodings and $Id$ keywords. These run no program. See filter.go and lfs.go for filters.
type converter struct {
	store  *Store
	git    runner
	gitDir string
	// user is the user's repository. It may be nil.
	user  *Repo
	rules userRules
	// active is false while no attribute or rule applies. Git then takes all bytes as they are, and the converter runs
	// no command.
	active bool
	// lfs is true if git-lfs runs for the checkout.
	lfs bool
}

// prepare writes the git directory for a commit, and has the next checkout write each file whose bytes may be outdated.
func (v *converter) prepare(commit run.Commit, tree Tree, user *Repo) error {
	v.user, v.active = user, false
	if user != nil {
		v.rules = user.userRules()
		_, err := os.Lstat(filepath.Join(user.Root, attributesName))
		v.active = err == nil
	}
	var sources []string
	for file, entry := range tree {
		if isAttributesFile(file) {
			sources = append(sources, file+" "+entry.Object)
		}
	}
	v.active = v.active || sources != nil || v.rules != userRules{}
	if err := v.configure(commit); err != nil {
		return err
	}

	digest := ""
	if v.active {
		slices.Sort(sources)
		digest = text.Digest(append(sources, fmt.Sprint(v.rules, v.lfs))...)
	}
	if previous, _ := os.ReadFile(v.file(rulesFile)); string(previous) != digest { // A missing file reads as empty.
		// Without an index, git writes every file.
		if err := os.RemoveAll(v.file("index")); err != nil {
			return err
		}
		if err := disk.WriteFiles(v.gitDir, map[string]string{rulesFile: digest}); err != nil {
			return err
		}
	}
	staged, _ := os.ReadFile(v.file(stagedFile)) // Most checkouts do not have the file.
	if len(staged) == 0 {
		return nil
	}
	if err := v.remove(splitNUL(string(staged))); err != nil {
		return err
	}
	return os.Remove(v.file(stagedFile))
}

func (v *converter) file(name string) string { return filepath.Join(v.gitDir, name) }

// configure writes the git directory's configuration and attributes.
func (v *converter) configure(head run.Commit) error {
	config := formatConfig(objectFormatOf(head)) + storeConfig
	v.lfs = v.active && v.user != nil && v.user.usesLFS()
	if v.lfs {
		config += "[filter \"lfs\"]\n\trequired = true\n\tprocess = " + quoteConfig(lfsCommand) + "\n"
		if err := createLFSRepo(v.gitDir, v.store.lfsStorage(), v.user.lfsStorage()); err != nil {
			return err
		}
	}
	files := v.rules.gitDirFiles(v.gitDir, config)
	if !v.active {
		files["info/attributes"] = rawAttributes
	}
	return createGitDir(v.gitDir, head, files)
}

// remove removes files from the checkout, without following a link out of it. It leaves whatever is not a file.
func (v *converter) remove(files []string) error {
	root, err := os.OpenRoot(v.git.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var errs []error
	for _, file := range files {
		if info, err := root.Lstat(file); err == nil && !info.IsDir() {
			errs = append(errs, root.Remove(file))
		}
	}
	return errors.Join(errs...)
}

// modifiedFiles lists the tracked files that git takes for modified.
func (v *converter) modifiedFiles(ctx context.Context) ([]string, error) {
	return v.git.list(ctx, "diff-files", "-z", "--name-only", "--ignore-submodules=all")
}

// removeUntrackedAttributes removes the .gitattributes files that are not in a commit, but would decide how git
// restores a modified file. A command could otherwise choose the bytes that later commands see.
func (v *converter) removeUntrackedAttributes(ctx context.Context, head run.Commit) error {
	if !v.active {
		return nil
	}
	modified, err := v.modifiedFiles(ctx)
	if err != nil || len(modified) == 0 {
		return err
	}
	tree, err := v.store.Tree(ctx, head)
	if err != nil {
		return err
	}
	var untracked []string
	for dir := range parentDirs(nil, modified) {
		if file := filepath.Join(dir, attributesName); tree[file] == (Entry{}) {
			untracked = append(untracked, file)
		}
	}
	return v.remove(untracked)
}

// finish completes a reset. It returns the files that git without filters would list as modified, although they are
// as they were checked out.
func (v *converter) finish(ctx context.Context) ([]string, error) {
	if !v.active {
		return nil, nil
	}
	inLFS, err := v.fillPointers(ctx)
	if err != nil {
		return nil, err
	}
	modified, err := v.modifiedFiles(ctx)
	return append(modified, inLFS...), err
}

// fillPointers replaces the pointers whose content the user has downloaded since they were checked out.
// It returns all the files that are kept in Git LFS.
func (v *converter) fillPointers(ctx context.Context) ([]string, error) {
	if !v.lfs {
		return nil, nil
	}
	files, err := v.git.withEnv("GIT_LITERAL_PATHSPECS=0").list(ctx, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	available := slices.DeleteFunc(slices.Clone(files), func(file string) bool {
		object := readPointer(filepath.Join(v.git.dir, file))
		return object == "" || !v.user.lfsStorage().has(object)
	})
	if err != nil || len(available) == 0 {
		return files, err
	}
	if err := v.remove(available); err != nil {
		return nil, err
	}
	_, err = v.git.runWithInput(ctx, joinNUL(available), "checkout-index", "--index", "-z", "--stdin")
	return files, err
}

// attributesChanged prepares for a checkpoint that changes a .gitattributes file. The files that have been added since
// base leave the index, so that they are added again with the new attributes.
func (v *converter) attributesChanged(ctx context.Context, base, head run.Commit) error {
	v.active = true
	err := errors.Join(v.configure(head), disk.WriteFiles(v.gitDir, map[string]string{rulesFile: "changed"}))
	if err != nil {
		return err
	}
	added, err := v.git.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--diff-filter=A", string(base), string(head))
	if err != nil {
		return err
	}
	added = slices.DeleteFunc(added, isAttributesFile)
	_, err = v.git.runWithInput(ctx, joinNUL(added), "update-index", "--force-remove", "-z", "--stdin")
	return err
}

// recordStaged notes the files that a checkpoint is about to take, so that the next reset writes them again.
func (v *converter) recordStaged(c changes) error {
	if !v.active {
		return nil
	}
	previous, _ := os.ReadFile(v.file(stagedFile)) // The first checkpoint creates the file.
	files := slices.Concat(splitNUL(string(previous)), c.added, slices.Collect(maps.Keys(c.prepared)))
	slices.Sort(files)
	return disk.WriteFiles(v.gitDir, map[string]string{stagedFile: joinNUL(slices.Compact(files))})
}

// createGitDir writes a git directory that has no objects of its own, with some files and with head checked out.
func createGitDir(dir string, head run.Commit, files map[string]string) error {
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "refs"), 0o700),
		// With this file, git would read the configuration and the attributes of the store.
		os.RemoveAll(filepath.Join(dir, "commondir")),
		disk.WriteFiles(dir, files),
		disk.WriteFiles(dir, map[string]string{"HEAD": string(head) + "\n"}),
	)
}
