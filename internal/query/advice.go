package query

import (
	"context"
	"os"

	"pawl/internal/advice"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Advisor says which commands to type next.
type Advisor struct {
	Home *home.Home
	// Dir is where the user types the commands. If it is empty, they must work anywhere.
	Dir string
}

// Next returns the commands that make sense after a run.
func (a Advisor) Next(ctx context.Context, r run.Run, spec run.Spec) []advice.Step {
	s := advice.Situation{Run: r, Spec: spec, Place: a.PlaceOf(r.Repo, spec)}
	// The advice is worth having without the pauses, and a command that a pause refuses says so itself.
	ctx = context.WithoutCancel(ctx)
	if l, err := a.Home.Ledger(ctx); err == nil {
		owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
		reasons, _ := l.PauseStore().Reasons(ctx)
		active, _ := l.PauseStore().Active(ctx, owner)
		liftsItself := active != nil && active.RefusedKey != ""
		s.AllPaused, s.LoopPaused = reasons[ledger.RepoLoop{}] != "", reasons[owner] != "" && !liftsItself
	}
	return advice.Next(s)
}

// PlaceOf returns how commands find the repository of a run with a spec.
func (a Advisor) PlaceOf(repo string, spec run.Spec) advice.Place {
	if a.Home.InFleet() && (spec.IsForWorkers() || git.IsOwnClone(spec.Root)) {
		return advice.Place{FleetRepo: repo}
	}
	return advice.Place{Dir: a.elsewhere(repo, spec.Root)}
}

// elsewhere returns the root of a repository, unless the user is there or it is not on this machine.
func (a Advisor) elsewhere(repo, root string) string {
	there, err := os.Stat(root)
	if err != nil {
		if root = a.Home.KnownRoot(repo); root == "" {
			return ""
		}
		there, _ = os.Stat(root)
	}
	if here, err := os.Stat(a.Dir); err == nil && os.SameFile(here, there) {
		return ""
	}
	return root
}
