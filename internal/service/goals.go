package service

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/app"
	"pawl/internal/history"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/schedule"
	"pawl/internal/text"
)

const (
	// maxQueuedGoals is how many goals may wait for a place.
	maxQueuedGoals = 100
	// repeatWindow is for how long an identical request counts as a repeat even if its run has ended.
	repeatWindow = time.Minute
)

// ErrQueueFull says that a service accepts no more goals for now.
var ErrQueueFull = fmt.Errorf("%d goals are queued already: wait for some to end, or stop some", maxQueuedGoals)

// Goals accepts the goals that users hand to a service, and starts each when there is a free place.
// The queue is the ledger, so it outlasts the service.
type Goals struct {
	life      *lifetime
	runner    *runner.Runner
	executor  *executor
	scheduler *schedule.Scheduler
}

// Accept queues a goal, unless it repeats an earlier request. key, if set, identifies the request. Without a key, an
// identical request is a repeat while its run is under way, and for [repeatWindow] in any case.
func (g *Goals) Accept(ctx context.Context, goal job.Goal, key string) (job.Accepted, error) {
	ctx = context.WithoutCancel(ctx) // The client may be gone already, which is the point of handing a goal over.
	if goal.Repo == "" {
		return job.Accepted{}, errors.New("a goal needs the name of a served `repo`")
	}
	repo, err := g.executor.repos.Find(goal.Repo)
	if err != nil {
		return job.Accepted{}, err
	}
	if repo.Error != "" {
		return job.Accepted{}, errors.New(repo.Error)
	}
	goal.Repo = repo.Key
	req, err := goal.Request()
	if err != nil {
		return job.Accepted{}, err
	}
	if key != "" {
		digest := sha256.Sum256([]byte(key))
		req.ID = run.ID(strings.ToLower(base32.StdEncoding.EncodeToString(digest[:])[:len(run.NewID())]))
	}

	release, err := lock.Wait(g.life.ctx, g.runner.Locks, "goals-"+text.Digest(repo.Key))
	if err != nil {
		return job.Accepted{}, home.MachineError{Err: err}
	}
	defer release()
	if earlier, err := g.findRepeated(ctx, repo.Key, req); earlier != "" || err != nil {
		return job.Accepted{Run: earlier, Repeated: true}, err
	}
	if waiting, err := g.Queued(ctx); err != nil {
		return job.Accepted{}, home.MachineError{Err: err}
	} else if len(waiting) >= maxQueuedGoals {
		return job.Accepted{}, ErrQueueFull
	}

	session := repo.Session(g.executor.home)
	defer session.Release()
	queued, err := (&app.App{Session: session, Queue: g.executor.queue}).Enqueue(ctx, repo.Key, req)
	if err != nil {
		return job.Accepted{}, err
	}
	g.life.log.Info("goal queued", "repo", repo.Name, "run", queued.ID)
	g.scheduler.Wake()
	return job.Accepted{Run: queued.ID}, nil
}

// findRepeated returns the run of the earlier request that a request repeats, or "".
func (g *Goals) findRepeated(ctx context.Context, repo string, req job.Request) (run.ID, error) {
	l := g.runner.Ledger
	isSame := func(id run.ID) (bool, error) {
		spec, err := l.Spec(ctx, id)
		return spec.HandedOver != nil && *spec.HandedOver == *req.HandedOver, err
	}
	if req.ID != "" {
		earlier, err := l.Find(ctx, req.ID)
		if errors.Is(err, ledger.ErrNoRun) {
			return "", nil
		} else if err != nil {
			return "", err
		}
		same, err := isSame(req.ID)
		if err == nil && !same && !earlier.Pruned {
			err = fmt.Errorf("the key has been used for another goal, run %s, so %w", req.ID, run.ErrMovedOn)
		}
		return req.ID, err
	}
	filter := ledger.Filter{RepoLoop: ledger.RepoLoop{Repo: repo}, NoLoop: true, NoTrials: true, Limit: 2 * maxQueuedGoals}
	goals, err := l.List(ctx, filter)
	if err != nil {
		return "", err
	}
	for _, r := range goals {
		if r.Outcome != run.Running && !r.AutoResumes() && time.Since(r.Started) > repeatWindow || r.Parent != "" {
			continue
		}
		if same, err := isSame(r.ID); same || err != nil {
			return r.ID, err
		}
	}
	return "", nil
}

// Queued returns the queued goals of all repositories, oldest first.
func (g *Goals) Queued(ctx context.Context) ([]run.Run, error) {
	return g.runner.Ledger.List(ctx,
		ledger.Filter{Outcome: run.Running, Reason: run.Queued.Reason, OldestFirst: true, Limit: maxQueuedGoals})
}

// startQueued starts the queued goals of the served repositories, as far as there are places. It reports whether any
// has to wait.
func (g *Goals) startQueued() (postponed bool) {
	ctx := g.life.ctx
	goals, err := g.Queued(ctx)
	g.life.warn("the queued goals could not be read", err)
	for _, r := range goals {
		pause, err := g.runner.Ledger.PauseStore().Active(ctx, ledger.RepoLoop{Repo: r.Repo})
		if _, isServed := g.executor.repos.Lookup(r.Repo); !isServed || pause != nil || err != nil {
			continue
		}
		owner := ledger.RepoLoop{Repo: r.Repo, Loop: "goal " + string(r.ID)}
		if !g.scheduler.Go(owner, schedule.Run, func() { g.start(r) }) {
			postponed = true
		}
	}
	return postponed
}

// start carries out a queued goal. If the goal cannot start, it ends as an error, which the user can resume.
func (g *Goals) start(r run.Run) {
	ctx := g.life.ctx
	err := g.executor.execute(r.Repo, nil, func(a *app.App, watch runlog.Watcher) (run.Run, error) {
		return a.Continue(ctx, job.Continuation{Run: r.ID, Command: intervention.Resume, Wait: r.Wait()}, watch)
	})
	if err == nil || g.life.ended() {
		return
	}
	// After a refusal, another process has the run, or a pause has just begun.
	if _, refused := errors.AsType[runner.RefusedError](err); !refused {
		_, err = history.EndQueuedRun(ctx, g.runner.Ledger, r.ID, run.ErrorSetup, err)
		g.life.warn("a goal that cannot start could not be ended", err)
	}
	if err != nil {
		time.Sleep(time.Second) // The goal is still queued, and the end of this work makes it be tried again.
	}
}
