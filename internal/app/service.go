package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/schedule"
	"pawl/internal/telemetry"
	"pawl/internal/text"
)

var errStopping = errors.New("`pawl serve` was stopped, and goes on with it when it starts again")

// ServeOptions say what a service serves, and how.
type ServeOptions struct {
	Dirs     []string
	Parallel int
	// Throwaway means that the ledger may be lost at any time.
	Throwaway bool
	// In a fleet, Synced makes it the dashboard of the repositories that `sync` was given, and Worker has it carry out runs itself.
	Synced, Worker bool
	Log            *slog.Logger
}

// Service runs the loops of some repositories at their times, and does what people ask of it. It is safe for use by many goroutines.
type Service struct {
	ServeOptions
	Metrics *telemetry.Metrics

	app       *App
	ledger    *ledger.Ledger
	scheduler *schedule.Scheduler
	// life ends with the service, and with it every run.
	life context.Context //nolint:containedctx // A run that a request starts outlives that request.
	stop context.CancelCauseFunc
	// background counts the goroutines that the scheduler does not have. nextTry says when each chore may be started again.
	background   sync.WaitGroup
	nextTry      map[string]time.Time
	housekeeping sync.Mutex

	mu    sync.Mutex
	repos []Declared
	// ended are the runs so far, if keepsEnded is set, as it is by Once.
	ended      []run.Run
	keepsEnded bool
	audits     map[string]auditState
	obstacles  map[ledger.Owner]string
}

// Serve returns a service, which has read its repositories and has started nothing. The caller must close it.
func (a *App) Serve(ctx context.Context, options ServeOptions) (*Service, error) {
	if options.Throwaway {
		if err := a.openThrowaway(ctx, options.Log); err != nil {
			return nil, err
		}
	}
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	} else if _, err := a.notifier(); err != nil {
		return nil, err
	} else if err := a.trace(ctx); err != nil {
		return nil, err
	}
	a.worker, options.Log = options.Worker, a.Secrets().Logger(options.Log)
	s := &Service{ServeOptions: options, Metrics: telemetry.NewMetrics(), app: a, ledger: r.Ledger, nextTry: map[string]time.Time{}, audits: map[string]auditState{}, obstacles: map[ledger.Owner]string{}}
	s.scheduler = &schedule.Scheduler{Ledger: r.Ledger, Parallel: options.Parallel, Now: time.Now, Log: s.Log, Start: s.startSlot, Passed: s.passed, Ended: make(chan struct{}, 1)}
	for _, dir := range options.Dirs {
		dir = fromDir(a.dir, dir)
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("give the folder of a repository: %w", err)
		}
		d := a.in(dir, "").readDeclared(ctx, Declared{})
		if d.Repo == "" {
			return nil, errors.New(d.Error)
		} else if i := slices.IndexFunc(s.repos, func(other Declared) bool { return other.Repo == d.Repo }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same repository: serve one of them", s.repos[i].Root, d.Root)
		}
		s.put(d)
	}
	s.life, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(ctx, func() { s.stop(errStopping) })
	s.addGauges()
	if warning, _ := r.Ledger.RestartWarning(ctx); warning != "" { // The next run fails if the ledger does.
		s.Log.Warn(warning)
	}
	for _, d := range s.repos {
		s.announce(d)
	}
	return s, nil
}

// Close interrupts the runs, which stay resumable, and waits for them.
func (s *Service) Close() {
	s.stop(errStopping)
	s.scheduler.Wait()
	s.background.Wait()
}

// in returns an app for a folder, which shares this one's ledger. declared, where set, has the declarations in place of the working tree.
func (a *App) in(dir, declared string) *App {
	return &App{dir: dir, declared: declared, env: a.env, configDir: a.configDir, stateDir: a.stateDir, runner: a.runner, tracer: a.tracer, fleet: a.fleet, worker: a.worker, stores: map[string]*git.Store{}, served: true}
}

// do carries a run of a served repository to its end, in an app of its own. began, where set, gets its id as soon as it has one.
func (s *Service) do(repo string, began func(run.ID), act func(*App, Watcher) (run.Run, error)) error {
	d, _ := s.repo(repo)
	a := s.app.in(cmp.Or(d.Root, s.app.dir), d.dir)
	defer a.release()
	var id run.ID
	result, err := act(a, func(r run.Run, event run.Event) {
		if s.Metrics.Watch(r, event); id != r.ID {
			s.Log.Info("run began", "repo", d.Name, "loop", r.Loop, "run", r.ID)
			if s.setObstacle(ledger.Owner{Repo: r.Repo, Loop: r.Loop}, ""); id == "" && began != nil {
				began(r.ID)
			}
			id = r.ID
		}
	})
	if err != nil {
		return err
	}
	s.Log.Info("run ended", "repo", d.Name, "loop", result.Loop, "run", result.ID, "outcome", result.Outcome, "reason", result.Reason, "cost", result.Spend(), "detail", text.Line(result.Detail, 200))
	s.warn("a notice was not sent", a.Untold())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keepsEnded {
		s.ended = append(s.ended, result)
	}
	return nil
}

func (s *Service) warn(what string, err error) {
	if err != nil && s.life.Err() == nil {
		s.Log.Warn(what, "error", err.Error())
	}
}
