// Package service runs loops unattended, either on one machine or as part of a fleet.
//
// A [Service] only connects its parts. Each part has one job:
//
//   - the timetable starts the slots that are due, and rereads the declarations;
//   - [Upkeep] finds the runs to resume and the pull requests to look after;
//   - the housekeeper sends notices and collects garbage;
//   - [Actions], [Audits] and [Proposals] do what the user asks for on the dashboard;
//   - [Goals] queues and starts the goals that users hand over;
//   - the executor carries out a run for any of them, and alerts reports what keeps a loop from running.
package service

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"slices"

	"pawl/internal/app"
	"pawl/internal/home"
	"pawl/internal/inbox"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/secret"
	"pawl/internal/served"
	"pawl/internal/telemetry"
)

// errStopping is the cause with which a service interrupts its runs.
var errStopping = errors.New("the server or the worker was stopped, and the run will be resumed automatically")

// Options say what a service serves, and how.
type Options struct {
	// Dirs lists the repositories to serve. A fleet's repositories are listed in its ledger instead.
	Dirs []string
	// Parallel is the number of scheduled runs and queued goals that may be in progress at once.
	Parallel int
	// Throwaway is true if the ledger may be lost at any time.
	Throwaway bool
	// Queue, if set, sends the runs that the user starts to a fleet's workers. A worker has no queue here, because it
	// carries out its runs itself.
	Queue app.Queue
	Log   *slog.Logger
}

// Service runs the loops of some repositories at their times, and does what the user asks of it.
// Its exported parts are safe for concurrent use.
type Service struct {
	Repos     *served.Set
	Dashboard query.Dashboard
	Actions   *Actions
	Audits    *Audits
	Proposals *Proposals
	Goals     *Goals
	Upkeep    *Upkeep
	Runner    *runner.Runner
	Metrics   *telemetry.Metrics
	// Log redacts Secrets.
	Log *slog.Logger
	// Secrets are the user's keys and tokens, as they were when the service was created.
	Secrets secret.Known

	life        *lifetime
	executor    *executor
	housekeeper *housekeeper
	starter     localStarter
	timetable   *timetable
}

// New returns a service that has read its repositories and has started nothing. It stops when ctx ends.
// The caller must close the service before closing the session.
func New(ctx context.Context, session *home.Session, options Options) (*Service, error) {
	h := session.Home
	if options.Throwaway {
		if err := h.OpenThrowawayLedger(ctx, options.Log); err != nil {
			return nil, err
		}
	}
	r, err := h.Runner(ctx)
	if err != nil {
		return nil, err
	}
	// A mistake in either of these would fail every run, so it is reported at the start.
	if _, err := h.LoadUser(); err != nil {
		return nil, err
	}
	if _, err := h.Tracer(ctx); err != nil {
		return nil, err
	}
	repos, err := readRepos(ctx, session, options.Dirs)
	if err != nil {
		return nil, err
	}

	secrets := session.Secrets()
	life := newLifetime(ctx, secrets.Logger(options.Log))
	metrics := telemetry.NewMetrics()
	l := r.Ledger
	alerter := &alerts{life: life, home: h, ledger: l, repos: repos, metrics: metrics}
	exe := &executor{life: life, home: h, dir: session.Dir, repos: repos, metrics: metrics, queue: options.Queue}
	keeper := &housekeeper{life: life, home: h, dir: session.Dir, ledger: l, repos: repos}
	upkeep := newUpkeep(life, r, options.Throwaway)
	table := newTimetable(exe, alerter, l, options)
	table.goals = &Goals{life: life, runner: r, executor: exe, scheduler: table.scheduler}
	dashboard := query.NewDashboard(h, l, repos, session.Dir)
	s := &Service{
		Repos:       repos,
		Dashboard:   dashboard,
		Actions:     &Actions{life: life, home: h, dir: session.Dir, runner: r, dashboard: dashboard, executor: exe},
		Audits:      &Audits{life: life, dashboard: dashboard, latest: map[string]AuditState{}},
		Goals:       table.goals,
		Proposals:   &Proposals{life: life, home: h},
		Upkeep:      upkeep,
		Runner:      r,
		Metrics:     metrics,
		Log:         life.log,
		Secrets:     secrets,
		life:        life,
		executor:    exe,
		housekeeper: keeper,
		starter:     localStarter{upkeep: upkeep, executor: exe, scheduler: table.scheduler},
		timetable:   table,
	}
	s.addGauges()
	if warning, _ := l.LossWarning().Get(ctx); warning != "" { // If the ledger fails, the next run reports that.
		s.Log.Warn(warning)
	}
	for _, repo := range repos.All() {
		alerter.declarationsRead(repo)
	}
	return s, nil
}

// readRepos reads the repositories in some directories, which must all be different repositories.
func readRepos(ctx context.Context, session *home.Session, dirs []string) (*served.Set, error) {
	repos := &served.Set{}
	for _, dir := range dirs {
		dir = session.Abs(dir)
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("give the directory of a repository: %w", err)
		}
		repo := served.Read(ctx, session.Home, dir, served.Repo{})
		if repo.Key == "" {
			return nil, errors.New(repo.Error)
		}
		for _, other := range repos.All() {
			if other.Key == repo.Key {
				return nil, fmt.Errorf("%s and %s are the same repository: serve one of them", other.Root, repo.Root)
			}
		}
		repos.Put(repo)
	}
	return repos, nil
}

// Run serves until the service is stopped.
func (s *Service) Run() {
	s.timetable.run(func() {
		s.starter.startDue()
		s.housekeeper.startInBackground()
	})
}

// Once does what is due at this moment, waits for it, and returns the runs. The result is never nil.
func (s *Service) Once() []run.Run {
	s.executor.collectResults()
	s.Upkeep.once = true
	s.timetable.runOnce(s.starter.startDue)
	s.life.background.Wait()
	s.housekeeper.run()
	return s.executor.results()
}

// HasBlockedLoop reports whether anything keeps any loop from running, or whether that cannot be determined.
func (s *Service) HasBlockedLoop(ctx context.Context) bool {
	blockers, err := inbox.ReadBlockers(ctx, s.Dashboard.Home, s.Runner.Ledger)
	return err != nil || slices.ContainsFunc(s.Repos.All(), func(repo served.Repo) bool {
		isBlocked := func(loop served.Loop) bool { return blockers.Cause(repo, loop) != "" }
		return repo.Error != "" || slices.ContainsFunc(repo.Loops, isBlocked)
	})
}

// Close interrupts the runs, which stay resumable, and waits for them to end.
func (s *Service) Close() {
	s.life.stop(errStopping)
	s.timetable.scheduler.Wait()
	s.life.background.Wait()
}

// CheckHealth returns nil if the ledger answers and the service is not stopping.
func (s *Service) CheckHealth(ctx context.Context) error {
	if _, err := s.Runner.Ledger.PauseStore().Reasons(ctx); err != nil {
		return err
	}
	return s.life.ctx.Err()
}

func (s *Service) addGauges() {
	gauge := func(name, help string, count func(query.Overview) int) {
		s.Metrics.Gauge(name, help, func() float64 {
			overview, err := s.Dashboard.Overview(s.life.ctx)
			if err != nil {
				return math.NaN()
			}
			return float64(count(overview))
		})
	}
	gauge("pawl_running", "Runs under way, in any process.", func(o query.Overview) int { return len(o.Running) })
	gauge("pawl_needs", "Things that need your attention.", func(o query.Overview) int { return len(o.Needs) })
}
