package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/schedule"
)

const (
	// A run is resumed unasked only if it began within resumeWithin, and has been resumed fewer than maxResumes times.
	resumeWithin, maxResumes = 32 * 24 * time.Hour, 10
	retryAfter               = 5 * time.Minute
)

// doChores starts what is due apart from slots: resumes, looks at pull requests, and housekeeping. It reports whether any of that had no room.
func (s *Service) doChores() (left bool) {
	s.warn("dead runs could not be ended", s.app.runner.Reap(s.life))
	pauses, err := s.ledger.Pauses(s.life)
	s.warn("pauses could not be read, so no run is resumed and no pull request is tended", err)
	// start has a chore tried once in a while, unless its owner is paused.
	start := func(name string, owner ledger.Owner, kind schedule.Work, pause time.Duration, act func(*App, Watcher) (run.Run, error)) {
		if err != nil || pauses[owner]+pauses[ledger.Owner{}] != "" || time.Now().Before(s.nextTry[name]) {
			return
		}
		if owner.Loop == "" {
			owner.Loop = "goal " + name
		}
		if s.scheduler.Go(owner, kind, func() { s.warn(name+" did not start", s.do(owner.Repo, nil, act)) }) {
			s.nextTry[name] = time.Now().Add(pause)
		} else {
			left = true
		}
	}
	maps.DeleteFunc(s.nextTry, func(_ string, until time.Time) bool { return time.Now().After(until) })
	for _, r := range s.resumable() {
		start(fmt.Sprintf("resume %d of %s", r.Resumes+1, r.ID), ledger.Owner{Repo: r.Repo, Loop: r.Loop}, schedule.Run, retryAfter, func(a *App, watch Watcher) (run.Run, error) {
			return a.Continue(s.life, Continuation{Run: r.ID, Move: Resume}, watch)
		})
	}
	for _, p := range s.awaitingCI() {
		start("tending "+p.Repo+" "+p.Loop, ledger.Owner{Repo: p.Repo, Loop: p.Loop}, schedule.Errand, tendPause(p), func(a *App, watch Watcher) (run.Run, error) {
			return a.Run(s.life, Request{Kind: run.KindLoop, Text: p.Loop, Tends: true}, watch)
		})
	}
	if !s.keepsEnded && s.housekeeping.TryLock() {
		s.background.Go(func() {
			defer s.housekeeping.Unlock()
			s.housekeep()
		})
	}
	return left
}

// tendPause is how long to wait before the next look at a pull request. It grows with the time that CI has taken.
func tendPause(p run.Proposal) time.Duration {
	return min(max(2*time.Minute, time.Since(cmp.Or(p.Decided, p.Pushed))/4), 6*time.Hour)
}

func (s *Service) housekeep() {
	notifier, err := s.app.notifier()
	if err == nil {
		err = notifier.Flush(s.life)
	}
	s.warn("a notice was not sent", err)
	s.learnBranches()
	s.warn("old runs could not be cleared away", s.app.in(s.app.dir, "").Tidy(s.life))
}

// learnBranches notices the local branches that have been merged or deleted, which a repository without loops has no run to do.
func (s *Service) learnBranches() {
	for _, d := range s.Repos() {
		proposals, err := s.ledger.Proposals(s.life, d.Repo)
		if d.Error == "" && slices.ContainsFunc(proposals, func(p run.Proposal) bool { return p.Clone != "" && p.Status == run.ProposalOpen }) {
			err = s.app.in(d.Root, d.dir).LearnFates(s.life, false)
		}
		s.warn("what became of branches could not be learned", err)
	}
}

// resumable returns the runs that were broken off by no person's wish, and those whose quota or cap is back.
func (s *Service) resumable() (runs []run.Run) {
	for _, outcome := range []run.Outcome{run.Interrupted, run.Waiting, run.Halted, run.Errored} {
		ended, err := s.ledger.Page(s.life, ledger.Page{Outcome: outcome, Since: time.Now().Add(-resumeWithin), Standing: true, Limit: 100})
		s.warn("runs could not be read", err)
		for _, r := range ended {
			d, served := s.repo(r.Repo)
			loop, declared := d.loop(r.Loop)
			if served && r.Resumes < maxResumes && r.AutoResumes() && r.ResumeDue(time.Now()) && (r.Kind == run.KindGoal || declared && loop.err == nil) {
				runs = append(runs, r)
			}
		}
	}
	return runs
}

// awaitingCI returns the pull requests that a loop is to merge, or whose merge it still watches.
func (s *Service) awaitingCI() (waiting []run.Proposal) {
	for _, d := range s.Repos() {
		proposals, err := s.ledger.Proposals(s.life, d.Repo)
		s.warn("pull requests could not be read", err)
		for _, p := range proposals {
			if loop, declared := d.loop(p.Loop); declared && loop.err == nil && pulls.AwaitsCI(p) {
				waiting = append(waiting, p)
			}
		}
	}
	return waiting
}
