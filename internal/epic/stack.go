package epic

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/text"
)

// stack returns what the finished features have made together.
//
// Usually each has started from the one before it, and the result is the last one's commit. A feature that the user has
// finished or changed after later ones had been built is merged in.
func (e Epic) stack(ctx context.Context) (run.Stacked, error) {
	spec, store := e.Journal.Spec(), e.Checkouts.Store()
	stacked := run.Stacked{Commit: spec.Base.Commit}
	for i, child := range e.Journal.Summary().Children {
		if !isDone(child) || child.Commit == "" {
			continue
		}
		if !store.Has(ctx, child.Commit) {
			if err := store.FetchAndImport(ctx, e.Repo, child.Commit); err != nil {
				return stacked, err
			}
		}
		switch {
		case store.Descends(ctx, child.Commit, stacked.Commit):
			stacked.Commit, stacked.Top = child.Commit, child
		case !store.Descends(ctx, stacked.Commit, child.Commit):
			var err error
			if stacked.Commit, err = e.merge(ctx, stacked.Commit, child); err != nil {
				return stacked, err
			}
		}
		stacked.Gates = withoutRepeats(slices.Concat(stacked.Gates, spec.Features[i].Gates))

		r, err := e.Ledger.Find(ctx, child.ID)
		if err != nil {
			return stacked, err
		}
		if slices.ContainsFunc(r.Gates, func(gate run.GateResult) bool { return gate.Approved }) {
			verified := run.Verified{Gates: r.Gates, ChangedTests: r.ChangedTests}
			stacked.ApprovedTests = append(stacked.ApprovedTests, verified.TestEdits(child.Commit))
		}
	}
	const refName = "stack" // The name is stored, as part of a git reference.
	return stacked, e.Checkouts.Keep(ctx, refName, 0, stacked.Commit)
}

// merge returns a merge commit of a feature and the stack so far. The same inputs give the same commit.
func (e Epic) merge(ctx context.Context, stack run.Commit, feature run.ChildRun) (run.Commit, error) {
	content, err := e.Checkouts.Store().Merge(ctx, stack, feature.Commit)
	if err != nil {
		return "", err
	}
	if content == "" {
		return "", run.FailChildren.Errorf("the feature %q conflicts with a feature that was finished or changed "+
			"after it had started: merge the branch %s yourself", feature.Title, feature.Branch)
	}
	message := fmt.Sprintf("%sMerge the feature %q", e.Journal.Spec().Commit.Prefix, text.SanitizePlainText(feature.Title))
	return e.Checkouts.CommitOnto(ctx, []run.Commit{stack, feature.Commit}, content, message, e.Journal.Events()[0].At)
}
