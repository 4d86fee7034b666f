package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/app"
	"pawl/internal/history"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/text"
)

// These errors have an item tried again, and do not count as failures.
var (
	errBusy        = errors.New("there is no room for the run")
	errLeft        = errors.New("this worker leaves the run to another")
	errInterrupted = errors.New("the run was interrupted")
)

// failedError is an error that has been counted among an item's [failures].
type failedError struct{ error }

// attempt is one worker's try at an item.
type attempt struct {
	*processor
	item  Item
	owner ledger.RepoLoop
	// queued is when the item entered the queue.
	queued   time.Time
	failures failures
	// lock is held throughout, unless the connection to the ledger is lost.
	lock   string
	lineup lineup
	// hasRun is true once the attempt has carried out a run.
	hasRun bool
}

// acquire takes one of the repository's places for runs, and the lock that keeps a loop to one item at a time.
func (a *attempt) acquire() (release func(), err error) {
	locks := a.service.Runner.Locks
	a.lock = "item-" + text.Digest(a.owner.Repo, cmp.Or(a.item.Loop, "goal "+string(a.item.Run)))
	releaseItem, err := locks.Try(a.lock)
	if releaseItem == nil {
		return nil, cmp.Or(err, errBusy)
	}
	for i := 0; i < a.perRepo && err == nil; i++ {
		var releasePlace func()
		if releasePlace, err = locks.Try(fmt.Sprintf("room-%s-%d", text.Digest(a.owner.Repo), i)); releasePlace != nil {
			return func() {
				releasePlace()
				releaseItem()
			}, nil
		}
	}
	releaseItem()
	return nil, cmp.Or(err, errBusy)
}

// process takes the item as far as it can go without the user and without waiting.
// After any error, the item is processed again. That may happen on any worker, because the ledger has its state.
func (a *attempt) process(ctx context.Context) (Status, error) {
	l := a.service.Runner.Ledger
	var err error
	if a.lineup, err = a.roster.lineup(ctx, a.owner); err != nil {
		return Status{}, err
	}
	if err := a.service.Runner.Reap(ctx); err != nil {
		return Status{}, err
	}
	// The repository may have left the fleet while the item was queued.
	if remote, err := urlOf(ctx, l, a.owner.Repo); err != nil || remote == "" {
		return Status{}, err
	}
	if a.item.MaintenanceOnly {
		return Status{}, nil // Upkeep has taken these checks over.
	}
	if a.item.Duty != "" {
		return Status{}, a.doDuty(ctx, service.DutyKind(a.item.Duty))
	}
	before, err := runlog.Read(ctx, l, a.item.Run)
	switch {
	case errors.Is(err, ledger.ErrNoRun):
		err = a.start(ctx)
	case err != nil:
	case before.Ending == run.Queued:
		err = a.startGoal(ctx, before.Run)
	case before.Outcome == run.Running:
		err = errBusy
	default:
		err = a.continueRun(ctx, before)
	}
	if err != nil {
		return Status{}, err
	}
	after, err := l.Find(ctx, a.item.Run)
	switch {
	case errors.Is(err, ledger.ErrNoRun):
		err = nil
	case after.Involuntary && a.hasRun:
		err = errInterrupted
	}
	return Status{Ending: after.Ending}, err
}

// doDuty carries out a duty if it still applies. Upkeep queues it again if it fails.
func (a *attempt) doDuty(ctx context.Context, kind service.DutyKind) error {
	if pause, err := a.service.Runner.Ledger.PauseStore().Active(ctx, a.owner); pause != nil || err != nil {
		return err
	}
	duty := service.Duty{Kind: kind, Owner: a.owner, Run: a.item.Run}
	refusal, err := a.try(false, duty.AppliesTo, a.service.Upkeep.Work(duty))
	if failed, ok := errors.AsType[failedError](err); ok && kind != service.DutyResume {
		refusal, err = failed, nil // It is repeated every few minutes anyway.
	}
	a.service.Warn(duty.String()+" did not start", refusal)
	return err
}

// continueRun carries out the user's command, or else resumes the run if that is due.
func (a *attempt) continueRun(ctx context.Context, record runlog.Record) error {
	l := a.service.Runner.Ledger
	command, err := readCommand(ctx, l, record.Run)
	if err != nil {
		return err
	}
	if fromUser := command.After > 0 && command.After == len(record.Events) && command.Refusal == ""; !fromUser {
		if isOwed, err := a.service.Upkeep.OwesResume(record.Run); !isOwed {
			return err
		}
		return a.doDuty(ctx, service.DutyResume)
	}
	c := job.Continuation{Run: record.ID, Command: command.Name, Text: command.Text, Overrides: command.Overrides}
	refusal, err := a.try(true, nil, service.RunFunc(func(host *app.App, watch runlog.Watcher) (run.Run, error) {
		return host.Continue(ctx, c, func(r run.Run, event run.Event) {
			// The event has the user's text without the secrets that only a worker knows, so the queued copy is
			// removed. No other command can have replaced it, because none is accepted while the run is live.
			if _, isRecorded := event.Data.(run.Intervened); isRecorded {
				a.service.Warn("a queued command could not be removed", setCommand(ctx, l, r, Command{}))
			}
			watch(r, event)
		})
	}).AsList)
	if refusal != nil {
		return setCommand(ctx, l, record.Run, Command{Refusal: refusal.Error()})
	}
	return err
}

// startGoal starts a queued goal. If the goal is refused, it ends as an error, which the user can resume.
func (a *attempt) startGoal(ctx context.Context, goal run.Run) error {
	l := a.service.Runner.Ledger
	if pause, err := l.PauseStore().Active(ctx, a.owner); pause != nil || err != nil {
		return err // Upkeep queues the goal again.
	}
	c := job.Continuation{Run: goal.ID, Command: intervention.Resume, Wait: goal.Wait()}
	refusal, err := a.try(false, nil, service.RunFunc(func(host *app.App, watch runlog.Watcher) (run.Run, error) {
		return host.Continue(ctx, c, watch)
	}).AsList)
	if refusal != nil && run.EndOf(refusal).Ending != run.SkipPaused {
		_, err = history.EndQueuedRun(ctx, l, goal.ID, run.ErrorSetup, refusal)
	}
	return err
}

// start starts the item's run. If the run is refused, start records why.
func (a *attempt) start(ctx context.Context) error {
	l, item := a.service.Runner.Ledger, a.item
	lastSlot, _, err := l.SlotStore().Last(ctx, a.owner)
	if err != nil {
		return err
	}
	req := job.Request{Kind: run.KindLoop, Text: item.Loop, Force: item.Force, ID: item.Run, OnWorker: true}
	if item.Scheduled {
		// A schedule queues one slot at a time, but one that is removed and added again does not know the old one's.
		if lastSlot.After(a.queued) && !run.IsFutureDated(lastSlot, time.Now()) {
			return nil
		}
		req.Slot = run.Slot{At: time.Now(), After: lastSlot, State: run.SlotRan}
	}
	refusal, err := a.try(!item.Scheduled, nil, service.RunFunc(func(host *app.App, w runlog.Watcher) (run.Run, error) {
		return host.Run(ctx, req, w)
	}).AsList)
	switch {
	case refusal != nil && item.Scheduled:
		return a.service.SkipSlot(a.owner, req.Slot, refusal)
	case refusal != nil:
		// The user who asked for the run is waiting for it, and reads the refusal.
		wanted := run.Run{ID: item.Run, Repo: a.owner.Repo, Loop: item.Loop}
		return setCommand(ctx, l, wanted, Command{Refusal: refusal.Error()})
	case err == nil && item.Scheduled:
		a.service.Metrics.Slot(a.owner.Repo, item.Loop, req.Slot)
	}
	return err
}

// try fetches the item's repository and carries out runs there, unless applies is set and returns false. It returns at
// most one error: refusal is one that only the user can fix, and err is one after which the item is tried again.
func (a *attempt) try(userWaits bool, applies func(served.Repo) bool, work service.RunsFunc) (refusal, err error) {
	if a.roster.leavesToOthers(a.lineup) {
		return nil, errLeft
	}
	repo, err := fetch(a.service, a.item.URL)
	if err != nil {
		err = fetchError{err}
	} else if applies == nil || applies(repo) {
		err = a.execute(work)
	}
	if err == nil || a.service.Context().Err() != nil || !a.service.Runner.Locks.Held(a.lock) {
		return nil, err
	}
	if _, isRefused := errors.AsType[runner.RefusedError](err); isRefused {
		if run.EndOf(err).Ending == run.SkipPaused {
			return err, nil
		}
		return nil, errBusy
	}
	a.failures[a.roster.name]++
	workers := a.lineup.fit
	if len(workers) == 0 {
		workers = a.lineup.unfit
	}
	if userWaits && !isTransient(err) || a.failures.areFinal(isTransient(err), workers) {
		return err, nil
	}
	return nil, failedError{err}
}

// execute carries out runs, and notes what they say about this worker.
func (a *attempt) execute(work service.RunsFunc) error {
	return a.service.Execute(a.owner.Repo, func(host *app.App, watch runlog.Watcher) ([]run.Run, error) {
		host.PassOn = func(state run.Run, ended run.Ended) bool {
			passes := a.roster.passOn(state, ended)
			if passes && ended.Outcome == run.Errored {
				a.slots.rest(true)
			}
			return passes
		}
		runs, err := work(host, watch)
		for _, r := range runs {
			a.hasRun = true
			if r.Outcome != run.Errored && r.Outcome != run.Interrupted && r.Steps > 0 {
				a.roster.noteSuccess()
				a.slots.reset()
			}
		}
		return runs, err
	})
}
