package task

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"pawl/internal/run"
)

// itemResult is how the last attempt at an item of a plan has ended.
type itemResult struct {
	id   string
	last *task
	err  error
}

func (r itemResult) isDone() bool {
	return r.err == nil && r.last != nil && r.last.state().Closed.Outcome == run.Done
}

// stopsPlan reports whether an item's error keeps the other items from starting.
func stopsPlan(err error) bool {
	_, isBlocked := errors.AsType[blockedError](err)
	return err != nil && !isBlocked
}

// runItems runs each item whose predecessors are done, as many at once as the run allows. It returns the results by
// the items' IDs. After an error it starts nothing more, but lets the running items end, because a model call that is
// cut off costs its worst case. Only a violation cuts them off.
func (p planner) runItems(ctx context.Context, items []run.PlanItem) (_ map[string]itemResult, stop error) {
	head, err := newPlanHead(ctx, p.parent)
	if err != nil {
		return nil, err
	}
	results := map[string]itemResult{}
	pending := slices.Clone(items)
	for _, item := range items {
		// A task that had the plan's head before a resume must have it again before any other task moves it.
		state := lastAttempt(p.parent.env.Journal.State(), p.parent.name, item.ID)
		if head.width == 1 && state.Rebased.Checkpoint == "" || !state.IsOpened() || state.IsClosed() || state.WorksApart() {
			continue
		}
		last, err := p.runItem(ctx, item, head)
		if stopsPlan(err) {
			return nil, err
		}
		results[item.ID] = itemResult{item.ID, last, err}
		pending = slices.DeleteFunc(pending, func(other run.PlanItem) bool { return other.ID == item.ID })
	}

	isReady := func(item run.PlanItem) bool {
		return !slices.ContainsFunc(item.After, func(id string) bool { return !results[id].isDone() })
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	finished := make(chan itemResult)
	for running := 0; ; {
		if i := slices.IndexFunc(pending, isReady); i >= 0 && running < head.width && stop == nil {
			item := pending[i]
			pending = slices.Delete(pending, i, i+1)
			running++
			go func() {
				last, err := p.runItem(ctx, item, head)
				finished <- itemResult{item.ID, last, err}
			}()
			continue
		}
		if running == 0 {
			return results, stop
		}
		result := <-finished
		running--
		results[result.id] = result
		switch {
		case run.EndOf(result.err).Outcome == run.Violation:
			stop = result.err
			cancel()
		case stopsPlan(result.err):
			stop = cmp.Or(stop, result.err)
		}
	}
}
