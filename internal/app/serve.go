package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/notify"
	"pawl/internal/run"
	"pawl/internal/schedule"
	"pawl/internal/telemetry"
	"pawl/internal/text"
)

// How often a default branch is asked for, if it is here or on another machine, and how often the chores are looked at.
const localEvery, remoteEvery, choresEvery = 10 * time.Second, time.Minute, 15 * time.Second

var errStopping = errors.New("`pawl serve` was stopped, and goes on with it when it starts again")

// ServeOptions say what a service serves, and how.
type ServeOptions struct {
	Dirs     []string
	Parallel int
	// Throwaway means that the ledger may be lost at any time.
	Throwaway bool
	// In a fleet, Synced has it show the fleet's repositories, and Worker has it carry out runs itself.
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
	// asked counts what people have started, and tried is when a chore is worth another try.
	asked        sync.WaitGroup
	tried        map[string]time.Time
	housekeeping sync.Mutex

	mu    sync.Mutex
	repos []Declared
	// ended are the runs so far, if they are kept.
	ended     []run.Run
	keep      bool
	audits    map[string]auditState
	obstacles map[ledger.Owner]string
}

// Serve returns a service, which has read its repositories and has started nothing. The caller must close it.
func (a *App) Serve(ctx context.Context, options ServeOptions) (*Service, error) {
	r, err := a.open(ctx)
	if err != nil {
		return nil, err
	} else if _, err := a.notifier(); err != nil {
		return nil, err
	} else if err := a.trace(ctx); err != nil {
		return nil, err
	}
	a.worker = options.Worker
	s := &Service{ServeOptions: options, Metrics: telemetry.NewMetrics(), app: a, ledger: r.Ledger, tried: map[string]time.Time{}, audits: map[string]auditState{}, obstacles: map[ledger.Owner]string{}}
	s.scheduler = &schedule.Scheduler{Ledger: r.Ledger, Parallel: options.Parallel, Now: time.Now, Log: s.Log, Start: s.startSlot, Passed: s.passed, Ended: make(chan struct{}, 1)}
	for _, dir := range options.Dirs {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(a.dir, dir)
		}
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
	for _, d := range s.repos {
		s.announce(d)
	}
	return s, nil
}

// put serves a repository in place of what was read of it before, under a name that no other has.
func (s *Service) put(d Declared) Declared {
	if i := slices.IndexFunc(s.repos, func(other Declared) bool { return other.Repo == d.Repo }); i >= 0 {
		d.Name = s.repos[i].Name
		s.repos[i] = d
		return d
	}
	d.Name = filepath.Base(d.Root)
	for n := 2; slices.ContainsFunc(s.repos, func(other Declared) bool { return other.Name == d.Name }); n++ {
		d.Name = fmt.Sprint(filepath.Base(d.Root), "-", n)
	}
	s.repos = append(s.repos, d)
	return d
}

// in returns an app for a folder, which shares this one's ledger. declared, where set, has the declarations in place of the working tree.
func (a *App) in(dir, declared string) *App {
	return &App{dir: dir, declared: declared, env: a.env, configDir: a.configDir, stateDir: a.stateDir, runner: a.runner, tracer: a.tracer, fleet: a.fleet, worker: a.worker, stores: map[string]*git.Store{}, served: true}
}

// Close interrupts the runs, which stay resumable, and waits for them.
func (s *Service) Close() {
	s.stop(errStopping)
	s.scheduler.Wait()
	s.asked.Wait()
}

// Repos returns the repositories as they were last read.
func (s *Service) Repos() []Declared {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.repos)
}

// repo finds a repository by its name or by what identifies it.
func (s *Service) repo(name string) (Declared, bool) {
	for _, d := range s.Repos() {
		if d.Name == name || d.Repo == name {
			return d, true
		}
	}
	return Declared{}, false
}

// Run serves until the service is stopped.
func (s *Service) Run() {
	for s.Synced && s.life.Err() == nil {
		s.readSynced()
		s.warn("dead runs could not be ended", s.app.runner.Reap(s.life))
		s.housekeep()
		select {
		case <-time.After(remoteEvery):
		case <-s.life.Done():
		}
	}
	var chores, lastTick time.Time
	type reading struct {
		i int
		Declared
	}
	readings, due, pending := make(chan reading, len(s.Dirs)), make([]time.Time, len(s.Dirs)), 0
	s.setLoops()
	for s.life.Err() == nil {
		now := time.Now().Round(0)
		// After a sleep, nothing starts before the declarations have been read again.
		slept := !lastTick.IsZero() && now.Sub(lastTick) > time.Minute
		for i, d := range s.Repos() {
			if every := map[bool]time.Duration{false: localEvery, true: remoteEvery}[d.remote]; due[i].IsZero() {
				due[i] = now.Add(every)
			} else if now.After(due[i]) {
				due[i], pending = never, pending+1
				s.asked.Go(func() { readings <- reading{i, s.app.in(d.Root, "").readDeclared(s.life, d)} })
			}
		}
		again := now.Add(schedule.MaxTick)
		if !slept || pending == 0 {
			if lastTick = now; now.After(chores) {
				chores = now.Add(choresEvery)
				s.doChores()
			}
			again, _ = s.scheduler.Tick(s.life)
		}
		select {
		case r := <-readings:
			due[r.i], pending = time.Time{}, pending-1
			s.update(r.i, r.Declared)
		case <-s.scheduler.Ended:
		case <-time.After(time.Until(again)):
		case <-s.life.Done():
		}
	}
}

var never = time.Unix(1<<40, 0)

// Once does what is due at this moment, and returns its runs.
func (s *Service) Once() []run.Run {
	began := time.Now()
	s.keep, s.ended, s.scheduler.Now = true, []run.Run{}, func() time.Time { return began }
	s.setLoops()
	for left := true; left && s.life.Err() == nil; s.scheduler.Wait() {
		left = s.doChores()
	}
	for left := true; left && s.life.Err() == nil; {
		if _, left = s.scheduler.Tick(s.life); left {
			select {
			case <-s.scheduler.Ended:
			case <-time.After(time.Second):
			}
		}
	}
	s.scheduler.Wait()
	s.asked.Wait()
	s.housekeep()
	return s.ended
}

func (s *Service) update(i int, d Declared) {
	s.mu.Lock()
	was := s.repos[i]
	if s.life.Err() == nil {
		s.repos[i] = d
	}
	s.mu.Unlock()
	if s.life.Err() == nil && (d.dir != was.dir || d.Error != was.Error) {
		s.announce(d)
		s.setLoops()
	}
}

// announce says what has been read of a repository, and tells of what is broken.
func (s *Service) announce(d Declared) {
	s.Log.Info("declarations read", "repo", d.Name, "branch", d.Branch, "commit", d.Commit.Short(), "loops", len(d.loops))
	if d.Error != "" {
		s.Log.Error("no loop can run", "repo", d.Name, "error", d.Error)
		s.tellBroken(d.config.Notify, ledger.Owner{Repo: d.Repo}, d.Error)
	}
	for _, loop := range d.loops {
		if loop.err != nil {
			s.Log.Error("a loop cannot run", "repo", d.Name, "loop", loop.Name, "error", loop.err.Error())
			s.tellBroken(d.config.Notify, ledger.Owner{Repo: d.Repo, Loop: loop.Name}, loop.err.Error())
		}
	}
}

func (s *Service) setLoops() {
	// A throw-away machine that its own schedule has started may be here for another loop.
	var firstWithin time.Duration
	if env := s.app.env; s.Throwaway && cmp.Or(env["GITHUB_EVENT_NAME"], env["CI_PIPELINE_SOURCE"]) == "schedule" {
		firstWithin = time.Hour
	}
	var loops []schedule.Loop
	for _, d := range s.Repos() {
		for _, loop := range d.loops {
			if loop.err == nil && d.Error == "" && loop.Schedule.Text != "" {
				loops = append(loops, schedule.Loop{Owner: ledger.Owner{Repo: d.Repo, Loop: loop.Name}, Times: loop.Schedule, Written: loop.Schedule.Text + " " + loop.Schedule.Zone().String(), FirstWithin: firstWithin})
			}
		}
	}
	s.scheduler.Set(loops)
}

func (s *Service) startSlot(_ context.Context, owner ledger.Owner, slot run.Slot) error {
	req := Request{Kind: run.KindLoop, Text: owner.Loop, Slot: slot}
	if s.Throwaway {
		req.Ceiling = s.share(owner)
	}
	err := s.do(owner.Repo, nil, func(a *App, watch Watcher) (run.Run, error) { return a.Run(s.life, req, watch) })
	if err == nil {
		s.Metrics.Slot(owner.Repo, owner.Loop, slot)
	}
	return err
}

// share is the most that a run may spend if no ledger counts it: the lowest of each period's cap, divided by the slots that share it.
func (s *Service) share(owner ledger.Owner) func(run.Cap) run.Money {
	return func(c run.Cap) run.Money {
		slots := 0
		start, end := c.Period.Bounds(time.Now())
		for _, d := range s.Repos() {
			for _, loop := range d.loops {
				if loop.err == nil && (c.Scope == run.ScopeUser || d.Repo == owner.Repo && (c.Scope == run.ScopeRepo || loop.Name == owner.Loop)) {
					for range loop.Schedule.Between(start, end) {
						slots++
					}
				}
			}
		}
		return c.Amount / run.Money(max(1, slots))
	}
}

func (s *Service) passed(_ context.Context, owner ledger.Owner, slot run.Slot) {
	s.Metrics.Slot(owner.Repo, owner.Loop, slot)
	d, _ := s.repo(owner.Repo)
	s.Log.Warn("slot "+string(slot.State), "repo", d.Name, "loop", owner.Loop, "at", slot.At, "count", max(1, slot.Count), "why", slot.Detail)
	names := d.config.Notify
	if loop, ok := d.loop(owner.Loop); ok && loop.Notify != nil {
		names = loop.Notify
	}
	if slot.State == run.SlotMissed {
		s.tell(names, notify.Missed(owner, slot))
	} else if slot.Detail != schedule.Busy {
		s.setObstacle(owner, slot.Detail)
		s.tellBroken(names, owner, slot.Detail)
	}
}

func (s *Service) setObstacle(owner ledger.Owner, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.obstacles[owner] = why
}

// Hindered reports whether anything keeps a loop from running.
func (s *Service) Hindered() bool {
	return slices.ContainsFunc(s.Repos(), func(d Declared) bool {
		return d.Error != "" || slices.ContainsFunc(d.loops, func(loop declaredLoop) bool {
			return loop.err != nil || s.obstacle(ledger.Owner{Repo: d.Repo, Loop: loop.Name}) != ""
		})
	})
}

func (d Declared) loop(name string) (declaredLoop, bool) {
	if i := slices.IndexFunc(d.loops, func(l declaredLoop) bool { return l.Name == name }); i >= 0 {
		return d.loops[i], true
	}
	return declaredLoop{}, false
}

// tell leaves the sending to the chores.
func (s *Service) tell(names []string, notice run.Notice) {
	notifier, err := s.app.notifier()
	if err == nil {
		err = notifier.Tell(s.life, names, notice)
	}
	s.warn("a notice could not be kept", err)
}

func (s *Service) tellBroken(names []string, owner ledger.Owner, cause string) {
	var last run.ID
	runs, err := s.ledger.Page(s.life, ledger.Page{Owner: owner, Limit: 1})
	if s.warn("runs could not be read", err); len(runs) > 0 {
		last = runs[0].ID
	}
	s.tell(names, notify.Broken(owner, cause, last))
}

func (s *Service) warn(what string, err error) {
	if err != nil && s.life.Err() == nil {
		s.Log.Warn(what, "error", err.Error())
	}
}

// do runs something of a repository's to its end, in an app of its own. began, where set, is told once that it has a run.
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
	if s.keep {
		s.ended = append(s.ended, result)
	}
	return nil
}
