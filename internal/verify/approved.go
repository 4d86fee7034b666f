package verify

import (
	"context"
	"maps"

	"pawl/internal/git"
	"pawl/internal/run"
)

// applyApprovals returns the results of a change that does not pass with the base's tests, after the user has approved
// some edits to them. The change must pass with the tests as the user saw them, so any later edit is checked like a
// first one. original and second are the base's tests and the results with those.
func (c *comparison) applyApprovals(
	ctx context.Context, commit run.Commit, original git.Tree, second []run.GateResult,
) ([]run.GateResult, error) {
	v := c.verifier
	var (
		missing []string
		err     error
	)
	for _, edits := range v.Approved {
		missing = union(missing, edits.Missing)
		if v.Base, err = withApproved(ctx, v.Store, v.Base, edits); err != nil {
			return nil, err
		}
	}
	approved, err := v.baseTests(ctx, commit)
	if err != nil {
		return nil, err
	}
	third := second
	if !maps.Equal(approved, original) {
		if third, err = c.runWithTests(ctx, commit, approved); err != nil {
			return nil, err
		}
	}
	results := settle(c.own, third, approved, missing)
	if !Passed(results) {
		return results, nil
	}
	for i, rejected := range settle(c.own, second, original, nil) {
		results[i].Approved, results[i].LostTests = !rejected.Passed, rejected.LostTests
	}
	return results, nil
}

// withApproved returns a commit that has the approved edits to tests, exactly as the user saw them.
func withApproved(
	ctx context.Context, store *git.Store, commit run.Commit, edits run.ApprovedTests,
) (run.Commit, error) {
	if len(edits.Tests) == 0 {
		return commit, nil
	}
	seen, err := store.Tree(ctx, edits.Commit)
	if err != nil {
		return "", err
	}
	files := git.Tree{}
	for _, file := range edits.Tests {
		files[file] = seen[file]
	}
	return store.CommitFiles(ctx, commit, files, "Add the test edits that the user approved")
}
