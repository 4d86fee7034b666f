package runner

import (
	"context"
	"slices"

	"pawl/internal/run"
	"pawl/internal/verify"
)

// checks are the gates that a task's change must pass.
type checks struct {
	// kept must also pass with the tests as they were before the task. before is what they showed then, where that is known.
	kept   []run.Gate
	before []run.GateResult
	// added are a model's, which may need tests that the change brings.
	added []run.Gate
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
		c.kept, c.before = t.Spec.Gates, prepared.Gates
		c.add(t.history.green)
	case t.kind.Name != "":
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
	}
	return c
}

// verify runs a task's gates on its change.
func (t *task) verify(ctx context.Context, c checks) (verified run.Verified, err error) {
	if _, err := t.workspaces(ctx); err != nil {
		return verified, err
	}
	v := t.verifier()
	v.Base, v.Gates, v.EditTests = t.base(), c.kept, v.EditTests || t.memory.opened.EditTests
	if c.kept != nil {
		verified, err = v.OnChange(ctx, t.head(), c.before)
	}
	if v.Gates = c.added; err != nil || c.added == nil {
		return verified, err
	}
	added, err := v.Survey(ctx, t.head())
	// The first failure says what is wrong, and a person is asked about the tests only if nothing else is.
	if verify.Passed(added) {
		verified.Gates = append(verified.Gates, added...)
	} else {
		verified.Gates = append(added, verified.Gates...)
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
