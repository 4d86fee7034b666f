package query

import (
	"context"
	"os"

	"pawl/internal/advice"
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
	s := advice.Situation{Run: r, Spec: spec, Elsewhere: a.Elsewhere(r.Repo, spec.Root)}
	// The advice is worth having without the pauses, and a command that a pause refuses says so itself.
	ctx = context.WithoutCancel(ctx)
	if l, err := a.Home.Ledger(ctx); err == nil {
		owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
		reasons, _ := l.PauseStore().Reasons(ctx)
		active, _ := l.PauseStore().Active(ctx, owner)
		liftsItself := active != nil && active.RefusedKey != ""
		s.AllPaused, s.LoopPaused = reasons[ledger.RepoLoop{}] != "", reasons[owner] != "" && !liftsItself
	}
	if a.Home.InFleet() {
		return advice.NextInFleet(s, spec.IsForWorkers())
	}
	return advice.Next(s)
}

// Elsewhere returns the root of a repository, unless the user is there or it is not on this machine. root is where the
// repository is expected.
func (a Advisor) Elsewhere(repo, root string) string {
	if a.Home.InFleet() {
		return "" // The root is a worker's clone.
	}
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
