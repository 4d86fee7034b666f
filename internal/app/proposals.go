package app

import (
	"context"

	"pawl/internal/deliver"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/project"
)

// RefreshProposals records which of the repository's delivered changes have been merged, closed or deleted.
// It reads the history in this clone. If askForge is true, it also fetches the mainline and asks the forge.
func RefreshProposals(ctx context.Context, s *home.Session, askForge bool) error {
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return err
	}
	p, err := project.Load(ctx, s)
	if err != nil {
		return err
	}
	settings := deliver.Config{Repo: p.Repo, Ledger: l, Owner: ledger.RepoLoop{Repo: p.Key}}
	tips := p.Repo.MainlineTips(ctx, p.Config.Base)
	if askForge {
		if settings.Forge, err = p.ConnectForge(ctx, project.EnvOrGH); err != nil {
			return err
		}
		mainline, err := p.Repo.Mainline(ctx, p.Config.Base)
		if err != nil {
			return err
		}
		tips = append(tips, mainline.Commit)
	}
	if _, err := deliver.New(settings).Tracker.Refresh(ctx, tips...); err != nil {
		return home.MachineError{Err: err}
	}
	return nil
}
