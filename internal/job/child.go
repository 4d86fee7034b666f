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
		j.Spec.SetParentCap(*c.ParentCap)
		j.UnderParent = true
	case c.Command == intervention.Rewind:
		j.Spec.Parent = "" // A rewind makes a new run, which no parent has asked for.
	case hasParentCap && c.Budget == nil && (!c.LeavesParentCap || stored.Kind != run.KindLoop):
		j.Spec.SetParentCap(former)
	}
}
