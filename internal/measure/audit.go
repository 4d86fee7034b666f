// Package measure carries out the commands that measure a repository, a change or a judge: audits, proofs,
// calibrations, and the labelling of the cases that calibrations use. The measurements themselves are in the packages
// readiness and proof.
package measure

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/secret"
	"pawl/internal/verify"
	"pawl/internal/workspace"
)

// AuditRequest asks for an audit.
type AuditRequest struct {
	// Mainline audits the branch that loops start from. Otherwise the audit is of HEAD.
	Mainline bool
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
	j, branch, err := auditJob(ctx, s, req)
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
	result.Branch = branch
	subject := readiness.Subject{Repo: spec.Repo, Setup: spec.Setup, Gates: spec.Gates, Paths: spec.Paths}
	store := subject.Store
	if !result.Green {
		store = subject.StoreRed
	}
	if err := store(ctx, l, result); err != nil {
		return result, s.Home.WriteError(err)
	}
	return result, nil
}

// auditJob returns a job that can run the commands of a loop, or of the repository. It has no model.
// branch is set if the job's base is not on the mainline.
func auditJob(ctx context.Context, s *home.Session, req AuditRequest) (j runner.Job, branch string, err error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return j, "", err
	}
	var loop config.Loop
	if req.Loop != "" {
		if loop, err = config.LoadLoop(p.Root, req.Loop); err != nil {
			return j, "", err
		}
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return j, "", err
	}
	find := p.Repo.Head
	if req.Mainline {
		find = func(ctx context.Context) (git.StartPoint, error) { return fetchMainline(ctx, p, l) }
	}
	builder := job.NewBuilder(s, p)
	if j.Spec, err = builder.SpecAt(ctx, loop, find); err != nil {
		return j, "", err
	}
	tips, err := project.KnownTips(ctx, l, p.Repo, p.Config.Base)
	if err != nil {
		return j, "", err
	}
	contains := func(tip run.Commit) bool { return p.Repo.Descends(ctx, tip, j.Spec.Base.Commit) }
	if !req.Mainline && !slices.ContainsFunc(tips, contains) {
		branch = cmp.Or(j.Spec.Base.Name, "HEAD")
	}
	err = builder.ResolveWorkspaces(ctx, &j)
	return j, branch, err
}

// fetchMainline returns the newest commit of the branch that served loops start from.
func fetchMainline(ctx context.Context, p *project.Project, l *ledger.Ledger) (start git.StartPoint, err error) {
	start, err = p.ServedBranch(ctx, "")
	if err != nil {
		return start, err
	}
	return start, project.RememberTip(ctx, l, p.Key, p.Config.Base, start.Commit)
}
