package proof

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/mutation"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/verify"
)

// Parts is a change divided into source and tests, as a proof divides it.
type Parts struct {
	// SourceFiles counts the files of source that are changed, added or removed.
	SourceFiles int
	// Sources are those of the files that have text after the change.
	Sources  []SourceChange
	HasTests bool
	// TestCode is the code of the changed tests, and what the change adds to their data.
	TestCode string
	// NewNames are the sorted names of the definitions and the files that the change adds and its tests use.
	NewNames []string
}

// SourceChange is the change to one file. Its lines have no comments, tests or indentation, and none is empty.
type SourceChange struct {
	Path string
	// Before and After are all the lines of the file. Added and Removed are those of the hunks.
	Before, After  []string
	Added, Removed []string
}

// Split divides the change from the verifier's base to a commit. It runs no gate.
func Split(ctx context.Context, v verify.Verifier, commit run.Commit) (Parts, error) {
	c, err := readChange(ctx, v, commit)
	if err != nil {
		return Parts{}, err
	}
	parts := Parts{SourceFiles: len(c.withoutSource), HasTests: c.testPaths != nil}
	for _, file := range c.sources {
		parts.Sources = append(parts.Sources, file.describe())
	}
	for _, file := range c.tests {
		parts.TestCode += inlineTests(file.now)
		if !slices.ContainsFunc(c.sources, func(source changedFile) bool { return source.now == file.now }) {
			parts.TestCode += file.now.Code
		}
	}
	if parts.SourceFiles > 0 && len(c.testPaths) > len(c.tests) {
		err = v.Store.Compare(v.Base, commit).EachAddition(ctx, func(file, lines string) error {
			isFixture := slices.Contains(c.testPaths, file) && toolchain.ForSource(file) == nil
			if isFixture && len(lines) <= mutation.MaxSourceBytes {
				parts.TestCode += lines
			}
			return nil
		})
	}

	names, testWords := c.newTestedNames(), Words(parts.TestCode)
	for _, file := range c.newFiles {
		if name, _, _ := strings.Cut(path.Base(file), "."); slices.Contains(testWords, name) {
			names[name] = true
		}
	}
	parts.NewNames = slices.Sorted(maps.Keys(names))
	return parts, err
}

func (f changedFile) describe() SourceChange {
	c := SourceChange{Path: f.now.Path, After: TrimmedLines(f.now.Code)}
	if f.old != nil {
		c.Before = TrimmedLines(f.old.Code)
	}
	linesOf := func(s *mutation.Source, lines git.Lines) []string {
		span := s.Span(lines)
		return TrimmedLines(s.Code[span.Start:span.End])
	}
	for _, hunk := range f.hunks {
		c.Added = append(c.Added, linesOf(f.now, hunk.New)...)
		if f.old != nil {
			c.Removed = append(c.Removed, linesOf(f.old, hunk.Old)...)
		}
	}
	return c
}

// TrimmedLines returns the lines of a text that are not blank, each with single spaces between its words.
func TrimmedLines(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) > 0 {
			lines = append(lines, strings.Join(fields, " "))
		}
	}
	return lines
}
