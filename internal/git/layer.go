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

// The store has the objects of all runs, so commands never get to read it. They read layers instead.
//
// A layer is an object folder that is named for a commit, and never changes. Together with the layers below it, it has
// the history of that commit and nothing else. A new commit usually needs only a thin layer on top of an ancestor's.

const (
	// Folders of the store that hold only what can be made again.
	layersDir  = "history"
	scratchDir = "scratch"

	// belowFile lists the layers below a layer, the lowest first.
	belowFile = "below"
	// maxLayers bounds how many layers make up one history.
	maxLayers = 8
)

func (s *Store) layerDir(commit run.Commit) string {
	return filepath.Join(s.dir, layersDir, string(commit))
}

// layers returns the commits whose layers hold exactly the history of a commit, the lowest first.
func (s *Store) layers(ctx context.Context, commit run.Commit) ([]run.Commit, error) {
	if stack, err := s.readStack(commit); err == nil {
		return stack, nil
	}
	below, err := s.foundation(ctx, commit)
	if err != nil {
		return nil, err
	}
	if len(below) >= maxLayers {
		below = below[:1]
	}
	return s.addLayer(ctx, commit, below)
}

func (s *Store) readStack(commit run.Commit) (stack []run.Commit, err error) {
	below, err := os.ReadFile(filepath.Join(s.layerDir(commit), belowFile))
	for name := range strings.FieldsSeq(string(below)) {
		stack = append(stack, run.Commit(name))
	}
	return append(stack, commit), err
}

// foundation returns the layers of the nearest ancestor of a commit that has any.
func (s *Store) foundation(ctx context.Context, commit run.Commit) ([]run.Commit, error) {
	entries, _ := os.ReadDir(filepath.Join(s.dir, layersDir)) // A new store has none.
	if len(entries) == 0 {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	// This is the nearest commit that is also in the history of some layer.
	shared, err := s.git.run(ctx, append([]string{"merge-base", string(commit)}, names...)...)
	switch {
	case answeredNo(err):
		return nil, nil
	case err != nil:
		return nil, err
	case slices.Contains(names, shared):
		return s.readStack(run.Commit(shared))
	}
	history, err := s.git.run(ctx, "rev-list", shared, "--")
	if err != nil {
		return nil, err
	}
	for ancestor := range strings.FieldsSeq(history) {
		if _, ok := slices.BinarySearch(names, ancestor); ok {
			return s.readStack(run.Commit(ancestor))
		}
	}
	// A layer where the histories part serves the next amended commit or branch too. A partial clone may lack its files.
	if shared == string(commit) || s.isPartial() {
		return nil, nil
	}
	return s.addLayer(ctx, run.Commit(shared), nil)
}

func (s *Store) isPartial() bool {
	packs, _ := os.ReadDir(filepath.Join(s.objects(), "pack")) // Without the folder there are none.
	return slices.ContainsFunc(packs, func(pack os.DirEntry) bool { return filepath.Ext(pack.Name()) == ".promisor" })
}

// addLayer makes the layer of a commit. Another process may be making the same one, and the first to finish wins.
func (s *Store) addLayer(ctx context.Context, commit run.Commit, below []run.Commit) ([]run.Commit, error) {
	draft := filepath.Join(s.dir, scratchDir, string(run.NewID()))
	defer os.RemoveAll(draft)
	var list strings.Builder
	for _, lower := range below {
		list.WriteString(string(lower) + "\n")
	}
	if err := errors.Join(disk.CheckRoom(s.dir, 0), os.MkdirAll(filepath.Join(s.dir, layersDir), 0o700)); err != nil {
		return nil, err
	}
	if err := s.packInto(ctx, draft, commit, below...); err != nil {
		return nil, err
	}
	if err := writeFlushed(filepath.Join(draft, belowFile), list.String()); err != nil {
		return nil, err
	}
	if err := os.Rename(draft, s.layerDir(commit)); err != nil && !errors.Is(err, os.ErrExist) {
		return nil, err
	}
	return s.readStack(commit)
}

func writeFlushed(name, content string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = file.WriteString(content)
	return errors.Join(err, file.Sync(), file.Close())
}

// packInto writes the history of a commit, apart from that of some others, to an object folder.
func (s *Store) packInto(ctx context.Context, objects string, commit run.Commit, others ...run.Commit) error {
	if err := os.MkdirAll(filepath.Join(objects, "pack"), 0o700); err != nil {
		return err
	}
	// With no window, git keeps the deltas that the store has, and spends no time on new ones.
	_, err := s.git.feed(ctx, strings.Join(between(commit, others), "\n")+"\n", "pack-objects", "--revs", "--quiet",
		"--non-empty", "--window=0", "--delta-base-offset", "--missing=allow-promisor", filepath.Join(objects, "pack", "pack"))
	return err
}

// dropLayers removes all layers, and what processes that died have left in the scratch folder.
func (s *Store) dropLayers() error {
	// They are moved first, so that a crash cannot leave a layer without those below it.
	layers, scratch := filepath.Join(s.dir, layersDir), filepath.Join(s.dir, scratchDir)
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	if err := os.Rename(layers, scratch); err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	return os.RemoveAll(scratch)
}
