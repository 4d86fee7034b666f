package service

import (
	"cmp"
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
)

const (
	// maxResumeAge is the age beyond which a run is not resumed automatically.
	maxResumeAge = 32 * 24 * time.Hour
	// maxOwed limits the runs of one outcome that are examined.
	maxOwed = 10_000
	// resumeRetryDelay is the time before a resume that did not start is tried again.
	resumeRetryDelay = 5 * time.Minute
	// minAnswerDelay is the least time between two looks for the answer to one question. With many open questions it
	// grows by answerDelayEach for each, so that together they stay far below a forge's rate limit.
	minAnswerDelay  = time.Minute
	answerDelayEach = 15 * time.Second
	// tendInterval is how often the open pull requests of a loop, or of a repository's goals, are looked at.
	tendInterval = 5 * time.Minute
)

// Upkeep has the rules for what is due apart from slots, for `pawl serve` and for a fleet alike. Each [Duty] follows
// from the ledger, so none is lost with a process or a queue.
type Upkeep struct {
	life   *lifetime
	runner *runner.Runner
	needs  *triedNeeds
	// once is true for a service that looks only once, and so cannot leave anything for later.
	once bool
	// throwaway is true if the ledger may be lost. A loop may then spend only in its slots, each within its share.
	throwaway bool
	// notBefore has, for each duty that was started recently, the time from which it may be started again.
	notBefore map[string]time.Time
}

func newUpkeep(life *lifetime, r *runner.Runner, throwaway bool) *Upkeep {
	return &Upkeep{
		life:      life,
		runner:    r,
		needs:     &triedNeeds{life: life, ledger: r.Ledger, since: time.Now()},
		throwaway: throwaway,
		notBefore: map[string]time.Time{},
	}
}

// Starter starts duties.
type Starter interface {
	// Accepts reports whether a duty is this starter's business.
	Accepts(Duty) bool
	// Start starts a duty in the background, or reports false if it cannot yet.
	Start(Duty) bool
}

// StartDue ends the runs whose process has died, and starts the duties of some repositories that are due and not
// paused. It reports whether any had to be postponed. It must be called from one goroutine.
func (u *Upkeep) StartDue(repos []string, starter Starter) (postponed bool) {
	u.life.warn("dead runs could not be ended", u.runner.Reap(u.life.ctx))
	pauses, err := u.runner.Ledger.PauseStore().Reasons(u.life.ctx)
	if err != nil {
		u.life.warn("pauses could not be read, so no run is resumed and no pull request is checked", err)
		return false
	}
	maps.DeleteFunc(u.notBefore, func(_ string, at time.Time) bool { return time.Now().After(at) })
	for _, duty := range slices.Concat(u.dueResumes(), u.dueAnswerChecks(repos), u.duePullChecks(repos)) {
		name := duty.String()
		isPaused := pauses[duty.Owner] != "" || pauses[ledger.RepoLoop{}] != ""
		switch {
		case isPaused || time.Now().Before(u.notBefore[name]) || !starter.Accepts(duty):
		case starter.Start(duty):
			u.notBefore[name] = time.Now().Add(duty.retryDelay)
		default:
			postponed = true
		}
	}
	return postponed
}

// Work returns the function that carries out a duty.
func (u *Upkeep) Work(d Duty) RunsFunc {
	ctx := u.life.ctx
	if d.Kind == DutyTend {
		req := app.TendRequest{Loop: &d.Owner.Loop, Polling: !u.once}
		req.ShouldStart = func(digest string) bool { return u.needs.add(d.Owner, digest) }
		return func(a *app.App, watch runlog.Watcher) ([]run.Run, error) {
			tended, err := a.Tend(ctx, req, watch)
			return tended.Runs, err
		}
	}
	return RunFunc(func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		switch d.Kind {
		case DutyAnswer:
			return a.ContinueIfAnswered(ctx, d.Run, watch)
		case DutyMerge:
			req := job.Request{Kind: run.KindLoop, Text: d.Owner.Loop, MaintenanceOnly: true, OnlyMerges: true}
			return a.Run(ctx, req, watch)
		default:
			return a.Continue(ctx, job.Continuation{Run: d.Run, Command: intervention.Resume}, watch)
		}
	}).AsList
}

// OwesResume reports whether [Upkeep.StartDue] would resume a run now, as far as the ledger says.
func (u *Upkeep) OwesResume(r run.Run) (bool, error) {
	owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
	if pause, err := u.runner.Ledger.PauseStore().Active(u.life.ctx, owner); pause != nil || err != nil {
		return false, err
	}
	runs, err := u.resumable(owner, r.Outcome)
	return slices.ContainsFunc(runs, func(owed run.Run) bool { return owed.ID == r.ID }), err
}

func (u *Upkeep) dueResumes() (due []Duty) {
	for _, outcome := range []run.Outcome{run.Interrupted, run.Waiting, run.Halted, run.Errored} {
		runs, err := u.resumable(ledger.RepoLoop{}, outcome)
		u.life.warn("runs could not be read", err)
		for _, r := range runs {
			due = append(due, Duty{
				Kind:       DutyResume,
				Owner:      ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop},
				Run:        r.ID,
				resumes:    r.Resumes,
				retryDelay: resumeRetryDelay,
			})
		}
	}
	return due
}

// resumable returns the runs with an outcome that are due to be resumed. An empty field of owner matches all runs.
func (u *Upkeep) resumable(owner ledger.RepoLoop, outcome run.Outcome) ([]run.Run, error) {
	now := time.Now()
	runs, err := u.runner.Ledger.List(u.life.ctx, ledger.Filter{
		RepoLoop:      owner,
		Outcome:       outcome,
		Since:         now.Add(-maxResumeAge),
		MayResume:     true,
		NoTrials:      true,
		NotSuperseded: true,
		Limit:         maxOwed,
	})
	return slices.DeleteFunc(runs, func(r run.Run) bool { return !isResumeDue(r, now) }), err
}

// isResumeDue reports whether a goal or a loop's run was interrupted other than by the user, or has waited long enough
// for its quota, its cap or the end of an outage, and has not been resumed too often.
func isResumeDue(r run.Run, now time.Time) bool {
	isUnattended := r.Kind == run.KindGoal || r.Kind == run.KindLoop
	return isUnattended && r.AutoResumes() && r.ResumeDue(now) && r.Resumes < runlog.MaxResumes
}

// dueAnswerChecks returns a check for each question that a run has asked on the forge.
func (u *Upkeep) dueAnswerChecks(repos []string) (due []Duty) {
	filter := ledger.Filter{
		Outcome:  run.Waiting,
		Reason:   run.WaitQuestion.Reason,
		Since:    time.Now().Add(-maxResumeAge),
		NoTrials: true,
		Limit:    maxOwed,
	}
	runs, err := u.runner.Ledger.List(u.life.ctx, filter)
	u.life.warn("runs could not be read", err)
	for _, r := range runs {
		if r.Pruned || !slices.Contains(repos, r.Repo) {
			continue
		}
		spec, err := u.runner.Ledger.Spec(u.life.ctx, r.ID)
		u.life.warn("runs could not be read", err)
		// Other runs ask on the forge only in a follow-up, which is a child run.
		if spec.Pattern == run.PatternIssues || r.Parent != "" {
			due = append(due, Duty{Kind: DutyAnswer, Owner: ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}, Run: r.ID})
		}
	}
	for i := range due {
		due[i].retryDelay = max(minAnswerDelay, time.Duration(len(due))*answerDelayEach)
	}
	return due
}

// duePullChecks returns the duties that pull requests call for, those that may merge first. A loop with several pull
// requests has the same duty several times.
func (u *Upkeep) duePullChecks(repos []string) []Duty {
	var merges, tends []Duty
	for _, key := range repos {
		proposals, err := u.runner.Ledger.ProposalStore().List(u.life.ctx, key)
		u.life.warn("pull requests could not be read", err)
		for _, p := range proposals {
			owner := ledger.RepoLoop{Repo: key, Loop: p.Loop}
			if pulls.AwaitsCI(p) {
				merges = append(merges, Duty{Kind: DutyMerge, Owner: owner, retryDelay: pullCheckDelay(p, time.Now())})
			}
			if p.Status == run.ProposalOpen && p.Number != 0 && (p.Loop == "" || !u.throwaway) {
				tends = append(tends, Duty{Kind: DutyTend, Owner: owner, retryDelay: tendInterval})
			}
		}
	}
	return append(merges, tends...)
}

// pullCheckDelay returns how long to wait before checking a pull request again.
// The delay grows with the time that CI has already taken.
func pullCheckDelay(p run.Proposal, now time.Time) time.Duration {
	waited := now.Sub(cmp.Or(p.Decided, p.Pushed))
	return min(max(2*time.Minute, waited/4), 6*time.Hour)
}
