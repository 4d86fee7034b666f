package git

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/secret"
)

// fewPatterns is how many values git is asked to search for. It reads all files once for each value.
const fewPatterns = 32

// Leak is a credential that a change adds to a file.
type Leak struct {
	Path string
	// Kind names the rule that found the credential, never its value.
	Kind string
}

func (l Leak) String() string { return fmt.Sprintf("%s (%s)", l.Path, l.Kind) }

// Detector returns the credentials in the lines that a change adds to a file.
type Detector func(ctx context.Context, path, lines string) ([]secret.Finding, error)

// Leaks lists the credentials that the change between two commits adds, in order.
// A credential that base holds already is not added.
func (s *Store) Leaks(ctx context.Context, base, from, to run.Commit, detect Detector) ([]Leak, error) {
	places := map[string][]Leak{}
	err := s.Added(ctx, from, to, func(path, lines string) error {
		found, err := detect(ctx, path, lines)
		for _, finding := range found {
			line := longestLine(finding.Value)
			places[line] = append(places[line], Leak{path, finding.Rule})
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var old []string
	if len(places) <= fewPatterns {
		old, err = s.Occurring(ctx, base, slices.Collect(maps.Keys(places)))
	} else {
		err = s.Each(ctx, base, func(path, content string) error {
			found, err := detect(ctx, path, content)
			for _, finding := range found {
				old = append(old, longestLine(finding.Value))
			}
			return err
		})
	}
	for _, line := range old {
		delete(places, line)
	}
	leaks := slices.Concat(slices.Collect(maps.Values(places))...)
	slices.SortFunc(leaks, func(a, b Leak) int { return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Kind, b.Kind)) })
	return slices.Compact(leaks), err
}

// longestLine stands for a credential of several lines, since git searches line by line.
func longestLine(value string) string {
	return slices.MaxFunc(strings.Split(value, "\n"), func(a, b string) int { return len(a) - len(b) })
}

// Adds reports whether any commit in the history of a commit, but not in that of the others, adds one of some secrets.
// A later commit may have removed it again.
func (s *Store) Adds(ctx context.Context, secrets secret.Known, commit run.Commit, others ...run.Commit) (bool, error) {
	if len(secrets) == 0 {
		return false, nil
	}
	args := append([]string{"log", "--format="}, between(commit, others)...)
	added := false
	err := s.addedBy(ctx, args, func(_, lines string) error {
		added = added || len(secrets.In(lines)) > 0
		return nil
	})
	return added, err
}

// Describe returns each leak as text.
func Describe(leaks []Leak) []string {
	described := make([]string, len(leaks))
	for i, leak := range leaks {
		described[i] = leak.String()
	}
	return described
}
