package verify

import (
	"context"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testresult"
	"pawl/internal/toolchain"
)

// OnBase runs the gates on the base, and finds out whether each is green, red or flaky there. A red gate still
// passes if its failing tests are tolerated. A gate that cannot start is a setup error, which comes with the
// results of the gates before it.
func (v Verifier) OnBase(ctx context.Context) ([]run.GateResult, error) {
	if err := v.Prepare(ctx, v.Base); err != nil {
		return nil, err
	}
	if err := v.expireTestCaches(ctx); err != nil {
		return nil, err
	}
	var results []run.GateResult
	for _, gate := range v.Gates {
		b, err := v.measure(ctx, gate)
		if err != nil {
			return results, err
		}
		if v.Base == v.Baselines.Commit && v.Baselines.has(gate) {
			if err := v.Baselines.save(gate, v.allowsRed(gate), b); err != nil {
				return nil, err
			}
		}
		results = append(results, b.Result)
	}
	return results, nil
}

// expireTestCaches discards the results that test runners have stored. A runner does not know about sidecars or the
// network, so it would report a pass from a time when the tests had those.
func (v Verifier) expireTestCaches(ctx context.Context) error {
	commands := toolchain.Collect(func(t *toolchain.Toolchain) []string { return []string{t.Tests.ExpireCache} })
	// A runner that cannot do this cannot run a gate either, so the exit code does not matter.
	_, err := v.Workspace.Run(ctx, sandbox.Command{Script: strings.Join(commands, "\n"), Timeout: time.Minute})
	return err
}

// CachedOnBase returns what [Verifier.OnBase] returned last for the same files. It reports false unless every gate
// was green.
func (v Verifier) CachedOnBase() ([]run.GateResult, bool) {
	var results []run.GateResult
	for _, gate := range v.Gates {
		b, ok := v.Baselines.load(gate, v.allowsRed(gate))
		if !ok || b.Result.Base != run.Green {
			return nil, false
		}
		results = append(results, b.Result)
	}
	return results, true
}

// measure runs a gate on the workspace, which holds the base. A gate that fails runs again, in case it is flaky.
func (v Verifier) measure(ctx context.Context, gate run.Gate) (baseline, error) {
	allowRed := v.allowsRed(gate)
	first, err := v.runner().run(ctx, gate, allowRed)
	if err != nil {
		return baseline{}, err
	}
	executions := []execution{first}
	if !(expectation{}).judge(first).isGreen() && first.exit.Killed == "" {
		second, err := v.runner().run(ctx, gate, allowRed)
		if err != nil {
			return baseline{}, err
		}
		executions = append(executions, second)
	}
	b := judgeBase(executions, allowRed)
	// Once tests have run, the gate has started, whatever those tests print about missing programs.
	if !b.Result.Passed && !first.exit.OK() && len(first.named(testresult.Failed)) == 0 {
		lacksTest, err := v.lacksTest(ctx, gate)
		if err != nil {
			return b, err
		}
		return b, v.runner().checkStarted(ctx, gate, first.exit, b.Result.Output, lacksTest)
	}
	return b, nil
}

// judgeBase returns the baseline that one or two runs of a gate on the base give.
func judgeBase(executions []execution, allowRed bool) baseline {
	first, last := executions[0], executions[len(executions)-1]
	b := newBaseline(executions...)
	result := newResult(first.gate)
	result.Tests = summarize(last, b, nil, b.Flaky)

	failure := expectation{}.judge(first)
	if failure.isGreen() {
		result.Log = first.output
	} else {
		result.Output = failure.explain(first)
	}
	switch {
	case failure.isGreen():
		result.Base, result.Passed = run.Green, true
		if first.gate.Results != "" && !b.Known {
			result.Notice = "no complete results were found in `" + first.gate.Results + "`, so its exit code decides"
		}
	case expectation{}.judge(last).isGreen():
		result.Base, result.Passed, result.Flaky = run.Flaky, true, true
	case !allowRed:
		result.Base = run.Red
	default:
		result.Base = run.Red
		if why := refusal(last); why != "" {
			result.Notice = "allow_red does not apply, because " + why
		} else {
			result.Passed, b.Tolerated = true, true
		}
	}
	b.Result = result
	return b
}

// baselineFor returns how a gate's tests did on the run's base. recorded is the gate's result there, if it has one.
// It may leave the base in the workspace.
func (v Verifier) baselineFor(ctx context.Context, gate run.Gate, recorded run.GateResult) (baseline, error) {
	b, ok := v.Baselines.load(gate, v.allowsRed(gate))
	// Results that were once known must not turn into results that never were.
	if ok && (b.Known || recorded.Tests == nil) || recorded.Tests == nil || !v.Baselines.has(gate) {
		return b, nil
	}
	if err := v.Prepare(ctx, v.Baselines.Commit); err != nil {
		return b, err
	}
	b, err := v.measure(ctx, gate)
	if err != nil {
		return b, err
	}
	if !b.Known {
		return b, run.ErrorSetup.Errorf("the gate %s no longer leaves results of tests on the base, so no change "+
			"can be compared with it.\n%s", gate.Name, b.Result.Output)
	}
	return b, v.Baselines.save(gate, v.allowsRed(gate), b)
}

// confirmNames removes from a baseline the tests whose names differ between two runs on the base, as those with a
// random or a timed parameter do. Such a test would be missing from every change. It leaves the base in the workspace.
func (v Verifier) confirmNames(ctx context.Context, gate run.Gate, b baseline) (baseline, error) {
	if err := v.Prepare(ctx, v.Baselines.Commit); err != nil {
		return b, err
	}
	again, err := v.runner().run(ctx, WithoutTestCache(gate), v.allowsRed(gate))
	if err != nil {
		return b, err
	}
	// A run that was cut short says nothing about the names that it did not reach.
	if ran := again.ran(); len(ran) >= len(b.Ran) {
		b.Ran = intersect(b.Ran, ran)
	}
	b.NamesConfirmed = true
	return b, v.Baselines.save(gate, v.allowsRed(gate), b)
}
