package app

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"pawl/internal/config"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/secret"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// AuditRequest asks for an audit of HEAD.
type AuditRequest struct {
	// Loop, if set, has its gates measured inside its paths.
	Loop string
	Time time.Duration
	Seed uint64
	// Progress is told of each step, and how much of the work is done.
	Progress func(doing string, done float64)
}

// Audit measures the repository, and stores the result for its loops. It calls no model.
func (a *App) Audit(ctx context.Context, req AuditRequest) (audit readiness.Audit, err error) {
	defer a.redactError(&err)
	d, err := a.declarations(ctx)
	if err != nil {
		return audit, err
	}
	var loop config.Loop
	if req.Loop != "" {
		if loop, err = config.LoadLoop(d.root, req.Loop); err != nil {
			return audit, err
		}
	}
	job := runner.Job{}
	if job.Spec, err = a.specAtHead(ctx, d, loop); err != nil {
		return audit, err
	}
	if err := a.equipWorkspaces(ctx, d, &job); err != nil {
		return audit, err
	}
	spec := job.Spec
	auditor := readiness.Auditor{
		Verifier: verify.Verifier{Store: job.Workspaces.Store, Base: spec.Base.Commit, Gates: spec.Gates, Tests: spec.Tests},
		Declared: job.Declared(), Paths: spec.Paths, Time: cmp.Or(req.Time, readiness.DefaultTime), Seed: req.Seed, Progress: req.Progress,
	}
	if job.Workspaces.Sandbox, auditor.NoSandbox = job.Sandbox(ctx); auditor.NoSandbox == nil {
		job.Workspaces.BeforeSetup = func(context.Context, run.SetupStarted) error { return nil }
		lease, _, err := workspace.Acquire(ctx, job.Workspaces, d.repo, spec)
		if err != nil {
			return audit, a.machineError(err)
		}
		defer lease.Release()
		auditor.Workspace = lease.Check
	}
	if audit, err = auditor.Audit(ctx); err == nil {
		audit, err = secret.RedactValue(job.Secrets, audit)
	}
	// Red gates say nothing of a green commit before them, which a loop may go by.
	if err == nil && audit.Green {
		err = readiness.Subject{Repo: spec.Repo, Setup: spec.Setup, Gates: spec.Gates, Paths: spec.Paths}.Store(ctx, a.runner.Ledger, audit)
	}
	if err != nil {
		return audit, a.machineError(err)
	}
	return audit, nil
}

// specAtHead is a loop's spec as far as it can be told without the remote or a model.
func (a *App) specAtHead(ctx context.Context, d declarations, loop config.Loop) (run.Spec, error) {
	spec, err := a.spec(d, Request{Kind: run.KindLoop}, loop)
	if err == nil {
		err = a.use(ctx, spec.Repo)
	}
	if err != nil {
		return spec, err
	}
	head, err := d.repo.Head(ctx)
	if err != nil {
		return spec, err
	}
	if err := a.store(spec.Repo).Import(ctx, d.repo, head.Commit); err != nil {
		return spec, a.machineError(fmt.Errorf("copying %s from the repository: %w", head.Name, err))
	}
	project, err := d.project(ctx, a.store(spec.Repo), a.machine(d.repo), head.Commit, loop.Gates)
	spec.Base, spec.Setup, spec.Gates = head.Base, project.Setup, project.Gates
	return spec, err
}

// declared returns what an audit takes from the declarations.
func (d declarations) declared() readiness.Declared {
	declared := readiness.Declared{Protect: d.repoConfig.Protect}
	for loop, err := range config.LoadLoops(d.root) {
		if err != nil {
			declared.Broken = append(declared.Broken, loop.Name)
		} else {
			declared.Loops++
		}
	}
	return declared
}
