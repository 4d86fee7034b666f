package assist

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/mutation"
	"pawl/internal/probe"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

const (
	// maxFaults limits the faults that are seeded for one trial. Gates that notice a quarter of all faults miss that many
	// in a row in about one trial of 300.
	maxFaults = 20
	// maxSeedingTime is the time after which no further fault is seeded.
	maxSeedingTime = 10 * time.Minute
)

// Fault is a seeded fault that a gate has noticed.
type Fault struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Gate string `json:"gate"`
}

// rejectedError says why commands that could be tried are not accepted.
type rejectedError string

func (e rejectedError) Error() string { return string(e) }

// tester tries commands in the sandbox.
type tester struct {
	session *home.Session
	project *project.Project
	// trustedSetup is the setup that needed no agent. Any other was written by a model.
	trustedSetup string
	progress     func(doing string)
}

// checkConfined returns an error if nothing would confine the commands that a model proposes.
func (t tester) checkConfined(ctx context.Context) error {
	box, err := project.ChooseSandbox(ctx, t.session.Home.Env, t.project.User, t.project.Grant())
	if err == nil && box.Mode == sandbox.None {
		return errors.New("--assist runs commands that a model wrote, so it needs a sandbox: " +
			"remove `sandbox: none` from your configuration, or write the commands yourself")
	}
	return err
}

// try completes a trial. An error means that the commands could not be tried.
func (t tester) try(ctx context.Context, trial Trial) (Trial, error) {
	j, err := t.job(ctx, trial)
	if err != nil {
		return trial, err
	}
	lease, _, err := workspace.Acquire(ctx, j.Workspaces, j.Repo, j.Spec)
	if err != nil {
		return trial, t.session.Home.WriteError(err)
	}
	defer lease.Release()
	trial.Fault, err = t.check(ctx, verify.Verifier{
		Store:     j.Workspaces.Store,
		Workspace: lease.Check,
		Base:      j.Spec.Base.Commit,
		Gates:     j.Spec.Gates,
		Tests:     j.Spec.Tests,
	})
	_, setupFailed := errors.AsType[*workspace.SetupError](err)
	_, rejected := errors.AsType[rejectedError](err)
	switch {
	case ctx.Err() != nil:
		return trial, context.Cause(ctx)
	case err == nil:
		trial.Failure = ""
		return trial, nil
	case setupFailed, rejected, run.EndOf(err).Ending == run.ErrorSetup:
		return trial.failed(j.Secrets.Redact(err.Error())), nil
	default:
		return trial, t.session.Home.WriteError(j.Secrets.RedactError(err))
	}
}

// job returns a job that has the trial's commands in place of the project's. It has no model.
func (t tester) job(ctx context.Context, trial Trial) (runner.Job, error) {
	p := *t.project
	p.Config.Setup, p.Config.Gates, p.Config.Sidecars = &trial.Setup, trial.Gates, trial.Sidecars
	j, err := job.NewBuilder(t.session, &p).Rehearsal(ctx)
	if err != nil {
		return j, err
	}
	j.Spec.Setup.Untrusted = trial.Setup != t.trustedSetup
	j.Workspaces.BeforeSetup = func(_ context.Context, started run.SetupStarted) error {
		t.progress("running setup: " + text.FirstLine(j.Secrets.Redact(started.Run), 100))
		return nil
	}
	j.Workspaces.Sandbox, err = j.Sandbox(ctx)
	return j, err
}

// check returns a seeded fault that a gate notices, provided that the gates pass without it, both before and after.
func (t tester) check(ctx context.Context, v verify.Verifier) (*Fault, error) {
	t.progress("running the gates on a clean checkout")
	if err := checkGreen(v.OnBase(ctx)); err != nil {
		return nil, err
	}
	references, err := v.Reference(ctx, v.Base)
	if err != nil {
		return nil, err
	}
	var gates []*probe.Gate
	for i, reference := range references {
		if !reference.Green {
			return nil, rejectedError("the gates passed only at first:\n" + reference.Output)
		}
		gates = append(gates, probe.NewGate(v.Gates[i], reference))
	}
	t.progress("seeding faults")
	fault, err := findNoticedFault(ctx, v, gates)
	if err != nil {
		return nil, err
	}
	// A gate that passes only the first time would seem to notice any fault.
	if err := checkGreen(v.OnCommit(ctx, v.Base)); err != nil {
		return nil, fmt.Errorf("the gates passed only at first: %w", err)
	}
	return fault, nil
}

// checkGreen returns an error unless the gates ran, and each passed at once.
func checkGreen(results []run.GateResult, err error) error {
	if err != nil {
		return err
	}
	var failures []string
	for _, result := range results {
		if !result.Passed || result.Flaky {
			failures = append(failures, fmt.Sprintf("the gate %s fails on a clean checkout:\n%s", result.Name, result.Output))
		}
	}
	if failures != nil {
		return rejectedError(strings.Join(failures, "\n"))
	}
	return nil
}

// findNoticedFault seeds faults until a gate notices one.
func findNoticedFault(ctx context.Context, v verify.Verifier, gates []*probe.Gate) (*Fault, error) {
	seeder, err := mutation.NewSeeder(ctx, v, v.Base)
	if err != nil {
		return nil, err
	}
	var missed []string
	mutants := seeder.Sample(nil, 1).Mutants
	deadline := time.Now().Add(maxSeedingTime)
	for _, mutant := range mutants {
		if len(missed) == maxFaults || time.Now().After(deadline) {
			break
		}
		const failures = 2 // One failure could be chance.
		ordered, err := seeder.NearestFirst(ctx, mutant.File, gates)
		if err != nil {
			return nil, err
		}
		result, err := seeder.Try(ctx, mutant, ordered, failures)
		switch {
		case err != nil:
			return nil, err
		case result.NoticedBy != nil:
			return &Fault{File: mutant.File, Line: mutant.Line, Gate: result.NoticedBy.Name}, nil
		case result.Viable:
			missed = append(missed, fmt.Sprintf("%s:%d", mutant.File, mutant.Line))
		}
	}
	if missed == nil {
		return nil, rejectedError("no fault could be seeded in the source, so nothing shows that the gates test it")
	}
	return nil, rejectedError(fmt.Sprintf("no gate noticed a seeded fault, so the gates do not test the source. "+
		"Pawl tried %s, in %s", text.Count(len(missed), "fault"), text.List(missed)))
}
