package runner

import (
	"context"

	"pawl/internal/deliver"
	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// site is the run's [pattern.Site].
type site struct{ *execution }

func (s site) Files(ctx context.Context) (toolchain.Files, error) {
	return s.files(ctx, s.Spec.Base.Commit)
}

func (s site) Workspace(ctx context.Context) (*workspace.Workspace, error) {
	lease, err := s.workspaces(ctx)
	if err != nil {
		return nil, err
	}
	return lease.Read, lease.Read.Reset(ctx, s.Spec.Base.Commit)
}

func (s site) Last(ctx context.Context) (run.Run, error) { return s.Ledger.Last(ctx, s.owner()) }

func (e *execution) files(ctx context.Context, commit run.Commit) (toolchain.Files, error) {
	return workspace.Files(ctx, e.Workspaces.Store, commit)
}

func (s site) Base() run.Base { return s.Spec.Base }

func (s site) Declaration() string { return s.Spec.Declaration }

func (s site) Store() *git.Store { return s.Workspaces.Store }

func (s site) Desk() *deliver.Desk { return s.desk }

func (s site) Gates(ctx context.Context) ([]run.GateResult, error) {
	prepared, err := s.gatesOnBase(ctx)
	return prepared.Gates, err
}

func (s site) CheckNew(ctx context.Context, found pattern.Findings) error {
	if err := s.checkHistory(ctx, found); err != nil {
		return err
	}
	return s.checkPulls(ctx, found)
}

func (s site) Run(ctx context.Context, id run.ID) (run.Run, bool) {
	r, err := s.Ledger.Find(ctx, id)
	return r, err == nil && r.ID == id && r.Repo == s.Spec.Repo && r.Loop == s.Spec.Loop
}

func (s site) Undelivered(ctx context.Context, id run.ID) error {
	// A refusal that lasts must not hold up all other work.
	const tries = 2
	switch r, known := s.Run(ctx, id); {
	case !known, !r.OnlyDelivers(), s.Spec.Force:
		return nil
	case r.Resumes >= tries:
		return run.SkipParked.Because("run %[1]s has done this work, and cannot deliver it: mend that, and `pawl resume %[1]s`. %[2]s", id, text.Line(r.Detail, 300))
	default:
		return run.Next{Run: id}.Because("it has only its delivery left")
	}
}
