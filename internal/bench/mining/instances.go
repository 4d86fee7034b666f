package mining

import (
	"context"
	"errors"
	"strings"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// Import examines each instance whose base is in the history of a commit. Setup on a base gets the user's credentials,
// so it must be the user's own code.
func (m *Miner) Import(ctx context.Context, tip run.Commit, instances []bench.Instance) error {
	revisions := make([]run.Commit, len(instances))
	for i, instance := range instances {
		revisions[i] = instance.Base
	}
	bases, err := m.Lab.Repo.Lookup(ctx, revisions...)
	if err != nil {
		return err
	}
	for i, instance := range instances {
		_, err := m.consider(ctx, instance.ID, m.found.Rejected, func() (bench.Task, error) {
			if bases[i] == "" || !m.Lab.Repo.Descends(ctx, tip, bases[i]) {
				return bench.Task{}, bench.Reject(bench.OtherRepository, "its base is not in this history")
			}
			return m.examineInstance(ctx, instance, bases[i])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *Miner) examineInstance(ctx context.Context, instance bench.Instance, base run.Commit) (bench.Task, error) {
	t := bench.Task{
		ID: instance.ID, Base: base, Text: instance.ProblemStatement, Origin: bench.Imported, Date: instance.Date(),
		Patches: []string{instance.TestPatch, instance.Patch},
	}
	t, err := t.Restore(ctx, m.Lab.Repo, m.Lab.Store())
	if err != nil {
		return t, bench.Reject(bench.BadPatch, "%s", err)
	}
	parts, err := m.inspect(ctx, t)
	if err != nil {
		return t, err
	}
	return m.examine(ctx, t, parts)
}

// Export returns a task that is not a seeded fault as an instance of the repository with a name.
func Export(ctx context.Context, lab *hidden.Lab, name string, t bench.Task) (bench.Instance, error) {
	store := lab.Store()
	t, err := t.Restore(ctx, lab.Repo, store)
	if err != nil {
		return bench.Instance{}, err
	}
	v := verify.Verifier{Store: store, Gates: lab.Spec.Gates, Tests: lab.Spec.Tests}
	withTests, err := v.WithTestsOf(ctx, t.Base, t.Commit)
	if err != nil {
		return bench.Instance{}, err
	}
	var patch, testPatch strings.Builder
	err = errors.Join(
		store.Compare(t.Base, withTests).WritePatch(ctx, &testPatch),
		store.Compare(withTests, t.Commit).WritePatch(ctx, &patch),
	)
	return bench.NewInstance(name, t, patch.String(), testPatch.String()), err
}
