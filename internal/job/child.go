package job

import (
	"pawl/internal/intervention"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// applyParentCap decides whose cap a continued run shares. A child run stays under its parent's cap, wherever it is
// continued from, until the user gives it a total of its own. stored is the spec that the run had so far.
func (c Continuation) applyParentCap(j *runner.Job, stored run.Spec) {
	former, hasParentCap := stored.ParentCap()
	switch {
	case c.ParentCap != nil:
		if stored.Tier != run.TierTrial {
			raiseRunCap(&j.Spec, c.ParentCap.Amount) // The child's own cap is a copy of what its parent's was.
		}
		j.Spec.SetParentCap(*c.ParentCap)
		j.UnderParent = true
	case c.Command == intervention.Rewind:
		j.Spec.Parent = "" // A rewind makes a new run, which no parent has asked for.
	case stored.Tier == run.TierFeature && c.Budget != nil:
		j.Spec.SetParentCap(run.ParentCap(stored.Parent, *c.Budget)) // An epic has only one total.
	case hasParentCap && c.Budget == nil && (!c.LeavesParentCap || stored.Kind != run.KindLoop):
		j.Spec.SetParentCap(former)
	}
}

// raiseRunCap raises the loop's cap on one run to an amount, if it is lower.
func raiseRunCap(spec *run.Spec, amount run.Money) {
	for _, c := range spec.Caps {
		if c.Scope == run.ScopeLoop && c.Period == run.PerRun && c.Amount < amount {
			spec.SetRunCap(amount)
		}
	}
}
