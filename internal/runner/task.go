package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/verify"
)

// mainTask names the task of a run that has only one.
const mainTask = "main"

// task is work, inspect and verify, and then the same once more as the repair.
// It returns nil only if the result may be delivered.
func (e *execution) task(ctx context.Context, prompt string, base []run.GateResult) error {
	w, err := e.newWorker(ctx, prompt+briefing(base))
	if err != nil {
		return err
	}
	name, work := run.StageWork, w.agent.Work
	for attempt := 1; ; attempt++ {
		key := run.Key{Task: mainTask, Attempt: attempt}
		var stopped error
		_, err := stage(ctx, e, name, key, func(ctx context.Context) (worked run.Worked, _ error) {
			worked.Report, stopped = work(ctx)
			return worked, e.excuse(ctx, stopped)
		})
		if err != nil {
			return errors.Join(stopped, err)
		}
		// Work that was stopped is inspected too: a violation outranks any other ending.
		inspected, err := stage(context.WithoutCancel(ctx), e, run.StageInspect, key, w.inspect)
		switch {
		case err != nil:
			return err
		case stopped != nil, !e.Spec.Level.Writes():
			return stopped
		case len(inspected.Changed) == 0 && verify.Passed(base) && e.Spec.Kind == run.KindGoal:
			return run.FailNoChange.Because("the agent changed nothing")
		case len(inspected.Changed) == 0 && verify.Passed(base):
			return nil
		}

		verified, err := stage(ctx, e, run.StageVerify, key, func(ctx context.Context) (run.Verified, error) {
			return e.verifier().OnChange(ctx, w.Head(), base)
		})
		switch {
		case err != nil:
			return err
		case verify.Passed(verified.Gates) && len(inspected.Changed) == 0:
			return run.FailNoChange.Because("the agent changed nothing. The gates pass now all the same, so they are flaky")
		case verify.Passed(verified.Gates):
			return nil
		case name == run.StageRepair:
			return verdict(verified)
		}
		name, work = run.StageRepair, func(ctx context.Context) (string, error) { return w.agent.Repair(ctx, complaint(verified)) }
	}
}

// excuse keeps work from being parked when it was a period's cap that stopped it before its first step.
func (e *execution) excuse(ctx context.Context, stopped error) error {
	if short, ok := errors.AsType[*meter.CapError](stopped); ok && short.Cap.Period != run.PerRun && e.state.Steps == 0 {
		return e.journal.Claim(ctx, "")
	}
	return nil
}

// briefing tells the agent which gates will judge it, and how those that are red fail.
func briefing(base []run.GateResult) string {
	const outputLimit = 1200
	if len(base) == 0 {
		return ""
	}
	lines := []string{"\n\nThe gates:"}
	for _, gate := range base {
		if gate.Passed {
			lines = append(lines, fmt.Sprintf("- `%s` passes now", gate.Run))
		} else {
			lines = append(lines, fmt.Sprintf("- `%s` fails now, and must pass:", gate.Run), text.Fence(text.Clip(gate.Output, outputLimit)))
		}
	}
	return strings.Join(lines, "\n")
}

func failing(v run.Verified) (gates []run.GateResult) {
	for _, gate := range v.Gates {
		if !gate.Passed {
			gates = append(gates, gate)
		}
	}
	return gates
}

// complaint is the message that starts the repair.
func complaint(v run.Verified) string {
	failed := failing(v)
	lines := []string{"The task is not done: on a clean checkout of your change, without ignored files, the gates fail."}
	advice := "This is your one repair. Fix the cause, or report why it cannot be fixed."
	if failed[0].BaseTests {
		lines[0] = fmt.Sprintf("The gates pass only with your changes to the tests (%s). With the original tests they fail.", text.List(v.ChangedTests))
		advice = "This is your one repair. Make the original tests pass. If it is they that are wrong, keep your edit and say why in your report: a person will decide."
	}
	for _, gate := range failed {
		flaky := ""
		if gate.Flaky {
			flaky = " failed, though it passed on a second try"
		}
		lines = append(lines, fmt.Sprintf("`%s`%s:", gate.Run, flaky), text.Fence(gate.Output))
	}
	return strings.Join(append(lines, advice), "\n")
}

// verdict ends a run whose repair did not make the gates pass.
func verdict(v run.Verified) error {
	var names []string
	failed := failing(v)
	for _, gate := range failed {
		names = append(names, gate.Name)
	}
	if failed[0].BaseTests {
		return run.WaitTestsChanged.Because("the change passes only with its own edits to %s, so a person must decide", text.List(v.ChangedTests))
	}
	return run.FailGate.Because("still failing after the repair: %s", text.List(names))
}
