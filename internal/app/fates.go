package app

import (
	"context"

	"pawl/internal/deliver"
	"pawl/internal/ledger"
)

// LearnFates records what people have made of this repository's changes: as git has it in this clone, and if asked as the forge has it.
func (a *App) LearnFates(ctx context.Context, askForge bool) error {
	r, err := a.open(ctx)
	if err != nil {
		return err
	}
	d, err := a.declarations(ctx)
	if err != nil {
		return err
	}
	config := deliver.Config{Repo: d.repo, Ledger: r.Ledger, Owner: ledger.Owner{Repo: d.repo.Key}}
	histories := d.repo.Mainlines(ctx, d.repoConfig.Base)
	if askForge {
		if config.Forge, err = a.connect(ctx, d, true); err != nil {
			return err
		}
		start, err := d.repo.Mainline(ctx, d.repoConfig.Base)
		if histories = append(histories, start.Commit); err != nil {
			return err
		}
	}
	if _, err = deliver.New(config).Tracker.Refresh(ctx, histories...); err != nil {
		return MachineError{err}
	}
	return nil
}
