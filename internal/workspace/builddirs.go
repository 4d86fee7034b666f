package workspace

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/toolchain"
)

// maxBuildDirDepth is how far below an untracked directory a build directory is looked for, as in out/build/debug.
const maxBuildDirDepth = 2

// excludeMarkedBuildDirs keeps the build directories that commands have created out of checkpoints, whatever their
// names are. Only a directory without any tracked file can be one.
func (t *worktree) excludeMarkedBuildDirs(ctx context.Context) error {
	if len(t.buildMarkers) == 0 {
		return nil
	}
	untracked, err := t.checkout.Untracked(ctx)
	if err != nil {
		return err
	}
	var found []string
	for _, name := range untracked {
		if !slices.Contains(t.excluded, name) {
			found = append(found, markedDirs(t.checkout.Dir, name, t.buildMarkers)...)
		}
	}
	return t.exclude(slices.DeleteFunc(found, func(dir string) bool { return slices.Contains(t.excluded, dir) }))
}

// markedDirs returns the directories at or below a path of a checkout that have one of the markers.
func markedDirs(tree, name string, markers []string) []string {
	dir := filepath.Join(tree, name)
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return nil
	}
	var found []string
	for depth := range maxBuildDirDepth + 1 {
		for _, marker := range markers {
			files, _ := fs.Glob(os.DirFS(dir), strings.Repeat("*/", depth)+marker) // The pattern is well formed.
			for _, file := range files {
				found = append(found, path.Join(name, path.Dir(file)))
			}
		}
	}
	return found
}

// keptBuildDirs returns the directories of a checkout that a reset may keep as build caches, for any commit.
// It follows no link, and does not look inside the given outputs of setup.
func keptBuildDirs(tree string, outputs []string) []string {
	names := toolchain.AllBuildDirs()
	var found []string
	restorePermissions(tree)
	// A checkout that does not exist has no caches.
	_ = filepath.WalkDir(tree, func(file string, entry fs.DirEntry, _ error) error {
		name, _ := filepath.Rel(tree, file) // The walk began at tree, so this cannot fail.
		switch {
		case entry == nil:
			return nil
		case name != "." && slices.Contains(names, entry.Name()):
			found = append(found, name)
		case !slices.Contains(outputs, name):
			return nil
		}
		if entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found
}
