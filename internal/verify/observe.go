package verify

import (
	"context"
	"time"

	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/testresult"
)

// Observation is what one run of a gate has shown, for a caller that draws its own conclusions.
type Observation struct {
	// Green is true if the gate passed.
	Green bool
	Exit  sandbox.Exit
	// Known is true if the gate's tests are known one by one. The lists are then sorted by name.
	Known    bool
	Passed   []string
	Failed   []testresult.Test
	Problems []testresult.Problem
	// Flaky lists the tests that have both failed and passed on the same code.
	Flaky []string
	// Tolerable is true if the gate is not green, and allow_red could apply to its failures.
	Tolerable bool `json:",omitzero"`
	// Output explains the failure of a gate that is not green.
	Output   string
	Duration time.Duration
}

// withoutOutput leaves out all that the tests printed, which may hold a secret.
func (o Observation) withoutOutput() Observation {
	failed := make([]testresult.Test, len(o.Failed))
	for i, test := range o.Failed {
		failed[i] = testresult.Test{Name: test.Name, Status: test.Status}
	}
	o.Failed, o.Problems, o.Output = failed, nil, ""
	return o
}

func (x expectation) observe(e execution) Observation {
	v := x.judge(e)
	o := Observation{Green: v.isGreen(), Exit: e.exit, Passed: e.named(testresult.Passed), Duration: e.duration}
	if !o.Green {
		o.Output, o.Tolerable = v.explain(e), refusal(e) == ""
	}
	if e.report != nil {
		o.Known, o.Problems = true, e.report.Problems
		for _, test := range e.report.Tests {
			if test.Status == testresult.Failed {
				o.Failed = append(o.Failed, test)
			}
		}
	}
	return o
}

// Observe runs any gate once, on the workspace as it is. The gate may be a part or a variant of one of the run's
// gates, so it tolerates the failing tests that any of those tolerates. If memory is not zero, the gate is stopped once
// it uses that many bytes.
func (v Verifier) Observe(ctx context.Context, gate run.Gate, memory uint64) (Observation, error) {
	var x expectation
	for _, own := range v.Baselines.Gates {
		if !v.allowsRed(own) {
			continue
		}
		if b, _ := v.Baselines.load(own, true); b.Tolerated {
			x.Tolerated, x.Failed, x.ExitCode = true, union(x.Failed, b.Failed), max(x.ExitCode, b.ExitCode)
		}
	}
	runner := v.runner()
	runner.memory = memory
	e, err := runner.run(ctx, gate, x.Tolerated || v.KeepsGoing)
	if err != nil {
		return Observation{}, err
	}
	return x.observe(e), nil
}

// Reference returns an observation of each gate on a commit. It runs the gates only if they have not just passed there.
func (v Verifier) Reference(ctx context.Context, commit run.Commit) ([]Observation, error) {
	var observations []Observation
	for _, gate := range v.Gates {
		if o, ok := readFile[Observation](v.Baselines.observationFile(commit, gate)); ok {
			observations = append(observations, o)
		}
	}
	if len(observations) == len(v.Gates) {
		return observations, nil
	}
	if err := v.Prepare(ctx, commit); err != nil {
		return nil, err
	}
	observations = nil
	for _, gate := range v.Gates {
		o, err := v.Observe(ctx, gate, 0)
		if err != nil {
			return nil, err
		}
		observations = append(observations, o)
	}
	return observations, nil
}

// BaseResult is how a gate did on the base.
type BaseResult struct {
	// Status is empty if the gate has not run there.
	Status run.GateStatus
	// Ran lists the tests that ran, in sorted order. It is nil if they are not known.
	Ran []string
}

// BaseResult returns what is known of a gate on the verifier's base.
func (v Verifier) BaseResult(gate run.Gate) BaseResult {
	if v.Base != v.Baselines.Commit {
		return BaseResult{}
	}
	b, _ := v.Baselines.load(gate, v.allowsRed(gate))
	return BaseResult{Status: b.Result.Base, Ran: b.Ran}
}
