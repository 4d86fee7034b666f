package runner

import (
	"context"
	"fmt"
	"maps"

	"pawl/internal/guide"
)

// guides returns the repository's guides for the task. They come from the base, so no agent writes another's
// instructions.
func (t *task) guides(ctx context.Context, m Model) (string, error) {
	store, base := t.Workspaces.Store, t.Spec.Base.Commit
	tree, err := store.Tree(ctx, base)
	if err != nil {
		return "", err
	}
	budget := guide.MaxTotal
	if m.Window > 0 {
		budget = min(budget, int(m.Window/2)) // In bytes, this is about an eighth of the window.
	}
	set, err := guide.Load(guide.Commit{
		Paths: maps.Keys(tree),
		Has:   func(path string) bool { return tree[path].IsFile() || tree[path].IsLink() },
		Read:  func(path string) (string, error) { return store.ReadText(ctx, base, path) },
	}, t.prompt, budget)
	if err == nil && set.Clipped != "" {
		const format = "%s is over %d KiB, so the agent gets only its start and its end"
		err = t.note(ctx, fmt.Sprintf(format, set.Clipped, guide.MaxRoot>>10))
	}
	return set.String(), err
}
