package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/text"
)

const maxGuide = 32 << 10

// guide returns the base's AGENTS.md, or else its CLAUDE.md.
func (e *execution) guide(ctx context.Context) (string, error) {
	store, base := e.Workspaces.Store, e.Spec.Base.Commit
	tree, err := store.Tree(ctx, base)
	if err != nil {
		return "", err
	}
	var names []string
	for name := range tree {
		if strings.EqualFold(name, "AGENTS.md") || strings.EqualFold(name, "CLAUDE.md") {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(strings.ToLower(a)+a, strings.ToLower(b)+b) })
	for _, name := range names {
		guide, err := store.ReadText(ctx, base, name)
		if err == nil && len(guide) > maxGuide {
			err = e.note(ctx, fmt.Sprintf("%s is over %d KiB, so the agent gets only its start and its end", name, maxGuide>>10))
		}
		if err != nil || strings.TrimSpace(guide) != "" {
			return text.Clip(guide, maxGuide), err
		}
	}
	return "", nil
}
