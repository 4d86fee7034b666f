package service

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"pawl/internal/app"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/schedule"
	"pawl/internal/served"
)

const (
	// maxResumeAge is the age beyond which a run is not resumed automatically.
	maxResumeAge = 32 * 24 * time.Hour
	// maxResumes is how often one run is resumed automatically.
	maxResumes = 10
	// resumeRetryDelay is the time before a resume that did not start is tried again.
	resumeRetryDelay = 5 * time.Minute
)

// maintainer starts the runs that are due apart from slots: automatic resumes, and checks of pull requests that are
// waiting for CI. Its methods are for one goroutine.
type maintainer struct {
	life      *lifetime
	runner    *runner.Runner
	repos     *served.Set
	executor  *executor
	scheduler *schedule.Scheduler
	// notBefore has, for each task that was started recently, the time from which it may be started again.
	notBefore map[string]time.Time
}

func newMaintainer(e *executor, r *runner.Runner, scheduler *schedule.Scheduler) *maintainer {
	return &maintainer{
		life:      e.life,
		runner:    r,
		repos:     e.repos,
		executor:  e,
		scheduler: scheduler,
		notBefore: map[string]time.Time{},
	}
}

// maintenanceTask is one run for the maintainer to start.
type maintenanceTask struct {
	// name identifies the task, and appears in the log.
	name  string
	owner ledger.Owner
	kind  schedule.WorkKind
	// retryDelay is the least time between two starts of the task.
	retryDelay time.Duration
	start      runFunc
}

// startDue ends the runs whose process has died, and starts the tasks that are due and not paused.
// It reports whether any task had to be postponed because the scheduler had no free place.
func (m *maintainer) startDue() (postponed bool) {
	m.life.warn("dead runs could not be ended", m.runner.Reap(m.life.ctx))
	pauses, err := m.runner.Ledger.PauseStore().Reasons(m.life.ctx)
	if err != nil {
		m.life.warn("pauses could not be read, so no run is resumed and no pull request is checked", err)
		return false
	}
	maps.DeleteFunc(m.notBefore, func(_ string, at time.Time) bool { return time.Now().After(at) })
	for _, task := range slices.Concat(m.resumeTasks(), m.pullRequestTasks()) {
		isPaused := pauses[task.owner] != "" || pauses[ledger.Owner{}] != ""
		if isPaused || time.Now().Before(m.notBefore[task.name]) {
			continue
		}
		// The scheduler runs one thing at a time for each owner, but goals need not wait for each other.
		owner := task.owner
		if owner.Loop == "" {
			owner.Loop = "goal " + task.name
		}
		work := func() { m.life.warn(task.name+" did not start", m.executor.execute(owner.Repo, nil, task.start)) }
		if m.scheduler.Go(owner, task.kind, work) {
			m.notBefore[task.name] = time.Now().Add(task.retryDelay)
		} else {
			postponed = true
		}
	}
	return postponed
}

// resumeTasks returns a task for each run that should be resumed automatically.
func (m *maintainer) resumeTasks() []maintenanceTask {
	var tasks []maintenanceTask
	for _, outcome := range []run.Outcome{run.Interrupted, run.Waiting, run.Halted, run.Errored} {
		filter := ledger.Filter{Outcome: outcome, Since: time.Now().Add(-maxResumeAge), NotSuperseded: true, Limit: 100}
		runs, err := m.runner.Ledger.List(m.life.ctx, filter)
		m.life.warn("runs could not be read", err)
		for _, r := range runs {
			if repo, isServed := m.repos.Lookup(r.Repo); !isServed || !shouldResume(r, repo, time.Now()) {
				continue
			}
			tasks = append(tasks, maintenanceTask{
				name:       fmt.Sprintf("resume %d of %s", r.Resumes+1, r.ID),
				owner:      ledger.Owner{Repo: r.Repo, Loop: r.Loop},
				kind:       schedule.Run,
				retryDelay: resumeRetryDelay,
				start: func(a *app.App, watch runlog.Watcher) (run.Run, error) {
					return a.Continue(m.life.ctx, job.Continuation{Run: r.ID, Command: intervention.Resume}, watch)
				},
			})
		}
	}
	return tasks
}

// shouldResume reports whether a service resumes a run of a served repository.
// The run must be a goal, or belong to a loop that is still declared and valid.
func shouldResume(r run.Run, repo served.Repo, now time.Time) bool {
	return isResumeDue(r, now) && (r.Kind == run.KindGoal || repo.HasValidLoop(r.Loop))
}

// isResumeDue reports whether a run was interrupted other than by the user, or has waited long enough for its quota or
// its cap, and has not been resumed too often.
func isResumeDue(r run.Run, now time.Time) bool {
	return r.AutoResumes() && r.ResumeDue(now) && r.Resumes < maxResumes
}

// pullRequestTasks returns a task for each pull request that a loop is waiting to merge, or whose merge it is watching.
func (m *maintainer) pullRequestTasks() []maintenanceTask {
	var tasks []maintenanceTask
	for _, repo := range m.repos.All() {
		proposals, err := m.runner.Ledger.ProposalStore().List(m.life.ctx, repo.Key)
		m.life.warn("pull requests could not be read", err)
		for _, p := range proposals {
			if !repo.HasValidLoop(p.Loop) || !pulls.AwaitsCI(p) {
				continue
			}
			tasks = append(tasks, maintenanceTask{
				name:       "checking the pull requests of " + p.Repo + " " + p.Loop,
				owner:      ledger.Owner{Repo: p.Repo, Loop: p.Loop},
				kind:       schedule.Maintenance,
				retryDelay: pullCheckDelay(p, time.Now()),
				start: func(a *app.App, watch runlog.Watcher) (run.Run, error) {
					return a.Run(m.life.ctx, job.Request{Kind: run.KindLoop, Text: p.Loop, MaintenanceOnly: true}, watch)
				},
			})
		}
	}
	return tasks
}

// pullCheckDelay returns how long to wait before checking a pull request again.
// The delay grows with the time that CI has already taken.
func pullCheckDelay(p run.Proposal, now time.Time) time.Duration {
	waited := now.Sub(cmp.Or(p.Decided, p.Pushed))
	return min(max(2*time.Minute, waited/4), 6*time.Hour)
}
