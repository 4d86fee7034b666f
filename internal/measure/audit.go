// Package measure carries out the commands that measure a repository, a change or a judge: audits, proofs,
// calibrations, and the labelling of the cases that calibrations use. The measurements themselves are in the packages
// readiness and proof.
package measure

import (
	"cmp"
	"context"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/project"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/secret"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// AuditRequest asks for an audit of HEAD.
type AuditRequest struct {
	// Loop, if set, limits the audit to that loop's gates and paths.
	Loop string
	Time time.Duration
	Seed uint64
	// Progress is called with each step, and with the fraction of the work that is done.
	Progress func(doing string, done float64)
}

// Audit measures the session's repository, and stores the result for its loops. It calls no model.
func Audit(ctx context.Context, s *home.Session, req AuditRequest) (readiness.Audit, error) {
	result, err := audit(ctx, s, req)
	return result, s.RedactError(err)
}

func audit(ctx context.Context, s *home.Session, req AuditRequest) (readiness.Audit, error) {
	j, err := auditJob(ctx, s, req.Loop)
	if err != nil {
		return readiness.Audit{}, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return readiness.Audit{}, err
	}
	spec := j.Spec
	auditor := readiness.Auditor{
		Verifier: verify.Verifier{
			Store: j.Workspaces.Store,
			Base:  spec.Base.Commit,
			Gates: spec.Gates,
			Tests: spec.Tests,
		},
		Declarations: j.AuditInput(),
		Paths:        spec.Paths,
		Time:         cmp.Or(req.Time, readiness.DefaultTime),
		Seed:         req.Seed,
		Progress:     req.Progress,
	}
	// Without a sandbox, the audit still reports what it can tell without running commands.
	j.Workspaces.Sandbox, auditor.NoSandbox = j.Sandbox(ctx)
	if auditor.NoSandbox == nil {
		j.Workspaces.BeforeSetup = func(context.Context, run.SetupStarted) error { return nil }
		lease, _, err := workspace.Acquire(ctx, j.Workspaces, j.Repo, spec)
		if err != nil {
			return readiness.Audit{}, s.Home.WriteError(err)
		}
		defer lease.Release()
		if auditor.Verifier, err = verify.New(ctx, j.Workspaces, lease, spec); err != nil {
			return readiness.Audit{}, err
		}
		if auditor.AllowRed {
			// This finds the tests that may fail. Whatever goes wrong here goes wrong in the audit too, which reports it.
			_, _ = auditor.OnBase(ctx)
		}
	}
	result, err := auditor.Audit(ctx)
	if err != nil {
		return result, s.Home.WriteError(err)
	}
	if result, err = secret.RedactValue(j.Secrets, result); err != nil {
		return result, s.Home.WriteError(err)
	}
	// Red gates say nothing about an earlier green commit, whose audit a loop may still rely on.
	if !result.Green {
		return result, nil
	}
	subject := readiness.Subject{Repo: spec.Repo, Setup: spec.Setup, Gates: spec.Gates, Paths: spec.Paths}
	if err := subject.Store(ctx, l, result); err != nil {
		return result, s.Home.WriteError(err)
	}
	return result, nil
}

// auditJob returns a job that can run the commands of a loop, or of the repository, at HEAD. It has no model.
func auditJob(ctx context.Context, s *home.Session, loopName string) (runner.Job, error) {
	var j runner.Job
	p, err := project.Load(ctx, s)
	if err != nil {
		return j, err
	}
	var loop config.Loop
	if loopName != "" {
		if loop, err = config.LoadLoop(p.Root, loopName); err != nil {
			return j, err
		}
	}
	builder := job.NewBuilder(s, p)
	if j.Spec, err = builder.SpecAtHead(ctx, loop); err != nil {
		return j, err
	}
	err = builder.ResolveWorkspaces(ctx, &j)
	return j, err
}
