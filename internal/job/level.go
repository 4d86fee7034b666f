package job

import (
	"context"
	"slices"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/provider"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// Outlook is how a loop's next run would start.
type Outlook struct {
	readiness.EffectiveLevel
	// HasForge is true if a change would be delivered as a pull request.
	HasForge bool
}

// Outlook predicts the level of a loop's next run from what is stored. It measures nothing.
func (b Builder) Outlook(ctx context.Context, loop config.Loop) Outlook {
	if level, lowered := StartingLevel(loop); !level.Writes() {
		return Outlook{EffectiveLevel: readiness.EffectiveLevel{Level: level, Why: lowered}}
	}
	outlook, err := b.earnedOutlook(ctx, loop)
	if err != nil {
		why := "its level cannot be determined: " + err.Error()
		return Outlook{EffectiveLevel: readiness.EffectiveLevel{Level: run.L1, Why: why}}
	}
	return outlook
}

// earnedOutlook judges a loop that changes files by its track record and its stored audits.
func (b Builder) earnedOutlook(ctx context.Context, loop config.Loop) (Outlook, error) {
	spec, err := b.SpecAtHead(ctx, loop)
	if err != nil {
		return Outlook{}, err
	}
	spec = withModelNames(b.project.Models(), spec)
	_, forgeErr := b.project.ConnectForge(ctx, project.EnvOrGH)
	spec.OpensPullRequest = forgeErr == nil

	l, err := b.session.Home.Ledger(ctx)
	if err != nil {
		return Outlook{}, err
	}
	record, err := readiness.ReadRecord(ctx, l, spec)
	if err != nil {
		return Outlook{}, err
	}
	lastRuns, err := l.Runs(ctx, ledger.RepoLoop{Repo: spec.Repo, Loop: spec.Loop}, 1)
	if err != nil {
		return Outlook{}, err
	}
	// A run starts from the remote's mainline, and this clone may be behind that.
	repo := b.project.Repo
	tips := repo.MainlineTips(ctx, b.project.Config.Base)
	for _, r := range lastRuns {
		tips = append(tips, r.Base)
	}
	effective, err := readiness.DecideLevel(spec, record, func(required readiness.Requirement) (*readiness.Audit, error) {
		stored, err := required.Stored(ctx, l)
		isValidAt := func(tip run.Commit) bool { return required.CanReuse(ctx, repo, stored, tip) }
		if !slices.ContainsFunc(tips, isValidAt) {
			return nil, err
		}
		return stored, err
	})
	return Outlook{EffectiveLevel: effective, HasForge: spec.OpensPullRequest}, err
}

// withModelNames returns a spec with the full names of its models, as a run would store them.
// The names are known even if the keys are missing, so errors are ignored.
func withModelNames(models provider.Resolver, spec run.Spec) run.Spec {
	m, _ := models.Resolve(spec.Model)
	spec.Model = m.Name
	j := runner.Job{Spec: spec}
	_ = resolveHelperModels(models, &j)
	if j.Spec.Agent.Unmetered {
		j.Spec.Model = ""
	}
	return j.Spec
}
