package query

import (
	"cmp"
	"context"
	"slices"

	"pawl/internal/advice"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// Surroundings is what has happened around a run, and is not in its own events.
type Surroundings struct {
	// CurrentChildren has the child runs as they are now. The run itself knows only how each has ended under it.
	CurrentChildren []run.ChildRun
	// Pause is the pause that keeps the run from continuing, if there is one.
	Pause *ledger.Pause
	// Proposal is the change that the run has delivered, if any.
	Proposal *run.Proposal
	// OtherRuns lists the other runs that have worked on the proposal, oldest first.
	OtherRuns []run.Run
	// Review lists the commands that try and merge a local branch.
	Review []advice.Step
}

// Surroundings returns what has happened around a run.
func (d Dashboard) Surroundings(ctx context.Context, r runlog.Record) (s Surroundings, err error) {
	s.CurrentChildren = slices.Clone(r.Children)
	for i := range s.CurrentChildren {
		child := &s.CurrentChildren[i]
		if now, err := d.Ledger.Find(ctx, child.ID); err == nil {
			child.Ending, child.Cost, child.URL = now.Ending, now.Cost, now.URL
		}
	}
	if s.Pause, err = d.Ledger.PauseStore().Active(ctx, ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}); err != nil {
		return s, err
	}
	if r.Branch == "" {
		return s, nil
	}
	if s.Proposal, err = d.Ledger.ProposalStore().Find(ctx, r.Repo, r.Branch); err != nil || s.Proposal == nil {
		return s, err
	}
	spec := r.Spec()
	spec.Root = cmp.Or(s.Proposal.Clone, spec.Root)
	s.Review = advice.Review(advice.Situation{Run: r.Run, Spec: spec, Place: Advisor{Home: d.Home}.PlaceOf(r.Repo, spec)})
	s.OtherRuns, err = d.Ledger.OfProposal(ctx, *s.Proposal)
	s.Proposal.AutoMerge = s.Proposal.AutoMerge && !slices.ContainsFunc(s.OtherRuns, run.Run.HadIntervention)
	s.OtherRuns = slices.DeleteFunc(s.OtherRuns, func(other run.Run) bool { return other.ID == r.ID })
	return s, err
}
