package task

import (
	"context"
	"sync"

	"pawl/internal/agent"
	"pawl/internal/run"
)

// planHead lets one task at a time add to the commits of a plan.
//
// A parallel task works apart, in a workspace of its own. When its agent has finished, the task waits for the head and
// is rebased onto it. From there it is verified, repaired and committed like a task of a plan that runs in sequence.
// So the gates check exactly the commit that becomes the next head.
type planHead struct {
	// width is the most tasks that run at once.
	width int

	mu sync.Mutex
	// stopped is the error of a task that had the head when the run had to stop. That task is still open, and what has
	// been recorded about it holds only as long as the head does not move.
	stopped error
}

func newPlanHead(ctx context.Context, parent *task) (head *planHead, err error) {
	wanted := parent.env.Spec.Parallel
	if parent.kind != mainTask {
		wanted = 1 // The parent is a task that was split, and has the head of the plan above.
	}
	width, err := parent.env.Checkouts.Width(ctx, wanted)
	return &planHead{width: width}, err
}

// run works on a task until it ends. opened is nil if the task has started before.
func (h *planHead) run(ctx context.Context, t *task, opened *run.TaskOpened) (err error) {
	if t.state().IsClosed() {
		return nil
	}
	hasHead := false
	takeHead := func() error {
		h.mu.Lock()
		hasHead = true
		return h.stopped
	}
	defer func() {
		if hasHead {
			if stopsPlan(err) {
				h.stopped = err
			}
			h.mu.Unlock()
		}
	}()

	worksApart := t.state().WorksApart()
	if opened != nil {
		opened.Parallel = h.width > 1 && !opened.HasPlan
		worksApart = opened.Parallel
	}
	switch {
	case !worksApart:
		if err := takeHead(); err != nil {
			return err
		}
	case t.writes():
		shared, own := t.env, *t.env
		own.Checkouts = shared.Checkouts.Sibling(shared.Journal)
		defer own.Checkouts.Release()
		t.env = &own
		t.rejoin = func() error {
			t.stopSession()
			own.Checkouts.Release()
			t.env = shared
			return takeHead()
		}
	}
	if opened != nil {
		if opened.HasPlan {
			opened.Base = t.lastPlanCommit() // The head may have moved while the task waited for it.
		}
		if err := t.open(ctx, *opened); err != nil {
			return err
		}
	}
	if t.state().Opened.HasPlan {
		t.role, t.hasPlanTool = agent.RoleSupervisor, true
	}
	return t.finish(ctx)
}

// rebase moves the change of a task that works apart onto the plan's head. It does nothing for any other task.
func (t *task) rebase(ctx context.Context, key run.Key) error {
	if t.rejoin == nil || !t.state().WorksApart() {
		return nil
	}
	if err := t.rejoin(); err != nil {
		return err
	}
	rebased := run.Rebased{Checkpoint: t.head()}
	if onto := t.lastPlanCommit(); onto != t.base() {
		var err error
		rebased.Checkpoint, rebased.Conflicts, err = t.env.Checkouts.Store().MergeWithMarkers(ctx, onto, t.head())
		if err != nil {
			return err
		}
		if err := t.env.Checkouts.Keep(ctx, t.name, t.state().NextChain(), rebased.Checkpoint); err != nil {
			return err
		}
	}
	_, err := t.env.Journal.Record(ctx, key, rebased)
	return err
}
