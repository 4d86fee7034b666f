package fleet

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"go.temporal.io/sdk/client"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/service"
)

// upkeepLock is held by the one worker that queues the fleet's duties.
const upkeepLock = "upkeep"

// keepUp queues what the ledger says is due, for as long as no other worker does. It is not a workflow, so that it also
// finds the runs whose workflows were terminated or lost.
func (f *Fleet) keepUp(ctx context.Context, s *service.Service, r *roster) {
	for ok := true; ok; ok = sleep(ctx, f.interval()) {
		release, err := s.Runner.Locks.Try(upkeepLock)
		if s.Warn("upkeep could not start", err); release == nil {
			continue
		}
		for s.Runner.Locks.Held(upkeepLock) && f.queueDuties(ctx, s) {
			s.Warn("absent workers could not be forgotten", r.forgetAbsent(ctx))
			f.reportTroubles(ctx, s)
			if !sleep(ctx, f.interval()) {
				break
			}
		}
		release()
	}
}

// queueDuties reports false if this worker cannot do that, so that another may.
func (f *Fleet) queueDuties(ctx context.Context, s *service.Service) bool {
	urls, err := repoURLs(ctx, s.Runner.Ledger)
	if err != nil {
		s.Warn("the fleet's repositories could not be listed", err)
		return false
	}
	q := &dutyQueue{fleet: f, service: s, urls: map[string]string{}}
	for _, remote := range urls {
		q.urls[git.KeyForURL(remote)] = remote
	}
	s.Upkeep.StartDue(slices.Sorted(maps.Keys(q.urls)), q)
	q.startGoals(ctx)
	s.Warn("a duty could not be queued", q.err)
	return q.err == nil
}

// dutyQueue implements [service.Starter] on Temporal, where a duty's ID keeps it from being queued twice.
type dutyQueue struct {
	fleet   *Fleet
	service *service.Service
	// urls has the fleet's repositories, by key.
	urls map[string]string
	// err is the first failure, after which nothing is queued.
	err error
}

// Accepts leaves it to the worker to see whether the repository's declarations still call for the duty.
func (q *dutyQueue) Accepts(d service.Duty) bool {
	if isInFleet := q.urls[d.Owner.Repo] != ""; !isInFleet || d.Run == "" {
		return isInFleet
	}
	spec, err := q.service.Runner.Ledger.Spec(q.service.Context(), d.Run)
	return err == nil && spec.IsForWorkers()
}

func (q *dutyQueue) Start(d service.Duty) bool {
	ctx := q.service.Context()
	item := Item{URL: q.urls[d.Owner.Repo], Loop: d.Owner.Loop, Run: d.Run}
	switch {
	case q.err != nil:
	case d.Kind == service.DutyResume:
		q.err = q.fleet.wake(ctx, item)
	default:
		item.Duty = string(d.Kind)
		id := fmt.Sprint(taskQueue(), "-", d.Kind, " ", d.Owner.Repo, " ", d.Owner.Loop, " ", d.Run)
		q.startWorkflow(ctx, id, dutyWorkflowName, item)
	}
	return q.err == nil
}

// startGoals gives a workflow to each queued goal that has none, for example after a pause.
func (q *dutyQueue) startGoals(ctx context.Context) {
	goals, err := q.service.Goals.Queued(ctx)
	q.service.Warn("the queued goals could not be read", err)
	for _, goal := range goals {
		pause, err := q.service.Runner.Ledger.PauseStore().Active(ctx, ledger.RepoLoop{Repo: goal.Repo})
		item := Item{URL: q.urls[goal.Repo], Run: goal.ID}
		if item.URL != "" && pause == nil && err == nil && q.err == nil {
			q.startWorkflow(ctx, runWorkflowID(item), runWorkflowName, item)
		}
	}
}

// startWorkflow does nothing if a workflow with the ID is running.
func (q *dutyQueue) startWorkflow(ctx context.Context, id, name string, item Item) {
	options := client.StartWorkflowOptions{ID: id, TaskQueue: taskQueue()}
	_, q.err = q.fleet.client.ExecuteWorkflow(ctx, options, name, item)
}
