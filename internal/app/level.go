package app

import (
	"context"
	"slices"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// standing says what level a loop would run at, by what is stored. It measures nothing.
func (a *App) standing(ctx context.Context, d declarations, loop config.Loop) readiness.Standing {
	level, why := startingLevel(loop)
	if !level.Writes() {
		return readiness.Standing{Level: level, Why: why}
	}
	standing, err := a.earned(ctx, d, loop)
	if err != nil {
		return readiness.Standing{Level: run.L1, Why: "its level cannot be told: " + err.Error()}
	}
	return standing
}

// earned judges a loop that writes by its record and its stored audits.
func (a *App) earned(ctx context.Context, d declarations, loop config.Loop) (standing readiness.Standing, err error) {
	var job runner.Job
	if job.Spec, err = a.specAtHead(ctx, d, loop); err != nil {
		return standing, err
	}
	chosen, _ := a.model(d.userConfig, job.Spec.Model) // Its name is known even without its key.
	_, noForge := a.connect(ctx, d, true)
	job.Spec.Model, job.Spec.OpensPullRequest = chosen.name, noForge == nil
	_ = a.equipModels(d, &job) // This names the judges, with or without their keys.
	if job.Spec.Agent.Unmetered {
		job.Spec.Model = ""
	}
	record, err := readiness.ReadRecord(ctx, a.runner.Ledger, job.Spec)
	if err != nil {
		return standing, err
	}
	last, err := a.runner.Ledger.Runs(ctx, ledger.Owner{Repo: job.Spec.Repo, Loop: job.Spec.Loop}, 1)
	if err != nil {
		return standing, err
	}
	// A run starts from the remote's mainline, which this clone may be behind.
	tips := d.repo.Mainlines(ctx, d.repoConfig.Base)
	for _, r := range last {
		tips = append(tips, r.Base)
	}
	return readiness.Allow(job.Spec, record, func(need readiness.Need) (*readiness.Audit, error) {
		stored, err := need.Stored(ctx, a.runner.Ledger)
		if !slices.ContainsFunc(tips, func(tip run.Commit) bool { return need.Holds(ctx, d.repo, stored, tip) }) {
			return nil, err
		}
		return stored, err
	})
}
