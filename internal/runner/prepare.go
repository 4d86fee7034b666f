package runner

import (
	"context"
	"errors"
	"slices"

	"pawl/internal/diagnosis"
	"pawl/internal/run"
	"pawl/internal/text"
)

// prepare checks that the sandbox works before any money is spent. For a run that changes files,
// it also runs setup and the gates on the base.
func (p *pipeline) prepare(ctx context.Context) (run.Prepared, error) {
	spec := p.journal.Spec()
	if _, err := p.checkouts.Lease(ctx); err != nil || !spec.Level.Writes() {
		return run.Prepared{}, err
	}
	prepared, err := p.checkouts.CheckBase(ctx)
	if err == nil && spec.DryRun {
		err = p.prepareAgent(ctx)
	}
	return prepared, errors.Join(err, p.noteSetupAdvice(ctx, err))
}

// acceptBase decides whether a run continues from a base whose gates are not all green. A goal does, and must turn
// them green. A loop does not, unless fixing the gates is its work. Tests that may go on failing stop neither.
func (p *pipeline) acceptBase(ctx context.Context, prepared run.Prepared, scanned run.Scanned) error {
	spec, main := p.journal.Spec(), p.journal.State().Main()
	if resumed := main.Iteration > 0 || main.Plan.Tasks != nil; resumed || scanned.FixesRedGates {
		return nil
	}
	advice, err := p.adviseOnBase(ctx, prepared.Gates)
	if err != nil {
		return err
	}
	if err := p.journal.Note(ctx, describeBase(prepared.Gates, advice)...); err != nil {
		return err
	}
	failed := run.Verified{Gates: prepared.Gates}.FailedGates()
	if failed == nil {
		return nil
	}
	if err := p.journal.Note(ctx, p.checkouts.RedGateHints(ctx)...); err != nil {
		return err
	}
	red := text.List(run.GateNames(failed))
	switch {
	case spec.Kind != run.KindGoal:
		return run.SkipBaseRed.Errorf("already red on %s, so no change could be verified: %s", spec.Base.Name, red)
	case spec.AllowRedRequested && allowRedIsRefused(prepared.Gates):
		// The user has said that the goal is not about these failures, so the agent is not paid to fix them.
		return run.SkipBaseRed.Errorf("already red on %s, and allow_red does not apply: %s. "+
			"Without allow_red, the goal starts and must turn that green", spec.Base.Name, red)
	default:
		return p.journal.Note(ctx, "already red on the base, so the goal must turn it green: "+red+
			". To check the goal with other commands, use --gate, which replaces the repository's gates")
	}
}

// allowRedIsRefused reports whether each red gate has a notice that says why its tests may not go on failing.
func allowRedIsRefused(gates []run.GateResult) bool {
	return !slices.ContainsFunc(gates, func(gate run.GateResult) bool { return gate.Base == run.Red && gate.Notice == "" })
}

// describeBase returns the notes about the gates that are not green on the base.
func describeBase(gates []run.GateResult, advice map[string][]string) (notes []string) {
	if flaky := namesWithStatus(gates, run.Flaky); flaky != "" {
		notes = append(notes, "these gates are flaky on the base, where they failed once and then passed: "+flaky)
	}
	for _, gate := range gates {
		switch {
		case gate.Base != run.Red:
		case gate.Passed:
			notes = append(notes, "these tests of "+gate.Name+" fail on the base, and may go on failing:\n"+
				diagnosis.ListFailed(gate))
		default:
			notes = append(notes, gate.Name+" fails on the base:\n"+diagnosis.Describe(gate))
			notes = append(notes, about(gate.Name, advice[gate.Name])...)
		}
	}
	return notes
}

// adviseOnBase returns what may fix each red gate, by the gate's name.
func (p *pipeline) adviseOnBase(ctx context.Context, gates []run.GateResult) (map[string][]string, error) {
	advice, err := p.checkouts.GateAdvice(ctx, gates)
	spec := p.journal.Spec()
	if err != nil || spec.AllowRed {
		return advice, err
	}
	how := "set `allow_red: true` in the loop or in .pawl/config.yaml"
	if spec.Kind == run.KindGoal {
		how = "give a goal --allow-red, or set `allow_red: true` in .pawl/config.yaml"
	}
	for _, gate := range gates {
		// allow_red is refused for a gate in which no test passes.
		if gate.Base == run.Red && gate.Tests != nil && len(gate.Tests.Failed) > 0 && gate.Tests.Passed > 0 {
			advice[gate.Name] = append(advice[gate.Name], "to let its failing tests go on failing, "+how)
		}
	}
	return advice, nil
}

// about puts the name of a command before each piece of advice about it.
func about(name string, advice []string) []string {
	notes := make([]string, len(advice))
	for i, line := range advice {
		notes[i] = name + ": " + line
	}
	return notes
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
