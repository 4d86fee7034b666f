package job

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
)

// FollowUp returns the job that looks after the pull request of a goal. It is a new run with the goal's settings, and
// shares the goal's cap, or that of the goal's epic.
func FollowUp(ctx context.Context, s *home.Session, goal runlog.Record, target string) (runner.Job, error) {
	spec := goal.Spec().WithoutAttempts() // The model that made the change also looks after it.
	if spec.GoTools != nil || slices.ContainsFunc(spec.Gates, func(gate run.Gate) bool { return gate.Run == "" }) {
		return runner.Job{}, fmt.Errorf("run %s has gates or tools in Go, which only its own program has", goal.ID)
	}
	p, err := project.LoadForRun(ctx, s, spec)
	if err != nil {
		return runner.Job{}, err
	}
	b := NewBuilder(s, p)
	if _, err := b.requiredForge(ctx, spec); err != nil { // Git may need the token.
		return runner.Job{}, err
	}
	start, err := b.importBase(ctx, func(ctx context.Context) (git.StartPoint, error) { return p.Repo.Fetch(ctx, target) })
	if err != nil {
		return runner.Job{}, err
	}
	spec.Root, spec.Base, spec.Notes = p.Repo.Root, start.Base, nil
	// The tasks of a checklist are done, and their gates must stay green.
	for _, item := range spec.Plan {
		if item.Gate != "" && slices.ContainsFunc(goal.Gates, func(g run.GateResult) bool { return g.Run == item.Gate }) {
			spec.Gates = append(slices.Clip(spec.Gates), config.GatesFor([]string{item.Gate})...)
		}
	}
	// So must the gates of an epic's features.
	for _, feature := range spec.Features {
		for _, gate := range feature.Gates {
			if !slices.ContainsFunc(spec.Gates, func(g run.Gate) bool { return g.Command() == gate.Command() }) {
				spec.Gates = append(slices.Clip(spec.Gates), gate)
			}
		}
	}
	spec.Strategy, spec.Plan, spec.ReviewPlan = run.Direct, nil, false
	spec.Tier, spec.Features = "", nil
	epicCap, hasEpicCap := spec.ParentCap()
	spec.Caps = b.currentCaps(spec)
	spec.SetParentCap(run.ParentCap(goal.ID, spec.RunCap()))
	if hasEpicCap {
		spec.SetParentCap(epicCap)
	}
	spec.Assigned = &run.ChildWork{WorkID: string(goal.ID), IsFollowUp: true}
	if p.Config.PullRequest != nil {
		spec.PullRequest.ReviewBots = slices.Concat(p.Config.PullRequest.ReviewBots, spec.PullRequest.ReviewBots)
	}

	j := runner.Job{Spec: spec}
	err = b.ResolveDependencies(ctx, &j)
	return j, err
}

// currentPull returns a goal's pull request as Pawl last saw it, which may have further commits or another target.
// If it is not open, the result has only the commit that the goal has delivered.
func (b Builder) currentPull(ctx context.Context, goal run.Run) (run.Proposal, error) {
	l, err := b.session.Home.Ledger(ctx)
	if err != nil {
		return run.Proposal{}, err
	}
	proposals, err := l.ProposalStore().List(ctx, goal.Repo)
	for _, p := range proposals {
		if p.URL == goal.URL && p.Status == run.ProposalOpen {
			return p, b.project.Store().FetchAndImport(ctx, b.project.Repo, p.Commit)
		}
	}
	return run.Proposal{Commit: goal.Commit}, err
}
