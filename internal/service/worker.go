package service

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"pawl/internal/app"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/provider"
	"pawl/internal/pulls"
	"pawl/internal/queue"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/text"
)

var (
	// ErrBusy says that an item's run is already in progress, or that its repository has too many runs in progress.
	ErrBusy = errors.New("there is no room for the run")

	errInterrupted = errors.New("the run was interrupted")
)

// Worker carries out the items that a fleet's queue hands to this machine.
type Worker struct {
	life        *lifetime
	runner      *runner.Runner
	clones      *Clones
	executor    *executor
	alerts      *alerts
	housekeeper *housekeeper
}

// Process takes an item's run as far as it can go without the user and without waiting.
// At most perRepo runs of one repository are in progress in the entire fleet.
//
// After any error, the item should be processed again. That may happen on any worker, because Process continues from
// whatever the ledger has.
func (w *Worker) Process(item queue.Item, perRepo int) (queue.Status, error) {
	key := git.KeyForURL(item.URL)
	release, err := w.acquirePlace(key, perRepo)
	if err != nil {
		return queue.Status{}, err
	}
	defer release()

	r, err := w.advance(item)
	if err == nil && r.Handoff != nil {
		// The run has found that an earlier run should continue in its place.
		r, err = w.advance(queue.Item{
			URL:          item.URL,
			Loop:         item.Loop,
			Run:          r.Handoff.Run,
			OutOfRetries: item.OutOfRetries,
		})
	}
	if !w.life.ended() {
		w.housekeeper.runUnlessBusy()
	}
	if err != nil {
		return queue.Status{Ending: r.Ending}, err
	}
	status, err := statusOf(r)
	if err != nil {
		return status, err
	}

	proposals, err := w.runner.Ledger.ProposalStore().List(w.life.ctx, key)
	// The proposals are ordered newest first.
	i := slices.IndexFunc(proposals, func(p run.Proposal) bool { return p.Loop == item.Loop && pulls.AwaitsCI(p) })
	if i >= 0 && r.ID != "" {
		now := time.Now()
		status.CheckPullsAt = now.Add(pullCheckDelay(proposals[i], now))
	}
	return status, err
}

// statusOf returns what the queue learns about a run, and an error if the queue should retry the item at once.
func statusOf(r run.Run) (queue.Status, error) {
	status := queue.Status{Ending: r.Ending}
	switch {
	case r.Outcome == run.Running:
		return status, ErrBusy
	case r.Resumes >= maxResumes:
	case r.Involuntary:
		return status, errInterrupted
	case r.AutoResumes():
		status.ResumeAt = r.ResumeAt
	}
	return status, nil
}

// acquirePlace takes one of a repository's places for runs. Each place is a lock that the fleet shares.
func (w *Worker) acquirePlace(key string, places int) (release func(), err error) {
	for i := range places {
		release, err := w.runner.Locks.Try(fmt.Sprintf("room-%s-%d", text.Digest(key), i))
		if release != nil {
			return release, nil
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, ErrBusy
}

// advance does whatever is due for an item's run: it starts the run, carries out the user's command, or resumes the
// run. It returns the run's state afterwards.
func (w *Worker) advance(item queue.Item) (run.Run, error) {
	ctx := w.life.ctx
	l := w.runner.Ledger
	if err := w.runner.Reap(ctx); err != nil {
		return run.Run{}, err
	}
	record, err := runlog.Read(ctx, l, item.Run)
	if errors.Is(err, ledger.ErrNoRun) {
		return w.start(item)
	} else if err != nil || record.Outcome == run.Running {
		return record.Run, err
	}
	command, err := queue.ReadCommand(ctx, l, record.Run)
	if err != nil {
		return record.Run, err
	}
	fromUser := command.After > 0 && command.After == len(record.Events) && command.Refusal == ""
	if !fromUser {
		if !isResumeDue(record.Run, time.Now()) {
			return record.Run, nil
		}
		command = queue.Command{Name: intervention.Resume}
	}

	refusal, err := w.try(item, w.continueWith(item.Run, command))
	switch {
	case err != nil:
		return record.Run, err
	case refusal != nil && !fromUser:
		return record.Run, refusal // Another worker may have what this one is missing.
	case refusal != nil:
		if err := queue.SetCommand(ctx, l, record.Run, queue.Command{Refusal: refusal.Error()}); err != nil {
			return record.Run, err
		}
	}
	return l.Find(ctx, item.Run)
}

// continueWith returns the function that carries out a queued command.
func (w *Worker) continueWith(id run.ID, command queue.Command) runFunc {
	c := job.Continuation{Run: id, Command: command.Name, Text: command.Text, Overrides: command.Overrides}
	return func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.Continue(w.life.ctx, c, func(r run.Run, event run.Event) {
			// The event has the user's text without the secrets that only a worker knows, so the queued copy is
			// removed. No other command can have replaced it, because none is accepted while the run is live.
			if _, isRecorded := event.Data.(run.Intervened); isRecorded {
				err := queue.SetCommand(w.life.ctx, w.runner.Ledger, r, queue.Command{})
				w.life.warn("a queued command could not be removed", err)
			}
			watch(r, event)
		})
	}
}

// start starts an item's run. If the run is refused, start records why, and returns no run and no error.
func (w *Worker) start(item queue.Item) (run.Run, error) {
	ctx := w.life.ctx
	l := w.runner.Ledger
	owner := ledger.RepoLoop{Repo: git.KeyForURL(item.URL), Loop: item.Loop}
	lastSlot, _, err := l.SlotStore().Last(ctx, owner)
	if err != nil {
		return run.Run{}, err
	}
	// The repository may have left the fleet while the item was queued.
	if remote, err := queue.URLOf(ctx, l, owner.Repo); err != nil || remote == "" {
		return run.Run{}, err
	}
	req := job.Request{
		Kind:            run.KindLoop,
		Text:            item.Loop,
		Force:           item.Force,
		ID:              item.Run,
		OnWorker:        true,
		MaintenanceOnly: item.MaintenanceOnly,
	}
	slot := run.Slot{At: time.Now(), After: lastSlot, State: run.SlotRan}
	if item.Scheduled {
		req.Slot = slot
	}
	refusal, err := w.try(item, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.Run(ctx, req, watch)
	})
	switch {
	case err != nil:
		return run.Run{}, err
	case refusal == nil:
		return l.Find(ctx, item.Run)
	case !item.Scheduled:
		// The user who asked for the run is waiting for it, and reads the refusal.
		wanted := run.Run{ID: item.Run, Repo: owner.Repo, Loop: item.Loop}
		return run.Run{}, queue.SetCommand(ctx, l, wanted, queue.Command{Refusal: refusal.Error()})
	}
	slot.State = run.SlotSkipped
	slot.Detail = refusal.Error()
	if err := l.SlotStore().Skip(ctx, owner, slot); err != nil {
		return run.Run{}, err
	}
	w.alerts.slotPassed(owner, slot)
	return run.Run{}, nil
}

// try fetches an item's repository and carries out a run there. It returns at most one error.
// refusal is a mistake that only the user can fix, and err is a failure that may not happen again.
func (w *Worker) try(item queue.Item, start runFunc) (refusal, err error) {
	// If this lock is still held afterwards, the connection to the ledger was never lost.
	connectionLock := "alive-" + string(item.Run)
	release, err := w.runner.Locks.Try(connectionLock)
	if release == nil {
		return nil, cmp.Or(err, ErrBusy)
	}
	defer release()

	repo, err := w.clones.Fetch(item.URL)
	fetched := err == nil
	if fetched {
		err = w.executor.execute(repo.Key, nil, start)
	}
	if err == nil || isTransient(err, fetched, item.OutOfRetries) {
		return nil, err
	}
	if w.life.ended() || !w.runner.Locks.Held(connectionLock) {
		return nil, err
	}
	return err, nil
}

// isTransient reports whether an error that kept a run from starting may not happen on another try.
// fetched is false if the error came from fetching the repository.
func isTransient(err error, fetched, outOfRetries bool) bool {
	if _, ok := errors.AsType[home.MachineError](err); ok {
		return true
	}
	// Another worker, or the same one a moment later, may have the key or reach the remote.
	if (!fetched || provider.IsMissingKey(err)) && !outOfRetries {
		return true
	}
	_, isRefused := errors.AsType[runner.RefusedError](err)
	stop, isStop := errors.AsType[*run.StopError](err)
	isPaused := isStop && stop.Ending == run.SkipPaused
	return isRefused && !isPaused
}
