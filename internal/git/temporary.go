package git

import (
	"context"
	"io"
	"time"

	"pawl/internal/run"
)

// Changed forwards to its replacement.
//
//go:fix inline
func (s *Store) Changed(ctx context.Context, from, to run.Commit) ([]string, error) {
	return s.Compare(from, to).Files(ctx)
}

// Diff forwards to its replacement.
//
//go:fix inline
func (s *Store) Diff(ctx context.Context, w io.Writer, from, to run.Commit) error {
	return s.Compare(from, to).WritePatch(ctx, w)
}

// ReadableDiff forwards to its replacement.
//
//go:fix inline
func (s *Store) ReadableDiff(ctx context.Context, from, to run.Commit) (string, error) {
	return s.Compare(from, to).Text(ctx)
}

// Patch forwards to its replacement.
//
//go:fix inline
func (s *Store) Patch(ctx context.Context, from, to run.Commit) (string, error) {
	return s.Compare(from, to).PatchID(ctx)
}

// Size forwards to its replacement.
//
//go:fix inline
func (s *Store) Size(ctx context.Context, from, to run.Commit) (int, bool, error) {
	return s.Compare(from, to).Size(ctx)
}

// Added forwards to its replacement.
//
//go:fix inline
func (s *Store) Added(ctx context.Context, from, to run.Commit, visit func(path, lines string) error) error {
	return s.Compare(from, to).EachAddition(ctx, visit)
}

// Grep forwards to its replacement.
//
//go:fix inline
func (s *Store) Grep(ctx context.Context, commit run.Commit, words ...string) ([]Line, error) {
	return s.Search(commit).Grep(ctx, words...)
}

// Blame forwards to its replacement.
//
//go:fix inline
func (s *Store) Blame(ctx context.Context, commit run.Commit, path string, lines []int) (map[int]time.Time, error) {
	return s.Search(commit).Blame(ctx, path, lines)
}

// Each forwards to its replacement.
//
//go:fix inline
func (s *Store) Each(ctx context.Context, commit run.Commit, visit func(path, content string) error) error {
	return s.Search(commit).EachFile(ctx, visit)
}

// Occurring forwards to its replacement.
//
//go:fix inline
func (s *Store) Occurring(ctx context.Context, commit run.Commit, values []string) ([]string, error) {
	return s.Search(commit).FindValues(ctx, values)
}

// Leaks forwards to its replacement.
//
//go:fix inline
func (s *Store) Leaks(ctx context.Context, base, from, to run.Commit, detect Detector) ([]Leak, error) {
	return s.LeakScanner(detect).Scan(ctx, base, from, to)
}

// Redact forwards to its replacement.
//
//go:fix inline
func (s *Store) Redact(ctx context.Context, commit run.Commit, leaks []Leak, detect Detector) error {
	return s.LeakScanner(detect).Redact(ctx, commit, leaks)
}
