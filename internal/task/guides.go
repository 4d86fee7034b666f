package task

import (
	"context"
	"fmt"
	"maps"

	"pawl/internal/instructions"
)

// loadGuides returns the repository's instructions for agents. They are read from the base, so that no agent can
// write the instructions of another.
func loadGuides(ctx context.Context, env *Env, prompt string, window int64) (instructions.Set, error) {
	store, base := env.Checkouts.Store(), env.Spec.Base.Commit
	tree, err := store.Tree(ctx, base)
	if err != nil {
		return instructions.Set{}, err
	}
	budget := instructions.MaxTotal
	if window > 0 {
		budget = min(budget, int(window/2)) // The budget is in bytes, so this is about an eighth of the window.
	}
	set, err := instructions.Load(ctx, instructions.Commit{
		Paths: maps.Keys(tree),
		Has:   func(path string) bool { return tree[path].IsFile() || tree[path].IsLink() },
		Read:  func(ctx context.Context, path string) (string, error) { return store.ReadText(ctx, base, path) },
	}, prompt, budget)
	if err == nil && set.Clipped != "" {
		const format = "%s is over %d KiB, so the agent gets only its start and its end"
		err = env.Journal.Note(ctx, fmt.Sprintf(format, set.Clipped, instructions.MaxRoot>>10))
	}
	return set, err
}
