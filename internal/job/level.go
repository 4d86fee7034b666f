package job

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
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
	return new(Outlooks).Of(ctx, b.session.Home, loop, func() (Builder, error) { return b, nil })
}

// Outlooks predicts the levels of one repository's loops. It keeps what it has learned from git and the declarations,
// and reads the ledger each time, so it must be replaced when the mainline or the declarations change.
// The zero value is ready, and is not safe for concurrent use.
type Outlooks struct {
	tips     []run.Commit
	hasForge bool
	// atMainline has a spec with the detected commands for each list of gates that a loop declares.
	atMainline map[string]run.Spec
	// specs has each loop's spec, by its name and its declared level.
	specs    map[string]run.Spec
	descents map[[2]run.Commit]bool
}

// Of is like [Builder.Outlook]. It calls open only for what it does not know yet.
func (o *Outlooks) Of(ctx context.Context, h *home.Home, loop config.Loop, open func() (Builder, error)) Outlook {
	if level, lowered := StartingLevel(loop); !level.Writes() {
		return Outlook{EffectiveLevel: readiness.EffectiveLevel{Level: level, Why: lowered}}
	}
	outlook, err := o.earned(ctx, h, loop, open)
	if err != nil {
		why := "its level cannot be determined: " + err.Error()
		return Outlook{EffectiveLevel: readiness.EffectiveLevel{Level: run.L1, Why: why}}
	}
	return outlook
}

// earned judges a loop that changes files by its track record and its stored audits.
func (o *Outlooks) earned(
	ctx context.Context, h *home.Home, loop config.Loop, open func() (Builder, error),
) (Outlook, error) {
	l, err := h.Ledger(ctx)
	if err != nil {
		return Outlook{}, err
	}
	spec, err := o.spec(ctx, l, loop, open)
	if err != nil {
		return Outlook{}, err
	}
	var record readiness.Record
	if spec.DeclaredLevel == run.L3 { // Only L3 depends on the record, which is slow to read.
		if record, err = readiness.ReadRecord(ctx, l, spec); err != nil {
			return Outlook{}, err
		}
	}
	lastRuns, err := l.Runs(ctx, ledger.RepoLoop{Repo: spec.Repo, Loop: spec.Loop}, 1)
	if err != nil {
		return Outlook{}, err
	}
	// A run starts from the remote's mainline, and this clone may be behind that.
	tips := slices.Clone(o.tips)
	for _, r := range lastRuns {
		tips = append(tips, r.Base)
	}
	history := cachedHistory{known: o.descents, open: open}
	storedAudit := func(required readiness.Requirement) (*readiness.Audit, error) {
		stored, err := required.Stored(ctx, l)
		isValidAt := func(tip run.Commit) bool { return required.CanReuse(ctx, history, stored, tip) }
		if !slices.ContainsFunc(tips, isValidAt) {
			return nil, err
		}
		return stored, err
	}
	effective, err := readiness.DecideLevel(spec, record, storedAudit)
	if err == nil && effective.Level == run.L2 && spec.DeclaredLevel == run.L3 {
		effective.Missing, err = readiness.MissingForL3(spec, record, storedAudit)
	}
	return Outlook{EffectiveLevel: effective, HasForge: spec.OpensPullRequest}, err
}

// spec returns the spec that a loop would have on the mainline, whichever branch is checked out.
func (o *Outlooks) spec(
	ctx context.Context, l *ledger.Ledger, loop config.Loop, open func() (Builder, error),
) (run.Spec, error) {
	name := loop.Name + " " + string(loop.Level)
	if spec, ok := o.specs[name]; ok {
		return spec, nil
	}
	b, err := open()
	if err != nil {
		return run.Spec{}, err
	}
	if o.specs == nil {
		if o.tips, err = project.KnownTips(ctx, l, b.project.Repo, b.project.Config.Base); err != nil {
			return run.Spec{}, err
		}
		_, forgeErr := b.project.ConnectForge(ctx, project.EnvOrGH)
		o.hasForge = forgeErr == nil
		o.specs, o.atMainline, o.descents = map[string]run.Spec{}, map[string]run.Spec{}, map[[2]run.Commit]bool{}
	}
	gates := fmt.Sprintf("%#v", loop.Gates)
	detected, ok := o.atMainline[gates]
	if !ok {
		find := b.project.Repo.Head
		if len(o.tips) > 0 {
			find = func(context.Context) (git.StartPoint, error) {
				return git.StartPoint{Base: run.Base{Commit: o.tips[0], Name: "the mainline"}}, nil
			}
		}
		if detected, err = b.SpecAt(ctx, loop, find); err != nil {
			return run.Spec{}, err
		}
		o.atMainline[gates] = detected
	}
	spec, err := b.DeclaredSpec(Request{Kind: run.KindLoop}, loop)
	if err != nil {
		return run.Spec{}, err
	}
	spec.Setup, spec.Gates, spec.OpensPullRequest = detected.Setup, detected.Gates, o.hasForge
	o.specs[name] = withModelNames(b.project.Models(), spec)
	return o.specs[name], nil
}

// cachedHistory is a [readiness.History] that asks git about each pair of commits once.
type cachedHistory struct {
	known map[[2]run.Commit]bool
	open  func() (Builder, error)
}

func (h cachedHistory) Descends(ctx context.Context, commit, from run.Commit) bool {
	pair := [2]run.Commit{commit, from}
	if descends, ok := h.known[pair]; ok {
		return descends
	}
	b, err := h.open()
	descends := err == nil && b.project.Repo.Descends(ctx, commit, from)
	if err == nil && ctx.Err() == nil {
		h.known[pair] = descends
	}
	return descends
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
