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
type environment struct {
	p            *pipeline
	hasFollowUps bool
}

func (e environment) HasFollowUps() bool { return e.hasFollowUps }

func (e environment) Base() run.Base { return e.p.journal.Spec().Base }

func (e environment) ConfigDigest() string { return e.p.journal.Spec().ConfigDigest }

func (e environment) Assigned() (run.ChildWork, bool) {
	if work := e.p.journal.Spec().Assigned; work != nil {
		return *work, true
	}
	return run.ChildWork{}, false
}

func (e environment) Store() *git.Store { return e.p.checkouts.Store() }

func (e environment) Publisher() *deliver.Publisher { return e.p.publisher }

func (e environment) Files(ctx context.Context) (toolchain.Files, error) {
	return e.p.checkouts.Files(ctx, e.Base().Commit)
}

func (e environment) Workspace(ctx context.Context) (*workspace.Workspace, error) {
	lease, err := e.p.checkouts.Lease(ctx)
	if err != nil {
		return nil, err
	}
	return lease.Read, lease.Read.Reset(ctx, e.Base().Commit)
}

func (e environment) Gates(ctx context.Context) ([]run.GateResult, error) {
	prepared, err := e.p.checkouts.CheckBase(ctx)
	return prepared.Gates, err
}

func (e environment) Last(ctx context.Context) (run.Run, error) {
	return e.p.ledger.LastScan(ctx, e.p.history().Owner())
}

func (e environment) Run(ctx context.Context, id run.ID) (run.Run, bool) {
	return e.p.history().Run(ctx, id)
}

func (e environment) Answers(ctx context.Context, id run.ID) ([]string, error) {
	return e.p.history().Answers(ctx, id)
}

func (e environment) CheckUndelivered(ctx context.Context, id run.ID) error {
	return e.p.history().CheckUndelivered(ctx, id)
}

func (e environment) CheckNew(ctx context.Context, found pattern.Findings) error {
	s := scanner{e.p}
	found, err := s.renewIfStale(ctx, found)
	if err != nil {
		return err
	}
	if err := s.checkHistory(ctx, found.Digest); err != nil {
		return err
	}
	return s.checkLastPull(ctx, found.WorkItem)
}
