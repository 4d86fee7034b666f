package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// Continuation asks for a run that has ended to go on.
type Continuation struct {
	Run  run.ID
	Move Move
	// Text is an answer, the hint of a rewind, or the revision of a fix.
	Text string
	// Step is where a rewind goes back to.
	Step int
	Overrides
	Code Code
}

// Continue goes on with a run. An error means that the run is as it was, or that the ledger failed.
func (a *App) Continue(ctx context.Context, c Continuation, watch Watcher) (_ run.Run, err error) {
	defer a.redactError(&err)
	record, err := a.unpruned(ctx, c.Run)
	if err != nil {
		return run.Run{}, err
	}
	if record.Kind == run.KindCalibrate {
		return run.Run{}, errors.New("a calibration does not go on: run `pawl calibrate` again")
	}
	if c.Move == Resume && record.Outcome == run.Done {
		return record.Run, nil // Whoever resumes after a crash cannot know that it came too late to matter.
	}
	job := runner.Job{Resume: record.ID, Past: record.Events}
	if c.Move == Rewind {
		if job.Past, err = rewound(record, c.Step); err != nil {
			return run.Run{}, err
		}
		job.Resume, job.Initial = "", []run.EventData{run.Rewound{From: record.ID, Step: c.Step}}
	}
	past := Record{Run: record.Run, Events: job.Past}
	person, err := c.intervention(past)
	if err != nil {
		return run.Run{}, err
	}
	if address, err := a.addressOf(ctx, record.Repo); err != nil {
		return run.Run{}, MachineError{err}
	} else if address != "" && record.Kind == run.KindLoop && c.Move != Rewind && c.Move != Fix {
		return a.sendToWorker(ctx, address, record, c, watch)
	} else if err := a.restore(ctx, record); err != nil {
		return run.Run{}, err
	}
	job.Spec = past.Spec()
	d, err := a.declarationsOf(ctx, &job.Spec)
	if err != nil {
		return run.Run{}, err
	}
	if person.Action != run.Reject { // A rejection neither calls a model nor delivers anything.
		if err := a.checkBase(ctx, d, record.ID, job.Spec); err != nil {
			return run.Run{}, err
		}
	}
	if err := c.Code.give(&job); err != nil {
		return run.Run{}, err
	}
	d.refreshCaps(&job.Spec)
	job.Spec.Model = cmp.Or(job.Spec.Model, d.repoConfig.Model, d.userConfig.Model) // A run that had none may have one now.
	c.Overrides.apply(&job.Spec)
	if err := a.chooseAgent(d.userConfig, &job.Spec, c.Model != ""); err != nil {
		return run.Run{}, err
	}
	if person.Commit, err = a.personsCommit(ctx, d.repo, &job.Spec, record, person); err != nil {
		return run.Run{}, err
	}
	if person.Action != "" {
		job.Initial = append(job.Initial, person)
	}
	if err := a.equip(ctx, d, &job); err != nil {
		// A key may be missing if no model will be called: neither the agent's, nor a judge.
		_, keyless := errors.AsType[MissingKeyError](err)
		decided := person.Action == run.Reject || person.Action.NeedsNoModel() && len(job.Spec.Evals) == 0
		onlyDelivers := c.Move == Resume && record.OnlyDeliveryLeft()
		if !keyless || !decided && !onlyDelivers {
			return run.Run{}, err
		}
	}
	return a.start(ctx, job, watch)
}

// checkBase refuses a run whose base holds uncommitted changes that add a credential. An older Pawl did not leave such
// changes out, and a value may have become a known secret since the run began.
func (a *App) checkBase(ctx context.Context, d declarations, id run.ID, spec run.Spec) error {
	base := spec.Base
	if spec.Kind == run.KindLoop || base.Commit == base.Head || base.Trusted != "" {
		return nil
	}
	spec.Base.Commit = base.Head // The detector takes the carried values in its base for public ones.
	leaks, err := a.store(spec.Repo).Leaks(ctx, base.Head, base.Head, base.Commit, a.detector(ctx, d, spec))
	if err != nil {
		return fmt.Errorf("scanning the uncommitted changes that run %s started from: %w", id, err)
	} else if len(leaks) == 0 {
		return nil
	}
	return fmt.Errorf("run %s cannot continue, because it started from uncommitted changes that add a credential: %s. "+
		"Replace the credential, which the model may have read, and start a new run, which leaves such files out. "+
		"If it is not a real credential, commit it first", id, text.List(git.Describe(leaks)))
}

// declarationsOf finds a run's repository: where the run began, here, or where it has been seen since.
func (a *App) declarationsOf(ctx context.Context, spec *run.Spec) (declarations, error) {
	dirs := append([]string{spec.Root, a.dir}, a.registry().Places(spec.Repo)...)
	if a.fleet != nil {
		// Where it began may be another machine's folder.
		dirs = []string{a.dir, a.cloneDir(spec.Repo), spec.Root}
	}
	for _, dir := range dirs {
		if repo, err := a.openRepo(ctx, dir); err == nil && isRepoOf(ctx, repo, *spec) {
			a.repo, a.forge, spec.Root = repo, nil, repo.Root // Connecting is also what gives a repository its token.
			d, err := a.declarations(ctx)
			// A caller may go on without the declarations, so the store is held in either case.
			return d, errors.Join(err, a.use(ctx, spec.Repo))
		}
	}
	return declarations{}, fmt.Errorf("the run's repository is no longer at %s: give this command in a clone of %s", spec.Root, spec.Repo)
}

// isRepoOf reports whether a repository is a run's. One whose origin has changed is known by its folder and its history.
func isRepoOf(ctx context.Context, repo *git.Repo, spec run.Spec) bool {
	if repo.Key == spec.Repo {
		return true
	}
	_, hasBase := repo.Resolve(ctx, string(spec.Base.Head))
	return hasBase && repo.Root == spec.Root
}

// refreshCaps takes the caps as they are declared now, so that raising one lets a halted run go on. The run's own stays,
// and so do those whose file is not in the working tree, which may be on another branch.
func (d declarations) refreshCaps(spec *run.Spec) {
	frozen := func(scope run.Scope) run.Budget {
		budget := run.Budget{}
		for _, c := range spec.Caps {
			if c.Scope == scope {
				budget[c.Period] = c.Amount
			}
		}
		return budget
	}
	if d.repoConfig.File == "" {
		d.repoConfig.Budget = frozen(run.ScopeRepo)
	}
	own := frozen(run.ScopeLoop)
	if loop, err := config.LoadLoop(d.root, spec.Loop); err == nil {
		loop.Budget[run.PerRun] = own[run.PerRun]
		own = loop.Budget
	}
	spec.Caps = d.caps(own)
}
