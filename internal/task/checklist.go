package task

import (
	"cmp"
	"context"
	"path"
	"slices"

	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// A checklist is written for people, so not every item is a change that leaves the gates green: "Write a failing test"
// comes before "Implement it". An item may therefore leave the run's gates red for a later item. The main task still
// has to pass every gate before anything is delivered.

// isChecklistItem reports whether the task is an item of the user's checklist.
func (t *task) isChecklistItem() bool {
	return t.kind == planTask && t.env.Spec.Plan != nil && path.Dir(t.name) == run.MainTask
}

// hasLaterItems reports whether the task is an item of the user's checklist, and not the last one.
func (t *task) hasLaterItems() bool {
	items := t.env.Spec.Plan
	return t.isChecklistItem() && t.writes() && t.item != items[len(items)-1].ID
}

// acceptRedItem accepts an item whose change fails only the run's own gates, if a later item may fix them. The item
// first gets its repair, unless it has changed nothing but tests. If its evals reject it, acceptRedItem returns an
// error.
func acceptRedItem(ctx context.Context, t *task, last run.Assignment, verified run.Verified) (bool, error) {
	failed := verified.FailedGates()
	if !t.hasLaterItems() || failed == nil {
		return false, nil
	}
	required := checklistGates(t.env.Spec.Plan[:t.itemIndex()+1], t.env.Journal.State())
	for _, result := range failed {
		if result.BaseTests || !hasGate(t.env.Spec.Gates, result) || hasGate(required, result) {
			return false, nil
		}
	}
	if last.Kind == run.AssignWork {
		if onlyTests, err := changedOnlyTests(ctx, t, verified); err != nil || !onlyTests {
			return false, err
		}
	}
	verdicts, err := t.judge(ctx, last.Iteration)
	if err := cmp.Or(err, evalFailure(verdicts, "")); err != nil {
		return false, err
	}
	note := "the task " + run.TaskLabel(t.name) + " leaves these gates red for a later task: " + gateNames(failed)
	return true, t.env.Journal.Note(ctx, note)
}

func (t *task) itemIndex() int {
	return slices.IndexFunc(t.env.Spec.Plan, func(item run.PlanItem) bool { return item.ID == t.item })
}

// changedOnlyTests reports whether the task's files are still those that were verified, and differ only in tests.
func changedOnlyTests(ctx context.Context, t *task, verified run.Verified) (bool, error) {
	store := t.env.Checkouts.Store()
	if tree, err := store.TreeID(ctx, t.head()); err != nil || tree != verified.Tree {
		return false, err
	}
	changed, err := store.Compare(t.base(), t.head()).Files(ctx)
	isTest := verify.TestFiles(t.env.Spec.Gates, t.env.Spec.Tests)
	return !slices.ContainsFunc(changed, func(file string) bool { return !isTest(file) }), err
}

// stillRed returns the gates that are red after a task that is done, and that has made the given gates pass.
func stillRed(t *task, passing []run.Gate) (red []run.Gate) {
	if !t.isChecklistItem() {
		return nil
	}
	earlier := t.env.Journal.State().Plan.RedGates
	last, _ := journal.Result[run.Verified](t.state(), t.state().Iteration)
	for _, gate := range t.env.Spec.Gates {
		failsNow := slices.ContainsFunc(last.FailedGates(), func(r run.GateResult) bool { return isResultOf(gate, r) })
		if failsNow || slices.Contains(earlier, gate) && !slices.Contains(passing, gate) {
			red = append(red, gate)
		}
	}
	return red
}

func hasGate(gates []run.Gate, result run.GateResult) bool {
	return slices.ContainsFunc(gates, func(gate run.Gate) bool { return isResultOf(gate, result) })
}

func isResultOf(gate run.Gate, result run.GateResult) bool {
	return cmp.Or(gate.Command(), gate.Name) == result.Command()
}
