package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/run"
	"pawl/internal/text"
)

// runRefPrefix starts the refs that protect the commits of runs from garbage collection.
const runRefPrefix = "refs/runs/"

// Keep protects a commit and its history from [Store.Compact] for as long as a run is wanted.
// A run has one ref for each task and number, so a later call with the same task and number replaces the commit.
func (s *Store) Keep(ctx context.Context, id run.ID, task string, number int, commit run.Commit) error {
	defer crash.Point("checkpoint kept")
	ref := fmt.Sprintf("%s%s/%.12s-%d", runRefPrefix, id, text.Digest(task), number)
	return s.setRef(ctx, ref, string(commit))
}

// setRef sets a ref that only the caller writes. An existing lock on the ref was therefore left by a power cut.
func (s *Store) setRef(ctx context.Context, ref, object string) error {
	if err := os.RemoveAll(filepath.Join(s.dir, ref+".lock")); err != nil {
		return err
	}
	_, err := s.git.run(ctx, "update-ref", ref, object)
	return err
}

// Compact removes the commits of the runs that are not wanted, and packs the rest. No run may be using the store.
func (s *Store) Compact(ctx context.Context, wanted func(run.ID) bool) error {
	// The layers go first, because removing them needs no free space. The next run recreates the layers that it needs.
	if err := newLayerCache(s).clear(); err != nil {
		return err
	}
	if err := os.RemoveAll(filepath.Join(s.dir, tagsDir)); err != nil {
		return err
	}
	refs, err := s.git.run(ctx, "for-each-ref", "--format=%(refname)", runRefPrefix)
	if err != nil {
		return err
	}
	var unwanted []string
	for ref := range strings.FieldsSeq(refs) {
		id, _, _ := strings.Cut(strings.TrimPrefix(ref, runRefPrefix), "/")
		if !wanted(run.ID(id)) {
			unwanted = append(unwanted, ref)
		}
	}
	if err := deleteRefs(ctx, s.git, unwanted); err != nil {
		return err
	}
	if _, err := s.git.run(ctx, "gc", "--quiet", "--prune=now"); err != nil {
		return err
	}
	return errors.Join(pruneRedactions(ctx, s.git), s.pruneLFSObjects(ctx))
}

func deleteRefs(ctx context.Context, git runner, refs []string) error {
	var commands strings.Builder
	for _, ref := range refs {
		commands.WriteString("delete " + ref + "\n")
	}
	_, err := git.runWithInput(ctx, commands.String(), "update-ref", "--stdin")
	return err
}
