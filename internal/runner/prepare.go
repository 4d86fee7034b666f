package runner

import (
	"context"
	"errors"
	"slices"
	"strings"

	"pawl/internal/diagnosis"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// prepare checks that the sandbox works before any money is spent. For a run that changes files,
// it also runs setup and the gates on the base.
func (p *pipeline) prepare(ctx context.Context) (run.Prepared, error) {
	prepared, err := p.runBase(ctx)
	failed, ok := errors.AsType[*workspace.SetupError](err)
	if !ok {
		return prepared, err
	}
	advice, adviceErr := p.checkouts.SetupAdvice(ctx, failed)
	return prepared, errors.Join(err, adviceErr, p.journal.Note(ctx, about(failed.What, advice)...))
}

// runBase is [pipeline.prepare] without the advice.
func (p *pipeline) runBase(ctx context.Context) (run.Prepared, error) {
	spec := p.journal.Spec()
	if _, err := p.checkouts.Lease(ctx); err != nil || !spec.Level.Writes() {
		return run.Prepared{}, err
	}
	prepared, err := p.checkouts.CheckBase(ctx)
	if err == nil && spec.DryRun {
		err = p.prepareAgent(ctx)
	}
	return prepared, err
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
	notes := describeTolerated(prepared.Gates)
	failed := run.Verified{Gates: prepared.Gates}.FailedGates()
	if failed == nil {
		return p.journal.Note(ctx, notes...)
	}

	var stop error
	failures, red := describeFailures(failed), text.List(run.GateNames(failed))
	switch {
	case spec.Kind != run.KindGoal:
		stop = run.SkipBaseRed.Errorf("already red on %s, so no change could be verified: %s", spec.Base.Name, red)
	case spec.AllowRedRequested && allowRedIsRefused(prepared.Gates):
		// The user has said that the goal is not about these failures, so the agent is not paid to fix them.
		stop = run.SkipBaseRed.Errorf("already red on %s, and allow_red does not apply: %s. "+
			"Without allow_red, the goal starts and must turn that green", spec.Base.Name, red)
	default:
		failures = "already red on the base, so the goal must turn it green: " + red +
			". To check the goal with other commands, use --gate, which replaces the repository's gates\n" + failures
	}
	notes = slices.Concat(notes, []string{failures}, adviceNotes(failed, advice), p.checkouts.RedGateHints(ctx))
	if err := p.journal.Note(ctx, notes...); err != nil {
		return err
	}
	return stop
}

// allowRedIsRefused reports whether each red gate has a notice that says why its tests may not go on failing.
func allowRedIsRefused(gates []run.GateResult) bool {
	return !slices.ContainsFunc(gates, func(gate run.GateResult) bool { return gate.Base == run.Red && gate.Notice == "" })
}

// describeTolerated returns the notes about the gates that are not green on the base, and do not stop a run.
func describeTolerated(gates []run.GateResult) (notes []string) {
	if flaky := namesWithStatus(gates, run.Flaky); flaky != "" {
		notes = append(notes, "these gates are flaky on the base, where they failed once and then passed: "+flaky)
	}
	for _, gate := range gates {
		if gate.Base == run.Red && gate.Passed {
			notes = append(notes, "these tests of "+gate.Name+" fail on the base, and may go on failing:\n"+
				diagnosis.ListFailed(gate))
		}
	}
	return notes
}

// describeFailures shows what fails in each of the red gates.
func describeFailures(red []run.GateResult) string {
	descriptions := make([]string, len(red))
	for i, gate := range red {
		descriptions[i] = gate.Name + " fails on the base:\n" + diagnosis.Describe(gate)
	}
	return strings.Join(descriptions, "\n")
}

// adviceNotes returns the advice in the order of the gates.
func adviceNotes(gates []run.GateResult, advice map[string][]string) (notes []string) {
	for _, gate := range gates {
		notes = append(notes, about(gate.Name, advice[gate.Name])...)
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
