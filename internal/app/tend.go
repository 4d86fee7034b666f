package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/deliver"
	"pawl/internal/history"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/tend"
)

// TendRequest says which of a repository's open pull requests to look after.
type TendRequest struct {
	// Run, if set, selects the pull request of that run.
	Run run.ID
	// Loop, if not nil, selects those of one loop. The empty name stands for the goals.
	Loop *string
	// Polling is true for a service that asks every few minutes. It merges at L3 on a schedule of its own.
	Polling bool
	// ShouldStart, if set, is asked before a run is started for some needs. digest identifies them.
	ShouldStart func(digest string) bool
}

// Tended is the result of looking after pull requests.
type Tended struct {
	// Runs are the runs that were started or continued. It is never nil.
	Runs []run.Run `json:"runs"`
	// Idle are the pull requests that got no follow-up. It is never nil.
	Idle []IdlePull `json:"idle"`
	// Retargeted are the stacked pull requests whose target has been merged.
	Retargeted []RetargetedPull `json:"retargeted,omitempty"`
}

// RetargetedPull is a pull request that has got a new target.
type RetargetedPull struct {
	URL    string `json:"url"`
	Target string `json:"target"`
}

// IdlePull is a pull request that got no follow-up.
type IdlePull struct {
	URL string `json:"url"`
	// Why is empty if the pull request needs nothing.
	Why string `json:"why,omitempty"`
}

// Tend looks after open pull requests. It starts a run only for those that need one, so that a pull request which
// needs nothing leaves no record. A failure for one loop or goal does not keep the others from being looked after.
func (a *App) Tend(ctx context.Context, req TendRequest, watch runlog.Watcher) (Tended, error) {
	t := tender{app: a, req: req, watch: watch, result: Tended{Runs: []run.Run{}, Idle: []IdlePull{}}}
	err := t.tendAll(ctx)
	if run.EndOf(err).Ending == run.ErrorForge {
		err = home.MachineError{Err: err}
	}
	return t.result, a.Session.RedactError(err)
}

// tender is one call of [App.Tend].
type tender struct {
	app     *App
	req     TendRequest
	watch   runlog.Watcher
	project *project.Project
	ledger  *ledger.Ledger
	// workID is set if only one pull request is selected.
	workID string
	result Tended
}

func (t *tender) tendAll(ctx context.Context) (err error) {
	if t.ledger, err = t.app.Session.Home.Ledger(ctx); err != nil {
		return err
	}
	loops, err := t.selectLoops(ctx)
	if err != nil || len(loops) == 0 {
		return err
	}
	publisher, err := t.app.publisher(ctx, t.project, loops[0])
	if err != nil {
		return err
	}
	// This also records what has been merged or closed, so that it is not looked for again.
	tips := t.project.Repo.MainlineTips(ctx, t.project.Config.Base)
	if _, err := publisher.Tracker.Refresh(ctx, tips...); err != nil {
		return err
	}
	moved, err := publisher.Tracker.Retarget(ctx)
	for _, pull := range moved {
		t.result.Retargeted = append(t.result.Retargeted, RetargetedPull{pull.URL, pull.Target})
	}
	for _, loop := range loops {
		if failed := t.tendLoop(ctx, publisher.ForLoop(loop)); failed != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", cmp.Or(loop, "goals"), failed))
		}
	}
	return err
}

// selectLoops loads the project, and returns the loops that have a selected pull request.
func (t *tender) selectLoops(ctx context.Context) (loops []string, err error) {
	var only run.Run
	if t.req.Run == "" {
		t.project, err = project.Load(ctx, t.app.Session)
	} else if only, err = t.ledger.Find(ctx, t.req.Run); err == nil {
		t.project, err = project.LoadForRun(ctx, t.app.Session, t.specOf(ctx, only))
	}
	if err != nil {
		return nil, err
	}
	proposals, err := t.ledger.ProposalStore().List(ctx, t.project.Key)
	for _, p := range proposals {
		isSelected := only.ID == "" || p.URL == only.URL || p.Run == only.ID
		if p.Status != run.ProposalOpen || p.Clone != "" || !isSelected || t.req.Loop != nil && p.Loop != *t.req.Loop {
			continue
		}
		if loops = append(loops, p.Loop); only.ID != "" {
			t.workID = p.WorkID
		}
	}
	if err == nil && only.ID != "" && loops == nil {
		return nil, fmt.Errorf("run %s has no open pull request", only.ID)
	}
	slices.Sort(loops)
	return slices.Compact(loops), err
}

// specOf returns enough of a run's spec to find its repository, even if its events have expired.
func (t *tender) specOf(ctx context.Context, r run.Run) run.Spec {
	if record, err := runlog.Read(ctx, t.ledger, r.ID); err == nil && !record.Pruned {
		return record.Spec()
	}
	return run.Spec{Repo: r.Repo, Root: t.app.Session.Dir}
}

// tendLoop looks after the pull requests of one loop, or those of the goals.
func (t *tender) tendLoop(ctx context.Context, publisher *deliver.Publisher) error {
	name, settings := publisher.Records.Owner.Loop, t.project.Config.PullRequest
	if name != "" {
		if declared, err := config.LoopNames(t.project.Root); err != nil || !slices.Contains(declared, name) {
			return err // The pull requests are reverts, or their loop has been removed.
		}
		loop, err := config.LoadLoop(t.project.Root, name)
		if err != nil {
			return err
		}
		settings = cmp.Or(loop.PullRequest, settings)
	}
	inspector := tend.Inspector{
		Publisher:  publisher,
		Runs:       history.Loop{Ledger: t.ledger, Spec: run.Spec{Repo: t.project.Key, Loop: name}},
		ReviewBots: cmp.Or(settings, &run.PullSettings{}).ReviewBots,
		Polling:    t.req.Polling,
	}
	needy, idle, err := inspector.Inspect(ctx, t.workID)
	if err != nil {
		return err
	}
	needy = slices.DeleteFunc(needy, func(n tend.Needs) bool {
		return t.req.ShouldStart != nil && !t.req.ShouldStart(n.Version())
	})
	mayMerge := false
	for _, i := range idle {
		t.result.Idle = append(t.result.Idle, IdlePull{i.Pull.URL, i.Why})
		mayMerge = mayMerge || pulls.AwaitsCI(i.Pull.Proposal) && t.req.Loop == nil
	}
	if name != "" && (len(needy) > 0 || mayMerge) {
		req := job.Request{Kind: run.KindLoop, Text: name, MaintenanceOnly: true, OnlyPull: t.workID}
		return t.add(t.app.Run(ctx, req, t.watch))
	}
	for _, n := range needy {
		if ctx.Err() == nil {
			err = errors.Join(err, t.add(t.followUpGoal(ctx, n)))
		}
	}
	return err
}

func (t *tender) add(r run.Run, err error) error {
	if r.ID != "" {
		t.result.Runs = append(t.result.Runs, r)
	}
	return err
}

func (t *tender) followUpGoal(ctx context.Context, n tend.Needs) (run.Run, error) {
	if n.Handoff != nil {
		return t.app.Continue(ctx, job.ContinuationFor(*n.Handoff.Handoff), t.watch)
	}
	goal, err := runlog.Read(ctx, t.ledger, run.ID(n.Pull.WorkID))
	if errors.Is(err, ledger.ErrNoRun) || err == nil && goal.Pruned {
		const why = "needs a follow-up, but this machine does not have its goal's settings and cap"
		t.result.Idle = append(t.result.Idle, IdlePull{n.Pull.URL, why})
		return run.Run{}, nil
	} else if err != nil {
		return run.Run{}, err
	}
	j, err := job.FollowUp(ctx, t.app.Session, goal, n.Pull.Remote.Target)
	if err != nil {
		return run.Run{}, err
	}
	return t.app.runJob(ctx, j, job.Overrides{}, t.watch)
}

// publisher returns access to the forge for reading outside a run.
func (a *App) publisher(ctx context.Context, p *project.Project, loop string) (_ *deliver.Publisher, err error) {
	settings := deliver.Config{Repo: p.Repo, Store: p.Store(), Owner: ledger.RepoLoop{Repo: p.Key, Loop: loop}}
	if err := a.Session.PinRepo(ctx, p.Key); err != nil {
		return nil, err
	}
	if settings.Ledger, err = a.Session.Home.Ledger(ctx); err != nil {
		return nil, err
	}
	if settings.Forge, err = p.ConnectForge(ctx, project.EnvOrGH); err != nil {
		return nil, err
	}
	return deliver.New(settings), nil
}
