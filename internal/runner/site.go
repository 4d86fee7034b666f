package runner

import (
	"context"

	"pawl/internal/run"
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
