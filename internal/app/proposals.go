package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/run"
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
	settings := deliver.Config{Repo: p.Repo, Store: p.Store(), Ledger: l, Owner: ledger.RepoLoop{Repo: p.Key}}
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

// RefreshAllProposals is [RefreshProposals] for each repository on this machine that has an open change. A repository
// that cannot be read does not keep the others from being refreshed.
func RefreshAllProposals(ctx context.Context, h *home.Home, askForge bool) error {
	l, err := h.Ledger(ctx)
	if err != nil {
		return err
	}
	open, err := l.ProposalStore().Open(ctx, "")
	seen := map[string]bool{}
	for _, p := range open {
		// A local branch is only in the clone that it was delivered to.
		dirs := slices.DeleteFunc(append([]string{p.Clone}, h.KnownPaths(p.Repo)...), func(dir string) bool {
			_, err := os.Stat(dir)
			return err != nil
		})
		if len(dirs) == 0 || seen[dirs[0]] {
			continue
		}
		seen[dirs[0]] = true
		hasPull := func(other run.Proposal) bool { return other.Repo == p.Repo && other.Number != 0 }
		session := h.Session(dirs[0], "")
		if failed := RefreshProposals(ctx, session, askForge && slices.ContainsFunc(open, hasPull)); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", dirs[0], session.RedactError(failed)))
		}
		session.Release()
	}
	return err
}
