package service

import (
	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/inbox"
	"pawl/internal/ledger"
	"pawl/internal/notify"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/telemetry"
	"pawl/internal/text"
)

// alerts logs what keeps loops from running, and queues notices about it. The housekeeper sends the notices.
type alerts struct {
	life    *lifetime
	home    *home.Home
	ledger  *ledger.Ledger
	repos   *served.Set
	metrics *telemetry.Metrics
}

// declarationsRead reports a new reading of a repository, and whatever is broken in it.
func (a *alerts) declarationsRead(repo served.Repo) {
	logger := a.life.log
	logger.Info("declarations read",
		"repo", repo.Name, "branch", repo.Branch, "commit", repo.Commit.Short(), "loops", len(repo.Loops))
	if repo.Error != "" {
		logger.Error("no loop can run", "repo", repo.Name, "error", repo.Error)
		a.notifyBroken(repo.Config.Notify, ledger.RepoLoop{Repo: repo.Key}, repo.Error)
	} else if len(repo.Loops) == 0 {
		logger.Warn("the default branch has no loop: commit and push those in .pawl/loops, "+
			"or make some with "+text.Command("init"), "repo", repo.Name, "branch", repo.Branch)
	}
	for _, loop := range repo.Loops {
		if loop.Err != nil {
			logger.Error("a loop cannot run", "repo", repo.Name, "loop", loop.Name, "error", loop.Err.Error())
			a.notifyBroken(repo.Config.Notify, repo.Owner(loop.Name), loop.Err.Error())
		}
	}
}

// slotPassed reports a slot that had no run. A slot that was skipped because its loop was busy is only logged.
func (a *alerts) slotPassed(owner ledger.RepoLoop, slot run.Slot) {
	a.metrics.Slot(owner.Repo, owner.Loop, slot)
	repo, _ := a.repos.Lookup(owner.Repo)
	a.life.log.Warn("slot "+string(slot.State),
		"repo", repo.Name, "loop", owner.Loop, "at", slot.At, "count", max(1, slot.Count), "why", slot.Detail)
	webhooks := repo.Config.Notify
	if loop, ok := repo.Loop(owner.Loop); ok && loop.Notify != nil {
		webhooks = loop.Notify
	}
	switch {
	case slot.State == run.SlotMissed:
		a.queueNotice(webhooks, notify.MissedSlots(owner, slot))
	case slot.Cause != run.SlotBusy:
		err := inbox.RecordBlocker(a.life.ctx, a.ledger, repo, owner.Loop, slot.Detail)
		a.life.warn("the cause could not be stored", err)
		a.notifyBroken(webhooks, owner, slot.Detail)
	}
}

func (a *alerts) notifyBroken(webhooks []string, owner ledger.RepoLoop, cause string) {
	runs, err := a.ledger.List(a.life.ctx, ledger.Filter{RepoLoop: owner, Limit: 1})
	a.life.warn("runs could not be read", err)
	var lastRun run.ID
	if len(runs) > 0 {
		lastRun = runs[0].ID
	}
	a.queueNotice(webhooks, notify.BrokenLoop(owner, cause, lastRun))
}

func (a *alerts) queueNotice(webhooks []string, notice run.Notice) {
	notifier, err := app.NewNotifier(a.home, a.ledger)
	if err == nil {
		err = notifier.Enqueue(a.life.ctx, webhooks, notice)
	}
	a.life.warn("a notice could not be stored", err)
}
