package workspace

import (
	"context"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// worktree keeps the files of a checkout: those of the commit, its submodules, the carried files and setup's outputs.
type worktree struct {
	config   *Config
	checkout *git.Checkout
	// forAgent is true if an agent may write here.
	forAgent bool
	// keepScratch is true while a reset is to keep the build output that normally does not outlive a commit.
	keepScratch bool

	// excluded are the untracked paths that are not part of any change.
	excluded []string
	// buildMarkers are the names of the files that identify a build directory.
	buildMarkers []string
	// submodules holds the fingerprint of each submodule as it was written.
	submodules map[string]string
	// manifests are the inputs of setup. They are watched only in a very large checkout in which an agent works.
	manifests []string
	// manifestFingerprint identifies the manifests at the last reset or checkpoint.
	manifestFingerprint string
}

func newWorktree(config *Config, checkout *git.Checkout, forAgent bool) *worktree {
	checkout.User, checkout.Tags = config.repo, config.tags
	return &worktree{config: config, checkout: checkout, forAgent: forAgent, submodules: map[string]string{}}
}

// reset makes the checkout hold a commit and the carried files. Of the untracked files, it keeps only the given
// outputs of setup and, if keepBuildDirs is set, the project's build caches.
func (t *worktree) reset(ctx context.Context, commit run.Commit, outputs []string, keepBuildDirs bool) error {
	tree, err := t.config.Store.Tree(ctx, commit)
	if err != nil {
		return err
	}
	build := toolchain.FindBuildOutput(tree.Paths())
	t.buildMarkers = build.Markers
	var buildDirs []string
	if keepBuildDirs {
		buildDirs = build.Caches
	}
	if t.keepScratch {
		buildDirs, build.Scratch = slices.Concat(buildDirs, build.Scratch), nil
	}
	carried := t.config.Grant.Carry
	t.excluded = slices.Concat(outputs, buildDirs, slices.Sorted(maps.Keys(carried)))
	if err := t.checkout.Reset(ctx, commit, t.excluded); err != nil {
		return err
	}
	// The reset has removed these directories. What commands build there is no part of a change.
	if err := t.exclude(build.Scratch); err != nil {
		return err
	}
	if err := t.writeSubmodules(ctx, tree); err != nil {
		return err
	}
	t.manifests = nil
	if t.forAgent && t.checkout.IsLarge() {
		t.watchManifests(maps.Keys(tree))
	}
	return writeFilesInside(t.checkout.Dir, carried)
}

func (t *worktree) writeSubmodules(ctx context.Context, tree git.Tree) error {
	commits := t.config.submodules
	for _, name := range slices.Sorted(maps.Keys(commits)) {
		// A change may have put a link in a submodule's place, and then nothing may be written through it.
		if !slices.ContainsFunc(withParents(name), func(dir string) bool { return tree[dir].IsSubmodule() }) {
			continue
		}
		if err := t.checkout.Export(ctx, commits[name], filepath.Join(t.checkout.Dir, name)); err != nil {
			return err
		}
	}
	// Submodules can be nested, so the fingerprints are taken once all of them are written.
	for name := range commits {
		t.submodules[name] = disk.Fingerprint(t.checkout.Dir, name)
	}
	return nil
}

// exclude keeps further untracked paths out of checkpoints.
func (t *worktree) exclude(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	t.excluded = slices.Concat(t.excluded, paths)
	return t.checkout.Preserve(t.excluded)
}

// checkpoint commits whatever has changed. Changes inside a submodule cannot be committed, and are listed as skipped.
func (t *worktree) checkpoint(ctx context.Context, message string, includeIgnored bool) (git.Checkpoint, error) {
	if err := t.excludeMarkedBuildDirs(ctx); err != nil {
		return git.Checkpoint{}, err
	}
	saved, err := t.checkout.Checkpoint(ctx, t.config.base, message, includeIgnored)
	if t.checkout.IsLarge() {
		t.watchManifests(slices.Values(saved.Changed))
	}
	for _, name := range slices.Sorted(maps.Keys(t.submodules)) {
		if t.submodules[name] != disk.Fingerprint(t.checkout.Dir, name) {
			saved.Skipped = append(saved.Skipped, name+"/ (changes inside a submodule)")
		}
	}
	return saved, err
}

// watchManifests starts to watch the inputs of setup among some files, and takes a new fingerprint of all manifests.
func (t *worktree) watchManifests(files iter.Seq[string]) {
	isInput := setupInputs(t.config.setup)
	for file := range files {
		if isInput(file) && !slices.Contains(t.manifests, file) {
			t.manifests = append(t.manifests, file)
		}
	}
	t.manifestFingerprint = disk.Fingerprint(t.checkout.Dir, t.manifests...)
}

func (t *worktree) manifestTouched() bool {
	return disk.Fingerprint(t.checkout.Dir, t.manifests...) != t.manifestFingerprint
}

// removeCarried removes the carried files. A file that stays is in a directory that only the user can read.
func (t *worktree) removeCarried() {
	root, err := os.OpenRoot(t.checkout.Dir)
	if err != nil {
		return
	}
	defer root.Close()
	for name := range t.config.Grant.Carry {
		_ = root.Remove(name)
	}
}

// writeFilesInside writes files into a directory to which commands have had access. It follows no link out of it.
func writeFilesInside(dir string, files map[string]string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range files {
		if err := disk.MakeDir(root, filepath.Dir(name)); err != nil {
			return err
		}
		if err := root.RemoveAll(name); err != nil {
			return err
		}
		if err := root.WriteFile(name, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}
