package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"pawl/internal/crash"
	"pawl/internal/run"
	"pawl/internal/text"
)

const runRefs = "refs/runs/"

// Keep holds a commit and its history in the store for a run. A run holds one commit
// for each task and number.
func (s *Store) Keep(ctx context.Context, id run.ID, task string, number int, commit run.Commit) error {
	defer crash.Point("checkpoint kept")
	return s.setRef(ctx, fmt.Sprintf("%s%s/%.12s-%d", runRefs, id, text.Digest(task), number), commit)
}

// setRef sets a ref that only the caller writes, so any lock on it was left by a power cut.
func (s *Store) setRef(ctx context.Context, ref string, commit run.Commit) error {
	if err := os.RemoveAll(filepath.Join(s.dir, ref+".lock")); err != nil {
		return err
	}
	_, err := s.git.run(ctx, "update-ref", ref, string(commit))
	return err
}

// Compact removes what is held for runs that are no longer wanted, and packs the rest. No run may be using the store.
func (s *Store) Compact(ctx context.Context, wanted func(run.ID) bool) error {
	// These go first, since removing them takes no space. The next run makes the layers that it needs.
	if err := s.dropLayers(); err != nil {
		return err
	}
	refs, err := s.git.run(ctx, "for-each-ref", "--format=%(refname)", runRefs)
	if err != nil {
		return err
	}
	var deletions strings.Builder
	for ref := range strings.FieldsSeq(refs) {
		if id, _, _ := strings.Cut(strings.TrimPrefix(ref, runRefs), "/"); !wanted(run.ID(id)) {
			deletions.WriteString("delete " + ref + "\n")
		}
	}
	if _, err := s.git.feed(ctx, deletions.String(), "update-ref", "--stdin"); err != nil {
		return err
	}
	if _, err := s.git.run(ctx, "gc", "--quiet", "--prune=now"); err != nil {
		return err
	}
	return s.dropRedacted(ctx)
}
