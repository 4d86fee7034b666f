package agent

import (
	"context"
	"slices"

	"pawl/internal/run"
)

// Guides has those of the repository's instruction files that apply to only some paths, and that are not in the system
// prompt.
type Guides interface {
	// For returns the names of the guides that apply to any of the paths.
	For(paths []string) []string
	// Render returns the named guides as text for the model.
	Render(ctx context.Context, names []string) (string, error)
}

// dueGuides returns the guides that apply to the last step's calls, and that this round has not received.
func (a *Agent) dueGuides() []string {
	if a.Guides == nil || len(a.turns) < 2 {
		return nil
	}
	var paths []string
	for _, call := range a.turns[len(a.turns)-2].Reply.Calls {
		paths = append(paths, a.Tools.Paths(call)...)
	}
	return slices.DeleteFunc(a.Guides.For(paths), func(name string) bool { return slices.Contains(a.guidesSent, name) })
}

// sendGuides adds the guides that are due to the conversation. They are not part of a tool's result, because the model
// is told to take results as data.
func (a *Agent) sendGuides(ctx context.Context) error {
	names := a.dueGuides()
	guides, err := a.Guides.Render(ctx, names)
	if err != nil {
		return err
	}
	if guides != "" {
		guides = guidesPrefix + guides
	}
	return a.tellModel(ctx, run.PromptAdded{Text: guides, Guides: names})
}
