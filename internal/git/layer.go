package git

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
)

const (
	// layersDir is the directory of the store that contains the layers.
	layersDir = "history"
	// belowFile is the file in a layer that lists the layers below it, the lowest first.
	belowFile = "below"
	// maxLayers is the largest number of layers in one stack.
	maxLayers = 8
)

// layerCache provides the history of a commit to the commands in a checkout. Those commands must never read the store
// itself, because it has the objects of all runs.
//
// A layer is an object directory that is named after a commit and never changes. A layer and the layers below it form
// a stack, which has the history of that commit and nothing else. A new commit usually needs only a small layer on top
// of an ancestor's stack. Layers can always be recreated from the store.
type layerCache struct {
	storeDir string
	git      runner
}

func newLayerCache(s *Store) layerCache { return layerCache{storeDir: s.dir, git: s.git} }

func (c layerCache) root() string { return filepath.Join(c.storeDir, layersDir) }

func (c layerCache) layerDir(commit run.Commit) string {
	return filepath.Join(c.root(), string(commit))
}

// objectDirs returns the object directories that contain exactly the history of a commit, the lowest layer first.
func (c layerCache) objectDirs(ctx context.Context, commit run.Commit) ([]string, error) {
	stack, err := c.stack(ctx, commit)
	if err != nil {
		return nil, err
	}
	dirs := make([]string, len(stack))
	for i, layer := range stack {
		dirs[i] = c.layerDir(layer)
	}
	return dirs, nil
}

// stack returns the layers of a commit, the lowest first. It creates the commit's layer if necessary.
func (c layerCache) stack(ctx context.Context, commit run.Commit) ([]run.Commit, error) {
	if stack, err := c.readStack(commit); err == nil {
		return stack, nil
	}
	below, err := c.ancestorStack(ctx, commit)
	if err != nil {
		return nil, err
	}
	if len(below) >= maxLayers {
		below = below[:1]
	}
	return c.add(ctx, commit, below)
}

// readStack returns the layers of a commit whose layer exists.
func (c layerCache) readStack(commit run.Commit) ([]run.Commit, error) {
	below, err := os.ReadFile(filepath.Join(c.layerDir(commit), belowFile))
	if err != nil {
		return nil, err
	}
	return append(parseCommits(string(below)), commit), nil
}

// ancestorStack returns the stack to build a commit's layer on: that of the nearest ancestor that has a layer.
// The result is empty if the new layer must contain all of the history.
func (c layerCache) ancestorStack(ctx context.Context, commit run.Commit) ([]run.Commit, error) {
	entries, _ := os.ReadDir(c.root()) // A new store does not have the directory.
	if len(entries) == 0 {
		return nil, nil
	}
	layers := make([]string, len(entries)) // ReadDir has sorted the names.
	for i, entry := range entries {
		layers[i] = entry.Name()
	}
	// The merge base is the nearest commit that is also in the history of some layer.
	mergeBase, err := c.git.run(ctx, append([]string{"merge-base", string(commit)}, layers...)...)
	switch {
	case isNoMatch(err):
		return nil, nil
	case err != nil:
		return nil, err
	case slices.Contains(layers, mergeBase):
		return c.readStack(run.Commit(mergeBase))
	}
	history, err := c.git.run(ctx, "rev-list", mergeBase, "--")
	if err != nil {
		return nil, err
	}
	for ancestor := range strings.FieldsSeq(history) {
		if _, ok := slices.BinarySearch(layers, ancestor); ok {
			return c.readStack(run.Commit(ancestor))
		}
	}
	// A layer at the merge base also serves the next amended commit or branch.
	// A partial clone cannot have that layer, because the files of the merge base may be missing.
	if mergeBase == string(commit) || c.storeIsPartial() {
		return nil, nil
	}
	return c.add(ctx, run.Commit(mergeBase), nil)
}

// storeIsPartial reports whether the store has imported from a partial clone.
func (c layerCache) storeIsPartial() bool {
	packs, _ := os.ReadDir(filepath.Join(c.storeDir, "objects", "pack")) // Without the directory, there are no packs.
	return slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return filepath.Ext(pack.Name()) == ".promisor" })
}

// add creates the layer of a commit on top of a stack, and returns the new stack.
// Another process may be creating the same layer, and the first to finish wins.
func (c layerCache) add(ctx context.Context, commit run.Commit, below []run.Commit) ([]run.Commit, error) {
	if err := disk.CheckSpace(c.storeDir, 0); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(c.root(), 0o700); err != nil {
		return nil, err
	}
	draft := newScratchPath(c.storeDir)
	defer os.RemoveAll(draft)
	if err := writePack(ctx, c.git, draft, commit, below...); err != nil {
		return nil, err
	}
	if err := writeAndSync(filepath.Join(draft, belowFile), joinLines(below)); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, c.layerDir(commit)); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return c.readStack(commit)
}

// clear removes all layers, and whatever crashed processes have left in the store's scratch directory.
func (c layerCache) clear() error {
	scratch := filepath.Join(c.storeDir, scratchDir)
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	// The layers are first moved away in one step, so that a crash cannot leave a layer without the layers below it.
	if err := os.Rename(c.root(), scratch); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(scratch)
}

func writeAndSync(name, content string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Sync(), file.Close())
}
