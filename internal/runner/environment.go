package runner

import (
	"context"

	"pawl/internal/deliver"
	"pawl/internal/git"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// environment is what a pattern sees of a run. It implements [pattern.Environment].
type environment struct{ p *pipeline }

func (s environment) Base() run.Base { return s.p.journal.Spec().Base }

func (s environment) Declaration() string { return s.p.journal.Spec().ConfigDigest }

func (s environment) Store() *git.Store { return s.p.checkouts.Store() }

func (s environment) Publisher() *deliver.Publisher { return s.p.publisher }

func (s environment) Files(ctx context.Context) (toolchain.Files, error) {
	return s.p.checkouts.Files(ctx, s.Base().Commit)
}

func (s environment) Workspace(ctx context.Context) (*workspace.Workspace, error) {
	lease, err := s.p.checkouts.Lease(ctx)
	if err != nil {
		return nil, err
	}
	return lease.Read, lease.Read.Reset(ctx, s.Base().Commit)
}

func (s environment) Gates(ctx context.Context) ([]run.GateResult, error) {
	prepared, err := s.p.checkouts.CheckBase(ctx)
	return prepared.Gates, err
}

func (s environment) Last(ctx context.Context) (run.Run, error) {
	return s.p.ledger.LastScan(ctx, s.p.history().Owner())
}

func (s environment) Run(ctx context.Context, id run.ID) (run.Run, bool) {
	return s.p.history().Run(ctx, id)
}

func (s environment) CheckUndelivered(ctx context.Context, id run.ID) error {
	return s.p.history().CheckUndelivered(ctx, id)
}

func (s environment) CheckNew(ctx context.Context, found pattern.Findings) error {
	if err := scanner(s).checkHistory(ctx, found.Digest); err != nil {
		return err
	}
	return scanner(s).checkLastPull(ctx, found.WorkItem)
}
