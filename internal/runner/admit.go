package runner

import (
	"context"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// begin enters the run in the ledger.
func (e *execution) begin(ctx context.Context) (err error) {
	if e.Spec.DryRun {
		e.state.ID = ""
		return nil
	}
	if _, err := e.hold(runLock(e.state.ID)); err != nil {
		return err
	}
	e.journal, err = e.Ledger.Begin(ctx, e.state)
	return err
}

// hold takes a lock for the rest of the run, and reports whether it was free.
func (e *execution) hold(name string) (bool, error) {
	release, err := e.Locks.Try(name)
	if release != nil {
		e.release = append(e.release, release)
	}
	return release != nil, err
}

// admit freezes the declaration, takes the loop's lock, and checks the period caps.
func (e *execution) admit(ctx context.Context) (run.Admitted, error) {
	admitted := run.Admitted{Spec: e.Spec}
	admitted.Spec.Prompt = e.Workspaces.Secrets.Redact(e.Spec.Prompt)
	if e.Spec.Kind == run.KindLoop && !e.Spec.DryRun {
		if free, err := e.hold("loop-" + text.Digest(e.Spec.Repo, e.Spec.Loop)); err != nil {
			return admitted, err
		} else if !free {
			return admitted, run.SkipBusy.Because("another run of %s is under way", e.Spec.Loop)
		}
	}
	for _, c := range e.Spec.Caps {
		if c.Period == run.PerRun || e.Model.Price.Free() {
			continue
		}
		room, err := e.Ledger.Room(ctx, e.owner(), c)
		if err != nil {
			return admitted, err
		}
		if room.Hope == 0 {
			return admitted, run.HaltBudget.Because("the cap of %s is spent: wait for the next %s (UTC), or raise it", c, c.Period)
		}
	}
	return admitted, nil
}

func (e *execution) owner() ledger.Owner { return ledger.Owner{Repo: e.Spec.Repo, Loop: e.Spec.Loop} }
