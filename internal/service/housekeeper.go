package service

import (
	"errors"
	"slices"
	"sync"
	"time"

	"pawl/internal/app"
	"pawl/internal/gc"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/notify"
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

// run updates the status of local branches, sends the notices that are due, and collects garbage if that is due.
func (k *housekeeper) run() {
	for _, repo := range k.repos.All() {
		k.life.warn("the status of branches could not be updated", k.refreshBranches(repo))
	}
	k.life.warn("a notice was not sent", k.sendNotices())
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
	ctx, now := k.life.ctx, time.Now()
	digestErr := notifier.QueueDigests(ctx, now, func(since time.Time) (notify.Summary, error) {
		return summarize(ctx, k.home, k.ledger, since)
	})
	return errors.Join(digestErr, notifier.QueueChanges(ctx, now), notifier.Flush(ctx))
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
