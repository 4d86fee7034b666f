package task

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// gateSet holds the gates that a task's change must pass. A model can add gates but not remove the user's.
type gateSet struct {
	// existing gates must also pass with the tests as they were before the task.
	existing []run.Gate
	// before holds the result of each existing gate before the task, where that is known.
	before []run.GateResult
	// added gates come from a plan, and may rely on tests that the change adds.
	added []run.Gate
	// protectTests is true if the added gates must also pass with the original versions of the tests that the change
	// edits. It is false for gates that a model has just chosen.
	protectTests bool
}

// gatesOf returns the gates of a task.
func gatesOf(t *task) (gates gateSet) {
	spec, state := t.env.Spec, t.env.Journal.State()
	onBase, _ := journal.Result[run.Prepared](state.Main(), 0)
	switch {
	case !t.writes():
	case t.kind == mainTask:
		gates = gateSet{existing: spec.Gates, before: onBase.Gates, protectTests: true}
		gates.addNew(checklistGates(spec.Plan, state))
		gates.addNew(state.Plan.PassingGates)
	case t.kind == subagentTask:
		for _, gate := range t.profile.Gates {
			gates.addExisting(gate, run.GateResult{})
		}
	default:
		// No single task of a plan is expected to fix a gate that was red on the base, or that an earlier item left red.
		leftRed := state.Plan.RedGates
		for i, gate := range spec.Gates {
			before := onBase.Gates[i]
			if !before.Passed && slices.Contains(state.Plan.PassingGates, gate) {
				before = run.GateResult{Passed: true, Base: run.Green, Tests: before.Tests}
			}
			if before.Passed && !slices.Contains(leftRed, gate) {
				gates.addExisting(gate, before)
			}
		}
		for _, gate := range state.Plan.PassingGates {
			if !slices.Contains(leftRed, gate) {
				gates.addExisting(gate, run.GateResult{Passed: true, Base: run.Green})
			}
		}
		gates.addNew(t.ownGates)
		gates.protectTests = t.isChecklistItem()
	}
	return gates
}

func (s *gateSet) addExisting(gate run.Gate, before run.GateResult) {
	if !s.has(gate) {
		before.Name, before.Run, before.Dir = gate.Name, gate.Run, gate.Dir
		s.existing = append(s.existing, gate)
		s.before = append(s.before, before)
	}
}

func (s *gateSet) addNew(gates []run.Gate) {
	for _, gate := range gates {
		if !s.has(gate) {
			s.added = append(s.added, gate)
		}
	}
}

// has compares gates by their commands, and gates that are written in Go by their names.
func (s *gateSet) has(gate run.Gate) bool {
	same := func(other run.Gate) bool {
		return other.Command() == gate.Command() && (gate.Run != "" || other.Name == gate.Name)
	}
	return slices.ContainsFunc(s.existing, same) || slices.ContainsFunc(s.added, same)
}

// canSkip reports whether the gates need not run: no gates apply, or nothing changed and they already passed.
func (s *gateSet) canSkip(unchanged bool) bool {
	return s.added == nil && (s.existing == nil || unchanged && verify.Passed(s.before))
}

// checklistGates returns the gates of the user's checklist, up to the first item that the user has left out.
func checklistGates(checklist []run.PlanItem, state journal.State) (gates []run.Gate) {
	for _, item := range checklist {
		if lastAttempt(state, run.MainTask, item.ID).IsOmitted() {
			break
		}
		gates = append(gates, itemGates(item)...)
	}
	return gates
}

func itemGates(item run.PlanItem) []run.Gate {
	if command := strings.TrimSpace(item.Gate); command != "" {
		return config.GatesFor([]string{command})
	}
	return nil
}

func gateNames(gates []run.GateResult) string { return text.List(run.GateNames(gates)) }

// verify runs the task's gates on its change.
func (t *task) verify(ctx context.Context) (verified run.Verified, err error) {
	verifier, err := t.env.Checkouts.Verifier(ctx)
	if err != nil {
		return verified, err
	}
	if verified.Gates, err = unresolvedConflicts(ctx, t); err != nil || verified.Gates != nil {
		return verified, err
	}
	ofPull, err := testsOfPull(ctx, t, verifier)
	if err != nil {
		return verified, err
	}
	gates, state := gatesOf(t), t.state()
	approved := slices.Concat(ofPull, state.Opened.ApprovedTests, state.Approvals.Tests)
	for i := range approved {
		// A task without a checkpoint of its own has the files of its plan.
		approved[i].Commit = cmp.Or(approved[i].Commit, t.lastPlanCommit())
	}
	verifier.Base, verifier.Approved = t.base(), slices.Concat(approvedInPlan(t), approved)
	if gates.existing != nil {
		verifier.Gates = gates.existing
		verified, err = verifier.OnChange(ctx, t.head(), gates.before)
	}
	if err != nil || gates.added == nil {
		return verified, err
	}

	verifier.Gates, verifier.KeepNewTests = gates.added, true
	verifier.EditTests = verifier.EditTests || !gates.protectTests
	if t.kind == mainTask {
		verifier.Base, verifier.Approved = t.lastPlanCommit(), approved
	}
	added, err := verifier.OnChange(ctx, t.head(), make([]run.GateResult, len(gates.added)))
	if err != nil {
		return verified, err
	}
	for i, gate := range added.Gates {
		added.Gates[i].NewTest = gate.NewTest || t.kind == mainTask && gotNewTest(t.env.Journal.State(), gate)
	}
	return combine(verified, added), nil
}

// gotNewTest reports whether a finished task of a plan has written the test that a gate names.
func gotNewTest(state journal.State, gate run.GateResult) bool {
	isSame := func(other run.GateResult) bool { return other.NewTest && other.Command() == gate.Command() }
	for _, task := range state.Tasks() {
		if task.Closed.Outcome == run.Done && slices.ContainsFunc(task.Verified.Gates, isSame) {
			return true
		}
	}
	return false
}

// combine joins the results of the existing and the added gates. The first failure decides what happens next,
// so a plain failure is put first: the user is asked about edited tests only if nothing else is wrong.
func combine(existing, added run.Verified) run.Verified {
	tests := slices.Concat(existing.ChangedTests, added.ChangedTests)
	slices.Sort(tests)
	existing.ChangedTests = slices.Compact(tests)
	if verify.Passed(added.Gates) || added.Gates[0].BaseTests {
		existing.Gates = slices.Concat(existing.Gates, added.Gates)
	} else {
		existing.Gates = slices.Concat(added.Gates, existing.Gates)
	}
	return existing
}

// approvedInPlan returns what the user has approved for the finished tasks of a plan.
func approvedInPlan(t *task) []run.ApprovedTests {
	approved := slices.Clone(t.env.Journal.State().Plan.ApprovedTests)
	if t.kind != mainTask {
		// The task's base has those files already, but the tests that must run are still those of the run's base.
		for i := range approved {
			approved[i].Tests = nil
		}
	}
	return approved
}

// newPassingGates returns the gates that a finished task of a plan adds to those that must stay green:
// its own gate, and each of the run's gates that it has fixed.
func newPassingGates(ctx context.Context, t *task) ([]run.Gate, error) {
	verifier, err := t.env.Checkouts.Verifier(ctx)
	if err != nil {
		return nil, err
	}
	gates := gatesOf(t)
	verifier.Gates = slices.DeleteFunc(slices.Clone(t.env.Spec.Gates), gates.has)
	if len(verifier.Gates) == 0 {
		return gates.added, nil
	}
	results, err := verifier.OnCommit(ctx, t.head())
	for i, result := range results {
		if result.Passed {
			gates.added = append(gates.added, verifier.Gates[i])
		}
	}
	return gates.added, err
}
