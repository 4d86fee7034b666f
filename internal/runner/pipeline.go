package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/autonomy"
	"pawl/internal/checkout"
	"pawl/internal/deliver"
	"pawl/internal/history"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/modelclient"
	"pawl/internal/pattern"
	"pawl/internal/pulls"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/task"
	"pawl/internal/tend"
)

// pipeline is one run on its way through the stages.
type pipeline struct {
	// job is what the jobs of child runs are made from.
	job       Job
	ledger    *ledger.Ledger
	journal   *journal.Recorder
	checkouts *checkout.Provider
	models    *modelclient.Clients
	publisher *deliver.Publisher
	merger    pulls.AutoMerger
	levels    autonomy.Chooser
	logins    *logins
	departure departure

	pattern pattern.Pattern
}

// execute admits a run, calls work, and records how the run ended.
func (r *Runner) execute(ctx context.Context, job Job, work func(context.Context, *pipeline) error) (run.Run, error) {
	r = r.Redacting(job.Secrets)
	if job.Spec.DryRun {
		r.Ledger = r.Ledger.Discarding()
	}
	locks := &heldLocks{locker: r.Locks}
	defer locks.releaseAll()
	a := newAdmission(r.Ledger, locks, job)
	rec, stop, err := a.admit(ctx)
	if err != nil {
		return a.summary, err
	}
	p := r.newPipeline(job, rec, locks)
	defer p.checkouts.Release()

	if !job.Spec.DryRun {
		// A rewound run needs its inherited checkpoints even if it may not proceed now.
		stop = cmp.Or(stop, p.checkouts.KeepAll(ctx))
	}
	if stop == nil && !job.Spec.DryRun {
		stop = p.warnOfLostLedger(ctx)
	}
	if stop == nil {
		stop = p.untilStopped(ctx, work)
	}
	stop = p.departure.consider(rec.Summary(), stop)
	if errors.Is(stop, errLedgerLost) {
		return rec.Summary(), stop // The run is left as if its process had died.
	}
	// If another process has taken the run over, that process decides how the run ends.
	if err := rec.Writer().CheckOwnership(ctx); err != nil {
		return rec.Summary(), err
	}
	if err := p.end(ctx, stop); err != nil || job.Spec.DryRun {
		return rec.Summary(), err
	}
	return r.Ledger.Find(context.WithoutCancel(ctx), rec.Summary().ID)
}

func (r *Runner) newPipeline(job Job, rec *journal.Recorder, locks *heldLocks) *pipeline {
	job.Config.SharedLedger = r.SharedLedger
	p := &pipeline{
		ledger:    r.Ledger,
		journal:   rec,
		checkouts: checkout.NewProvider(job.Config, r.Ledger, rec),
		models:    &modelclient.Clients{Journal: rec, Default: job.Model, Named: job.Models, Clock: r.Clock, OnWait: r.Reap},
		logins:    &logins{ledger: r.Ledger, locks: locks, resumed: job.Resume != ""},
		pattern:   job.Pattern(job.Spec),
		job:       job,
		departure: departure{job: job, locks: r.Locks},
	}
	rec.FollowSecrets(job.MintedTokens)
	p.publisher = deliver.New(deliver.Config{
		Forge:          job.Forge,
		Repo:           job.Repo,
		Store:          p.checkouts.Store(),
		Ledger:         r.Ledger,
		Owner:          p.history().Owner(),
		DryRun:         job.Spec.DryRun,
		PullSettings:   job.Spec.PullRequest,
		Note:           rec.Note,
		CheckOwnership: rec.Writer().CheckOwnership,
		Redact:         rec.RedactText,
	})
	p.levels = autonomy.Chooser{Ledger: r.Ledger, Journal: rec, Checkouts: p.checkouts, AuditInput: job.AuditInput}
	p.merger = pulls.AutoMerger{
		Ledger:       r.Ledger,
		Journal:      rec,
		Checkouts:    p.checkouts,
		Publisher:    p.publisher,
		ConfirmLevel: func(ctx context.Context) error { return p.chooseLevel(ctx, autonomy.Measure) },
	}
	return p
}

// warnOfLostLedger has the first run in a ledger that replaces a lost one warn the user.
func (p *pipeline) warnOfLostLedger(ctx context.Context) error {
	warning, err := p.ledger.LossWarning().Get(ctx)
	if warning == "" || err != nil {
		return err
	}
	if err := p.journal.Note(ctx, warning); err != nil {
		return err
	}
	return p.ledger.LossWarning().Clear(ctx)
}

// run is the pipeline between admission and the end. It returns nil if the run is done.
func (p *pipeline) run(ctx context.Context) error {
	if p.journal.Spec().Benchmark != nil {
		return p.runBenchmark(ctx)
	}
	scanned, err := journal.Stage(ctx, p.journal, run.StageScan, run.Key{}, scanner{p}.scan)
	if err != nil {
		return err
	}
	if scanned.WorkItem.IsFollowUp {
		p.pattern = p.followUpPattern()
		if err := tend.RecordStart(ctx, p.publisher.Records, p.journal.Summary().ID, scanned); err != nil {
			return err
		}
	}
	if p.journal.Spec().DryRun {
		return p.dryRunResult(ctx, scanned)
	}
	if scanned.Fingerprint != "" {
		if err := p.journal.Writer().SetFingerprint(ctx, scanned.Fingerprint); err != nil {
			return err
		}
	}
	if scanned.Base.Commit != "" && p.journal.Spec().Base.UserCommit == "" {
		if err := p.checkouts.SetBase(ctx, scanned.Base); err != nil {
			return err
		}
	}

	if scanned.Children != nil && p.journal.Spec().Features == nil && p.journal.State().DecidedEnd.Outcome == "" {
		// Whatever has stopped a child, the run's own work may need neither money nor a model.
		if err := p.runChildren(ctx, scanned); scanned.OnlyChildren || run.EndOf(err).Outcome == run.Interrupted {
			return err
		} else if err != nil {
			if err := p.journal.Note(ctx, err.Error()); err != nil {
				return err
			}
		}
	}
	return p.workAndDeliver(ctx, scanned)
}

// workAndDeliver does the run's own work, and delivers whatever has come of it.
func (p *pipeline) workAndDeliver(ctx context.Context, scanned run.Scanned) error {
	// How the run will end is recorded before the delivery, so a failed delivery is retried without redoing the work.
	concluded := p.journal.State().DecidedEnd
	failure := concluded.Err()
	if concluded.Outcome == "" {
		if failure = p.work(ctx, scanned); ctx.Err() != nil {
			return cmp.Or(failure, context.Cause(ctx))
		}
		if failure = p.departure.consider(p.journal.Summary(), failure); p.departure.isLeaving {
			return failure
		}
		if err := p.journal.Add(ctx, run.EndDecided{Ended: run.EndOf(failure)}); err != nil {
			return errors.Join(failure, err)
		}
	}

	// Delivery is short, so an interruption does not leave it half done.
	d := delivery{p: p, scanned: scanned, failure: failure}
	_, err := journal.Stage(context.WithoutCancel(ctx), p.journal, run.StageDeliver, run.Key{}, d.deliver)
	if err != nil && run.EndOf(failure).Outcome == run.Violation {
		// The run must end as a violation. As an error it could be resumed, and would not reset the loop's record.
		return errors.Join(failure, p.journal.Note(ctx, "the forge was not updated: "+err.Error()))
	}
	return cmp.Or(err, failure)
}

// work does the work that the scan found. It returns nil only if the result may be delivered.
func (p *pipeline) work(ctx context.Context, scanned run.Scanned) (err error) {
	spec, prompt := p.journal.Spec(), p.pattern.AgentPrompt(scanned)
	var changes []pattern.ScriptedChange
	if scripted, ok := p.pattern.(pattern.Scripted); ok && spec.Level.Writes() {
		if changes, err = scripted.Changes(scanned); len(changes) == 0 || scanned.WithheldReason != "" {
			return err
		}
	} else if writesOwnReport(p.pattern) && (prompt == "" || !spec.HasAgent()) {
		if len(spec.Evals) > 0 {
			return p.journal.Note(ctx, "no model contributed to this report, so its evals were not asked")
		}
		return nil
	}

	if merge := scanned.Merge; merge != nil {
		spec.Strategy = run.Direct // The tasks of a plan would start from the base, and not from the merge.
		if err := p.checkouts.Store().FetchAndImport(ctx, p.job.Repo, merge.Head); err != nil {
			return deliver.WrapForgeError(err)
		}
	}

	prepare := func(ctx context.Context) (run.Prepared, error) {
		prepared, err := p.prepare(ctx)
		if err == nil && !scanned.FixesRedGates {
			err = p.departure.considerBase(p.journal.Summary(), prepared)
		}
		return prepared, err
	}
	prepared, err := journal.Stage(ctx, p.journal, run.StagePrepare, run.Key{}, prepare)
	if err != nil {
		return err
	}
	if err := p.acceptBase(ctx, prepared, scanned); err != nil {
		return err
	}
	env := task.Env{
		Spec:           spec,
		Journal:        p.journal,
		Checkouts:      p.checkouts,
		Models:         p.models,
		AgentResources: p.job.AgentResources,
		BeforeAgent:    p.logins.acquire,
		SaveCase:       p.saveCase,
		Forecast:       p.forecast,
		Supply:         func(ctx context.Context) (string, error) { return p.supply(ctx, scanned) },
	}
	// A change that commands or the user have made is not attempted again.
	state := p.journal.State()
	isDecided := state.Attempt.IsKept || state.Main().Intervention.Action != ""
	switch {
	case spec.Features != nil:
		if err := p.buildFeatures(ctx, scanned, prepared); err != nil {
			return err
		}
	case spec.HasAttempts() && changes == nil && scanned.Merge == nil && !isDecided:
		return p.makeAttempts(ctx, env, prompt)
	}
	return task.Run(ctx, &env, prompt, changes)
}

// supply returns what the pattern gives the agent to read, if anything.
func (p *pipeline) supply(ctx context.Context, scanned run.Scanned) (string, error) {
	supplier, ok := p.pattern.(pattern.Supplier)
	if !ok {
		return "", nil
	}
	return supplier.Supply(ctx, environment{p: p}, scanned)
}

func (p *pipeline) history() history.Loop {
	return history.Loop{Ledger: p.ledger, Spec: p.journal.Spec()}
}

// chooseLevel sets the run's level, and replaces the pattern if the level has changed.
func (p *pipeline) chooseLevel(ctx context.Context, mode autonomy.Mode) error {
	before := p.journal.Spec().Level
	err := p.levels.Choose(ctx, mode)
	if spec := p.journal.Spec(); spec.Level != before {
		p.pattern = p.job.Pattern(spec)
	}
	return err
}

func (p *pipeline) saveCase(ctx context.Context, question string, result run.JudgeInput) error {
	summary := p.journal.Summary()
	labelled := run.Case{Name: "run " + string(summary.ID), JudgeInput: result, Pass: true}
	return p.ledger.CaseStore(summary.Repo, question).Save(ctx, string(summary.ID), labelled)
}

// forecast says what to expect of a plan, from this repository's earlier runs or else from assumed rates.
func (p *pipeline) forecast(ctx context.Context, tasks int) (string, error) {
	tallies, err := p.ledger.Stats().Tallies(ctx, p.history().Owner(), time.Time{})
	if err != nil {
		return "", err
	}
	detection, err := readiness.MeasuredDetection(ctx, p.ledger, p.journal.Spec().Repo)
	if err != nil {
		return "", err
	}
	forecast := stats.ForecastPlan(stats.Score(tallies, nil), detection, tasks)
	return fmt.Sprintf("%s The run cannot spend more than %s in all.", forecast, p.journal.Spec().RunCap()), nil
}

// writesOwnReport reports whether a pattern writes its own report, and so has one to deliver even without a model.
func writesOwnReport(p pattern.Pattern) bool {
	_, ok := p.(pattern.Reporter)
	return ok
}
