package runner

import (
	"context"

	"pawl/internal/run"
	"pawl/internal/text"
)

// prepare checks that the sandbox works before any money is spent. For a run that changes files,
// it also runs setup and the gates on the base.
func (p *pipeline) prepare(ctx context.Context) (run.Prepared, error) {
	if _, err := p.checkouts.Lease(ctx); err != nil || !p.journal.Spec().Level.Writes() {
		return run.Prepared{}, err
	}
	return p.checkouts.CheckBase(ctx)
}

// acceptBase decides whether a run continues from a base whose gates are not all green. A goal does, and must turn
// them green. A loop does not, unless fixing the gates is its work.
func (p *pipeline) acceptBase(ctx context.Context, prepared run.Prepared, scanned run.Scanned) error {
	spec, main := p.journal.Spec(), p.journal.State().Main()
	if resumed := main.Iteration > 0 || main.Plan.Tasks != nil; resumed || scanned.FixesRedGates {
		return nil
	}
	var notes []string
	if flaky := namesWithStatus(prepared.Gates, run.Flaky); flaky != "" {
		notes = append(notes, "these gates are flaky on the base, where they failed once and then passed: "+flaky)
	}
	red := namesWithStatus(prepared.Gates, run.Red)
	if red == "" {
		return p.journal.Note(ctx, notes...)
	}
	if spec.Kind == run.KindGoal {
		notes = append(notes, "already red on the base, so the goal must turn it green: "+red+
			". To check the goal with other commands, use --gate, which replaces the repository's gates")
	}
	notes = append(notes, p.checkouts.RedGateHints(ctx)...)
	if err := p.journal.Note(ctx, notes...); err != nil || spec.Kind == run.KindGoal {
		return err
	}
	return run.SkipBaseRed.Errorf("already red on %s, so no change could be verified: %s", spec.Base.Name, red)
}

// namesWithStatus lists the gates that had a status on the base. It returns "" if there are none.
func namesWithStatus(gates []run.GateResult, status run.GateStatus) string {
	var names []string
	for _, gate := range gates {
		if gate.Base == status {
			names = append(names, gate.Name)
		}
	}
	return text.List(names)
}
