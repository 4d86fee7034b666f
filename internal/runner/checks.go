package runner

import (
	"context"
	"path"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// checks are the gates that a task's change must pass.
type checks struct {
	// kept must also pass with the tests as they were before the task. before is what they showed then, where that is known.
	kept   []run.Gate
	before []run.GateResult
	// added are those of a plan, which may rest on tests that the change brings. Unless a model has
	// just chosen them, they are guarded: they must also pass with those tests that there were already.
	added   []run.Gate
	guarded bool
}

func (c *checks) keep(gate run.Gate, color run.Color) {
	if !hasGate(c.kept, gate) {
		c.kept = append(c.kept, gate)
		c.before = append(c.before, run.GateResult{Name: gate.Name, Run: gate.Run, Base: color, Passed: color == run.Green || color == run.Flaky})
	}
}

func (c *checks) add(gates []run.Gate) {
	for _, gate := range gates {
		if !hasGate(c.kept, gate) && !hasGate(c.added, gate) {
			c.added = append(c.added, gate)
		}
	}
}

// none reports whether there is no gate, or none that could say anything new.
func (c *checks) none(unchanged bool) bool {
	return c.added == nil && (c.kept == nil || unchanged && verify.Passed(c.before))
}

func hasGate(gates []run.Gate, gate run.Gate) bool {
	return slices.ContainsFunc(gates, func(g run.Gate) bool { return g.Run == gate.Run && (g.Run != "" || g.Name == gate.Name) })
}

// checks returns the task's. A model's only ever add to the user's.
func (t *task) checks() (c checks) {
	prepared, _ := recall[run.Prepared](t.main.memory, 0)
	switch {
	case !t.writes():
	case t.isMain():
		c.kept, c.before, c.guarded = t.Spec.Gates, prepared.Gates, true
		c.add(t.checklistGates())
		c.add(t.history.green)
	case t.isSubagent():
		for _, gate := range t.kind.Gates {
			c.keep(gate, "")
		}
	default:
		// A gate of the goal's that is still red is no fault of one task's.
		for i, gate := range t.Spec.Gates {
			if prepared.Gates[i].Passed {
				c.keep(gate, prepared.Gates[i].Base)
			}
		}
		for _, gate := range t.history.green {
			c.keep(gate, run.Green)
		}
		c.add(t.gate)
		c.guarded = t.Spec.Plan != nil && path.Dir(t.name) == run.MainTask
	}
	return c
}

// checklistGates are those of the user's own plan, up to any item that they have left out.
func (t *task) checklistGates() (gates []run.Gate) {
	for _, item := range t.Spec.Plan {
		if t.lastTry(item.ID).memory.leftOut() {
			break
		}
		gates = append(gates, gateOf(item)...)
	}
	return gates
}

func gateOf(item run.PlanItem) []run.Gate {
	if command := strings.TrimSpace(item.Gate); command != "" {
		return config.Gates([]string{command})
	}
	return nil
}

// withAllowed returns a commit with those edits to tests that a person has allowed, just as they saw them.
func (e *execution) withAllowed(ctx context.Context, commit run.Commit, allowed []run.Allowed) (run.Commit, error) {
	for _, edits := range allowed {
		seen, err := e.Workspaces.Store.Tree(ctx, edits.Commit)
		if err != nil {
			return "", err
		}
		files := git.Tree{}
		for _, file := range edits.Tests {
			files[file] = seen[file]
		}
		if commit, err = e.Workspaces.Store.Amend(ctx, commit, files, "The tests as a person allowed them"); err != nil {
			return "", err
		}
	}
	return commit, nil
}

// verify runs a task's gates on its change.
func (t *task) verify(ctx context.Context, c checks) (verified run.Verified, err error) {
	if _, err := t.workspaces(ctx); err != nil {
		return verified, err
	}
	v, allowed := t.verifier(), t.memory.opened.Allowed
	if t.isMain() {
		allowed = t.history.allowed
	}
	if v.Base, err = t.withAllowed(ctx, t.base(), allowed); err == nil && c.kept != nil {
		v.Gates = c.kept
		verified, err = v.OnChange(ctx, t.head(), c.before)
	}
	if err != nil || c.added == nil {
		return verified, err
	}
	if v.Gates, v.KeepNewTests, v.EditTests = c.added, true, v.EditTests || !c.guarded; t.isMain() {
		v.Base = t.tip()
	}
	more, err := v.OnChange(ctx, t.head(), make([]run.GateResult, len(c.added)))
	verified.ChangedTests = slices.Compact(slices.Sorted(slices.Values(slices.Concat(verified.ChangedTests, more.ChangedTests))))
	// The first failure says what is wrong, and a person is asked about the tests only if nothing else is.
	if verify.Passed(more.Gates) || err != nil || more.Gates[0].BaseTests {
		verified.Gates = append(verified.Gates, more.Gates...)
	} else {
		verified.Gates = append(more.Gates, verified.Gates...)
	}
	return verified, err
}

// turnedGreen returns the gates that a task of a plan adds to those that must stay green: its own, and any of the goal's that it has mended.
func (t *task) turnedGreen(ctx context.Context) ([]run.Gate, error) {
	c, v := t.checks(), t.verifier()
	v.Gates = slices.DeleteFunc(slices.Clone(t.Spec.Gates), func(gate run.Gate) bool { return hasGate(c.kept, gate) || hasGate(c.added, gate) })
	if len(v.Gates) == 0 {
		return c.added, nil
	}
	results, err := v.Survey(ctx, t.head())
	for i, result := range results {
		if result.Passed {
			c.added = append(c.added, v.Gates[i])
		}
	}
	return c.added, err
}
