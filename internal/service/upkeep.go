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
	// minAnswerDelay is the least time between two looks for the answer to one question. With many open questions it
	// grows by answerDelayEach for each, so that together they stay far below a forge's rate limit.
	minAnswerDelay  = time.Minute
	answerDelayEach = 15 * time.Second
)

// upkeep starts the runs that are due apart from slots: automatic resumes, runs whose question has been answered on
// the forge, follow-ups, and checks of pull requests that are waiting for CI.
// Its methods are for one goroutine.
type upkeep struct {
	life      *lifetime
	runner    *runner.Runner
	repos     *served.Set
	executor  *executor
	scheduler *schedule.Scheduler
	tending   *tending
	// notBefore has, for each run that was started recently, the time from which it may be started again.
	notBefore map[string]time.Time
}

func newUpkeep(e *executor, r *runner.Runner, scheduler *schedule.Scheduler, throwaway bool) *upkeep {
	return &upkeep{
		life:      e.life,
		runner:    r,
		repos:     e.repos,
		executor:  e,
		scheduler: scheduler,
		tending:   &tending{life: e.life, ledger: r.Ledger, repos: e.repos, throwaway: throwaway},
		notBefore: map[string]time.Time{},
	}
}

// dueRun is one run for upkeep to start.
type dueRun struct {
	// name identifies the run, and appears in the log.
	name  string
	owner ledger.RepoLoop
	kind  schedule.WorkKind
	// retryDelay is the least time between two starts of the run.
	retryDelay time.Duration
	start      runsFunc
}

// startDue ends the runs whose process has died, and starts the runs that are due and not paused.
// It reports whether any run had to be postponed because the scheduler had no free place.
func (u *upkeep) startDue() (postponed bool) {
	u.life.warn("dead runs could not be ended", u.runner.Reap(u.life.ctx))
	pauses, err := u.runner.Ledger.PauseStore().Reasons(u.life.ctx)
	if err != nil {
		u.life.warn("pauses could not be read, so no run is resumed and no pull request is checked", err)
		return false
	}
	maps.DeleteFunc(u.notBefore, func(_ string, at time.Time) bool { return time.Now().After(at) })
	for _, due := range slices.Concat(u.dueResumes(), u.dueAnswerChecks(), u.duePullRequestChecks(), u.tending.due()) {
		isPaused := pauses[due.owner] != "" || pauses[ledger.RepoLoop{}] != ""
		if isPaused || time.Now().Before(u.notBefore[due.name]) {
			continue
		}
		// The scheduler runs one thing at a time for each owner, but goals need not wait for each other.
		owner := due.owner
		if owner.Loop == "" {
			owner.Loop = "goal " + due.name
		}
		work := func() { u.life.warn(due.name+" did not start", u.executor.executeAll(owner.Repo, nil, due.start)) }
		if u.scheduler.Go(owner, due.kind, work) {
			u.notBefore[due.name] = time.Now().Add(due.retryDelay)
		} else {
			postponed = true
		}
	}
	return postponed
}

// dueResumes returns the runs that should be resumed automatically.
func (u *upkeep) dueResumes() []dueRun {
	var due []dueRun
	for _, outcome := range []run.Outcome{run.Interrupted, run.Waiting, run.Halted, run.Errored} {
		filter := ledger.Filter{Outcome: outcome, Since: time.Now().Add(-maxResumeAge), NotSuperseded: true, Limit: 100}
		runs, err := u.runner.Ledger.List(u.life.ctx, filter)
		u.life.warn("runs could not be read", err)
		for _, r := range runs {
			if repo, isServed := u.repos.Lookup(r.Repo); !isServed || !shouldResume(r, repo, time.Now()) {
				continue
			}
			due = append(due, dueRun{
				name:       fmt.Sprintf("resume %d of %s", r.Resumes+1, r.ID),
				owner:      ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop},
				kind:       schedule.Run,
				retryDelay: resumeRetryDelay,
				start: runFunc(func(a *app.App, watch runlog.Watcher) (run.Run, error) {
					return a.Continue(u.life.ctx, job.Continuation{Run: r.ID, Command: intervention.Resume}, watch)
				}).asList,
			})
		}
	}
	return due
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

// dueAnswerChecks returns a check for each question that a run has asked on the forge.
func (u *upkeep) dueAnswerChecks() []dueRun {
	filter := ledger.Filter{
		Outcome: run.Waiting,
		Reason:  run.WaitQuestion.Reason,
		Since:   time.Now().Add(-maxResumeAge),
		Limit:   100,
	}
	runs, err := u.runner.Ledger.List(u.life.ctx, filter)
	u.life.warn("runs could not be read", err)
	runs = slices.DeleteFunc(runs, func(r run.Run) bool {
		repo, isServed := u.repos.Lookup(r.Repo)
		loop, _ := repo.Loop(r.Loop)
		// Other runs ask on the forge only in a follow-up, which is a child run.
		mayAskOnForge := loop.Pattern == run.PatternIssues || r.Parent != ""
		return r.Pruned || !isServed || loop.Err != nil || !mayAskOnForge
	})
	var due []dueRun
	for _, r := range runs {
		due = append(due, dueRun{
			name:       "looking for an answer to " + string(r.ID),
			owner:      ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop},
			kind:       schedule.Maintenance,
			retryDelay: max(minAnswerDelay, time.Duration(len(runs))*answerDelayEach),
			start: runFunc(func(a *app.App, watch runlog.Watcher) (run.Run, error) {
				return a.ContinueIfAnswered(u.life.ctx, r.ID, watch)
			}).asList,
		})
	}
	return due
}

// duePullRequestChecks returns a run for each pull request that a loop is waiting to merge, or whose merge it is
// watching.
func (u *upkeep) duePullRequestChecks() []dueRun {
	var due []dueRun
	for _, repo := range u.repos.All() {
		proposals, err := u.runner.Ledger.ProposalStore().List(u.life.ctx, repo.Key)
		u.life.warn("pull requests could not be read", err)
		for _, p := range proposals {
			if !repo.HasValidLoop(p.Loop) || !pulls.AwaitsCI(p) {
				continue
			}
			due = append(due, dueRun{
				name:       "checking the pull requests of " + p.Repo + " " + p.Loop,
				owner:      ledger.RepoLoop{Repo: p.Repo, Loop: p.Loop},
				kind:       schedule.Maintenance,
				retryDelay: pullCheckDelay(p, time.Now()),
				start: runFunc(func(a *app.App, watch runlog.Watcher) (run.Run, error) {
					req := job.Request{Kind: run.KindLoop, Text: p.Loop, MaintenanceOnly: true, OnlyMerges: true}
					return a.Run(u.life.ctx, req, watch)
				}).asList,
			})
		}
	}
	return due
}

// pullCheckDelay returns how long to wait before checking a pull request again.
// The delay grows with the time that CI has already taken.
func pullCheckDelay(p run.Proposal, now time.Time) time.Duration {
	waited := now.Sub(cmp.Or(p.Decided, p.Pushed))
	return min(max(2*time.Minute, waited/4), 6*time.Hour)
}
