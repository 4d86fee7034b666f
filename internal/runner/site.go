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

// site is what a pattern sees of a run. It implements [pattern.Site].
type site struct{ p *pipeline }

func (s site) Base() run.Base { return s.p.journal.Spec().Base }

func (s site) Declaration() string { return s.p.journal.Spec().Declaration }

func (s site) Store() *git.Store { return s.p.checkouts.Store() }

func (s site) Publisher() *deliver.Publisher { return s.p.publisher }

func (s site) Files(ctx context.Context) (toolchain.Files, error) {
	return s.p.checkouts.Files(ctx, s.Base().Commit)
}

func (s site) Workspace(ctx context.Context) (*workspace.Workspace, error) {
	lease, err := s.p.checkouts.Lease(ctx)
	if err != nil {
		return nil, err
	}
	return lease.Read, lease.Read.Reset(ctx, s.Base().Commit)
}

func (s site) Gates(ctx context.Context) ([]run.GateResult, error) {
	prepared, err := s.p.checkouts.CheckBase(ctx)
	return prepared.Gates, err
}

func (s site) Last(ctx context.Context) (run.Run, error) {
	return s.p.ledger.Last(ctx, s.p.history().Owner())
}

func (s site) Run(ctx context.Context, id run.ID) (run.Run, bool) { return s.p.history().Run(ctx, id) }

func (s site) CheckUndelivered(ctx context.Context, id run.ID) error {
	return s.p.history().CheckUndelivered(ctx, id)
}

func (s site) CheckNew(ctx context.Context, found pattern.Findings) error {
	if err := scanner(s).checkHistory(ctx, found.Digest); err != nil {
		return err
	}
	return scanner(s).checkLastPull(ctx, found.WorkItem)
}
