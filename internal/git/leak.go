package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/secret"
)

// maxSearchValues is the largest number of credentials that are searched for individually.
// Each credential takes one pass over the text.
const maxSearchValues = 32

// Leak is a credential that a change adds to a file.
type Leak struct {
	Path string
	// Kind is the name of the rule that found the credential. It never includes the credential's value.
	Kind string
}

func (l Leak) String() string { return fmt.Sprintf("%s (%s)", l.Path, l.Kind) }

// DescribeLeaks returns each leak as text.
func DescribeLeaks(leaks []Leak) []string {
	descriptions := make([]string, len(leaks))
	for i, leak := range leaks {
		descriptions[i] = leak.String()
	}
	return descriptions
}

// Detector returns the credentials in some lines of a file.
type Detector func(ctx context.Context, path, lines string) ([]secret.Finding, error)

// LeakScanner finds the credentials that changes add, and hides them in diffs.
type LeakScanner struct {
	store  *Store
	detect Detector
	// lfs has the content of the files that are kept in Git LFS.
	lfs lfsStorage
}

// LeakScanner returns a scanner that recognizes credentials with detect.
func (s *Store) LeakScanner(detect Detector) LeakScanner {
	return LeakScanner{store: s, detect: detect, lfs: s.lfsStorage()}
}

// Scan returns the credentials that the change between two commits adds, sorted by path and kind.
// It omits the credentials that base already contains.
func (s LeakScanner) Scan(ctx context.Context, base, from, to run.Commit) ([]Leak, error) {
	leaksByKey := map[string][]Leak{}
	err := s.store.Compare(from, to).EachAddition(ctx, func(path, lines string) error {
		findings, err := s.detect(ctx, path, s.withLFSContent(lines))
		for _, finding := range findings {
			key := searchKey(finding)
			leaksByKey[key] = append(leaksByKey[key], Leak{Path: path, Kind: finding.Rule})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	existing, err := s.keysIn(ctx, base, slices.Collect(maps.Keys(leaksByKey)))
	for _, key := range existing {
		delete(leaksByKey, key)
	}
	var leaks []Leak
	for _, places := range leaksByKey {
		leaks = append(leaks, places...)
	}
	slices.SortFunc(leaks, func(a, b Leak) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind))
	})
	return slices.Compact(leaks), err
}

// withLFSContent returns some lines, followed by the content that they stand for if they are part of a pointer.
func (s LeakScanner) withLFSContent(lines string) string {
	object := parseLFSObject(lines)
	if object == "" {
		return lines
	}
	// A checkpoint takes content that is missing or larger than the limit only if it has been moved.
	content, _ := disk.ReadFile(os.OpenFile, s.lfs.path(object), MaxFileBytes)
	return lines + string(content)
}

// keysIn returns the search keys of credentials in a commit, including at least those that are among the candidates.
// With many candidates, scanning the commit once is faster than searching for each candidate.
func (s LeakScanner) keysIn(ctx context.Context, commit run.Commit, candidates []string) ([]string, error) {
	search := s.store.Search(commit)
	if len(candidates) <= maxSearchValues {
		return search.FindValues(ctx, candidates)
	}
	var keys []string
	err := search.EachFile(ctx, func(path, content string) error {
		findings, err := s.detect(ctx, path, content)
		for _, finding := range findings {
			keys = append(keys, searchKey(finding))
		}
		return err
	})
	return keys, err
}

// searchKey returns the longest line of a credential. That line represents the credential in a search, because git
// searches line by line.
func searchKey(finding secret.Finding) string {
	return slices.MaxFunc(strings.Split(finding.Value, "\n"), func(a, b string) int { return len(a) - len(b) })
}

// HistoryAddsSecret reports whether any commit in the history of commit adds one of the secrets, even if a later commit
// removes the secret again. It ignores the history of the excluded commits.
func (s *Store) HistoryAddsSecret(
	ctx context.Context, secrets secret.Known, commit run.Commit, exclude ...run.Commit,
) (bool, error) {
	if len(secrets) == 0 {
		return false, nil
	}
	command := append([]string{"log", "--format="}, revisionRange(commit, exclude...)...)
	found := false
	err := eachAddition(ctx, s.git, command, func(_, lines string) error {
		found = found || len(secrets.In(lines)) > 0
		return nil
	})
	return found, err
}
