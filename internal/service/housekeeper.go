package service

import (
	"slices"
	"sync"

	"pawl/internal/app"
	"pawl/internal/gc"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

// housekeeper does a service's periodic work that involves no run.
type housekeeper struct {
	life *lifetime
	home *home.Home
	// dir is where the service was started.
	dir    string
	ledger *ledger.Ledger
	repos  *served.Set
	// busy keeps runUnlessBusy from overlapping with itself.
	busy sync.Mutex
}

// run sends the queued notices, updates the status of local branches, and collects garbage if that is due.
func (k *housekeeper) run() {
	k.life.warn("a notice was not sent", k.sendNotices())
	for _, repo := range k.repos.All() {
		k.life.warn("the status of branches could not be updated", k.refreshBranches(repo))
	}
	k.life.warn("old runs could not be removed", gc.CollectIfDue(k.life.ctx, k.home.Session(k.dir, "")))
}

func (k *housekeeper) runUnlessBusy() {
	if k.busy.TryLock() {
		defer k.busy.Unlock()
		k.run()
	}
}

func (k *housekeeper) startInBackground() { k.life.background.Go(k.runUnlessBusy) }

func (k *housekeeper) sendNotices() error {
	notifier, err := app.NewNotifier(k.home, k.ledger)
	if err != nil {
		return err
	}
	return notifier.Flush(k.life.ctx)
}

// refreshBranches records which of a repository's delivered local branches have been merged or deleted.
// A loop's run does that too, but a repository may have no loops.
func (k *housekeeper) refreshBranches(repo served.Repo) error {
	proposals, err := k.ledger.ProposalStore().List(k.life.ctx, repo.Key)
	if err != nil {
		return err
	}
	isOpenBranch := func(p run.Proposal) bool { return p.Clone != "" && p.Status == run.ProposalOpen }
	if repo.Error != "" || !slices.ContainsFunc(proposals, isOpenBranch) {
		return nil
	}
	session := repo.Session(k.home)
	defer session.Release()
	return app.RefreshProposals(k.life.ctx, session, false)
}
