package app

import (
	"context"
	"slices"

	"pawl/internal/job"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
)

// childHost implements [runner.ChildHost]. A child always runs on its parent's machine.
type childHost struct {
	app   *App
	watch runlog.Watcher
}

func (h childHost) Start(ctx context.Context, j runner.Job) (run.Run, error) {
	a := h.newApp()
	defer a.Session.Release()
	return a.execute(ctx, j, h.watch)
}

// newApp returns an app for one child, because several children may run at once.
func (h childHost) newApp() *App {
	parent := h.app
	return &App{
		Session: parent.Session.Sibling(), Queue: parent.Queue, Unattended: parent.Unattended, Measure: parent.Measure,
		PassOn: parent.PassOn,
	}
}

func (h childHost) Continue(ctx context.Context, earlier run.Handoff, parentCap run.Cap) (run.Run, error) {
	record, err := readUnpruned(ctx, h.app.Session.Home, earlier.Run)
	if err != nil {
		return run.Run{}, err
	}
	c := job.ContinuationFor(earlier)
	c.ParentCap = &parentCap
	decision, err := c.Decide(record)
	if err != nil {
		return run.Run{}, err
	}
	a := h.newApp()
	defer a.Session.Release()
	j, err := job.Continue(ctx, a.Session, record, c, decision)
	if err != nil {
		return run.Run{}, err
	}
	return a.execute(ctx, j, h.watch)
}

// isToldByOthers reports whether a run's ending needs no notice, because the endings of other runs say it all. A parent
// usually only repeats its children. The trials of a benchmark are measurements, so there it is the other way round.
func isToldByOthers(r run.Run) bool {
	if r.Kind == run.KindBench || r.Tier == run.TierTrial {
		return r.Tier == run.TierTrial
	}
	endedAlike := func(child run.ChildRun) bool { return child.Ending == r.Ending }
	return r.OnlyChildren && (r.Outcome != run.Errored || slices.ContainsFunc(r.Children, endedAlike))
}
