package service

import (
	"cmp"
	"errors"
	"sync"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/served"
	"pawl/internal/telemetry"
	"pawl/internal/text"
)

// RunFunc starts or continues a run with the given app, and returns when the run has ended.
// The run has no ID if there turned out to be nothing to start.
type RunFunc func(*app.App, runlog.Watcher) (run.Run, error)

// executor carries out the runs of a service, each in a session of its own, and logs and measures them.
type executor struct {
	life *lifetime
	home *home.Home
	// dir is where the service was started. Runs of repositories that are not served start from there.
	dir     string
	repos   *served.Set
	metrics *telemetry.Metrics
	queue   app.Queue

	mu sync.Mutex
	// ended is nil unless results are being collected.
	ended []run.Run
}

// execute carries out a run of the repository identified by key. onStart, if set, gets the run's ID as soon as there is
// one.
func (e *executor) execute(key string, onStart func(run.ID), start RunFunc) error {
	return e.executeAll(key, onStart, start.AsList)
}

// RunsFunc starts or continues any number of runs with the given app, and returns them when they have ended.
type RunsFunc func(*app.App, runlog.Watcher) ([]run.Run, error)

// AsList is the function as a [RunsFunc].
func (start RunFunc) AsList(a *app.App, watch runlog.Watcher) ([]run.Run, error) {
	result, err := start(a, watch)
	if err != nil || result.ID == "" {
		return nil, err
	}
	return []run.Run{result}, nil
}

func (e *executor) executeAll(key string, onStart func(run.ID), start RunsFunc) error {
	if err := e.home.RefreshStateDir(); err != nil {
		return err
	}
	repo, _ := e.repos.Lookup(key)
	session := e.home.Session(cmp.Or(repo.Root, e.dir), repo.Dir)
	defer session.Release()
	a := &app.App{Session: session, Queue: e.queue, Unattended: true, Measure: e.metrics.Watch}

	// There are several if the run has child runs, or hands over to an earlier run.
	began := map[run.ID]bool{}
	results, err := start(a, func(r run.Run, _ run.Event) {
		if began[r.ID] {
			return
		}
		e.life.log.Info("run began", "repo", repo.Name, "loop", r.Loop, "run", r.ID)
		if len(began) == 0 && onStart != nil {
			onStart(r.ID)
		}
		began[r.ID] = true
	})
	for _, result := range results {
		e.life.log.Info("run ended", "repo", repo.Name, "loop", result.Loop, "run", result.ID,
			"outcome", result.Outcome, "reason", result.Reason, "cost", result.Spend(),
			"detail", text.FirstLine(result.Detail, 200))
	}
	e.life.warn("a notice was not sent", a.NotifyError())

	e.mu.Lock()
	defer e.mu.Unlock()
	if e.ended != nil {
		e.ended = append(e.ended, results...)
	}
	return err
}

// launch carries out a run in the background. It returns as soon as there is a run, or a reason why there is none.
func (e *executor) launch(key string, start RunFunc) (run.ID, error) {
	if e.life.ended() {
		return "", errors.New("Pawl is stopping") //nolint:staticcheck // Pawl is a proper name.
	}
	started := make(chan run.ID, 1)
	finished := make(chan error, 1)
	e.life.background.Go(func() { finished <- e.execute(key, func(id run.ID) { started <- id }, start) })
	select {
	case id := <-started:
		return id, nil
	case err := <-finished:
		if len(started) > 0 {
			return <-started, nil
		}
		return "", err
	}
}

// collectResults makes the executor keep every run that ends from this point on.
func (e *executor) collectResults() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ended = []run.Run{}
}

func (e *executor) results() []run.Run {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.ended
}
