package trials

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/childrun"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// maxFailing limits the failing tests that a trial names.
const maxFailing = 5

// taskRun is the work on one task.
type taskRun struct {
	Benchmark
	// task has only its ID if the catalog no longer has it.
	task bench.Task
	// work has an entry for each candidate.
	work []run.ChildWork
	// first is the candidate that goes first. It differs between tasks, because that trial waits for the downloads.
	first int
	dirs  *trialDirs
}

// run records the task's score, unless the benchmark must stop first.
func (t taskRun) run(ctx context.Context) (err error) {
	scored := run.TaskScored{
		ID: t.task.ID, Title: t.task.Title(), Date: t.task.Date, Seeded: t.task.Origin == bench.Seeded,
	}
	scored.Trials, err = t.runTrials(ctx)
	rejection, isRejected := errors.AsType[*bench.RejectedError](err)
	switch {
	case ctx.Err() != nil:
		return childrun.CheckStopped(ctx, t.Journal)
	case isRejected:
		scored.Excluded = text.TruncateMiddle(rejection.Detail, 500)
		// What its trials have cost still counts against the cap.
		if scored.Trials, err = t.unscoredTrials(ctx); err != nil {
			return err
		}
	case err != nil:
		return err
	}
	return t.Journal.Add(ctx, scored)
}

func (t taskRun) runTrials(ctx context.Context) ([]run.Trial, error) {
	tests, err := t.openTests(ctx)
	if err != nil {
		return nil, err
	}
	defer tests.Close()
	spec, err := t.trialSpec(ctx, tests)
	if err != nil {
		return nil, err
	}
	done, err := t.dirs.use(spec.TrialDir)
	defer done()
	if err != nil {
		return nil, err
	}

	trials := make([]run.Trial, len(t.work))
	for n := range t.work {
		i := (t.first + n) % len(t.work)
		candidate := t.Journal.Spec().Benchmark.Candidates[i]
		if err := t.runTrial(ctx, t.work[i], spec.WithCandidate(candidate)); err != nil {
			return nil, err
		}
		if trials[i], err = t.score(ctx, tests, t.work[i].Run); err != nil {
			return nil, err
		}
	}
	return trials, nil
}

// openTests checks, before anything is spent, that the task is still what mining found. An installation or a dependency
// may have changed since.
func (t taskRun) openTests(ctx context.Context) (*hidden.Tests, error) {
	if t.task.Commit == "" {
		return nil, bench.Reject(bench.OtherRepository, "it is no longer among the repository's tasks")
	}
	if _, err := t.task.Restore(ctx, t.Lab.Repo, t.Lab.Store()); err != nil {
		return nil, bench.Reject(bench.OtherRepository, "%s", err)
	}
	tests, err := t.Lab.Open(ctx, t.task.Base, t.task.Commit, t.task.Gates)
	if err != nil {
		return nil, err
	}
	if failing := hidden.Subtract(t.task.FailToPass, tests.Passing); failing != nil {
		err = bench.Reject(bench.TestsFail, "the real fix no longer passes %s", failing[0])
	} else {
		err = tests.CheckCopies(ctx, t.task.Base)
	}
	if err != nil {
		tests.Close()
		return nil, err
	}
	return tests, nil
}

// trialSpec returns the spec of an ordinary goal for the task, for which only the candidate is left to choose.
func (t taskRun) trialSpec(ctx context.Context, tests *hidden.Tests) (run.Spec, error) {
	spec, base := t.Journal.Spec(), t.task.Base
	spec.SetRunCap(spec.Benchmark.TrialCap)
	spec.Kind, spec.Tier, spec.Benchmark, spec.Notes = run.KindGoal, run.TierTrial, nil, nil
	spec.Prompt = t.task.Text
	spec.Base = run.Base{Commit: base, Head: base, Name: "the base of the task"}
	spec.Setup, spec.Gates = tests.Setup, tests.Gates
	spec.AllowRed, spec.EditTests = t.task.AllowRed || len(tests.Failing) > 0, t.task.EditTests
	tree, err := t.Lab.Store().Tree(ctx, base)
	spec.TrialDir = workspace.TrialDir(t.Journal.Summary().ID, spec.Setup, base, tree)
	return spec, err
}

// runTrial runs one trial to an ending that can be scored, or returns the error that stops the benchmark.
func (t taskRun) runTrial(ctx context.Context, work run.ChildWork, spec run.Spec) error {
	sequence := childrun.Sequence{
		Ledger: t.Ledger, Journal: t.Journal, Launcher: launcher{t.Benchmark, spec},
		RechecksEnded: true, IsFinal: isOwnFailure,
	}
	err := sequence.Run(ctx, []run.ChildWork{work})
	// An error may come from the machine or the provider, so it counts against a candidate only if it happens again.
	if trial, _ := t.Ledger.Find(ctx, work.Run); mayBeOwnError(trial) && !isOwnFailure(trial) {
		return sequence.Run(ctx, []run.ChildWork{work})
	}
	return err
}

// mayBeOwnError reports whether a trial has ended in an error that its agent's work may have caused.
func mayBeOwnError(trial run.Run) bool {
	return trial.Outcome == run.Errored && trial.Steps > 0 && trial.ResumeAt.IsZero() && !trial.RefusedKey
}

// isOwnFailure reports whether a trial has ended in a way that counts against its candidate, although the same ending
// would stop any other parent.
func isOwnFailure(trial run.Run) bool {
	return childrun.IsAtOwnCap(trial) || mayBeOwnError(trial) && trial.Resumes > 0
}

// score judges a trial that has ended.
func (t taskRun) score(ctx context.Context, tests *hidden.Tests, id run.ID) (run.Trial, error) {
	record, err := runlog.Read(ctx, t.Ledger, id)
	if err != nil {
		return run.Trial{}, err
	}
	if record.Pruned {
		return run.Trial{}, bench.Reject(bench.Flaky, "its run %s is past its retention", id)
	}
	if record.Outcome == run.Interrupted || record.Outcome == run.Skipped {
		return run.Trial{}, bench.Reject(bench.Flaky, "its run %s is %s: %s", id, record.Ending, record.Detail)
	}
	trial := newTrial(record)
	if record.Outcome != run.Done {
		return trial, nil
	}
	// A test that the real fix no longer passes says nothing about this change.
	failing := slices.Concat(t.task.FailToPass, hidden.Intersect(t.task.PassToPass, tests.Passing))
	for range 2 {
		result, err := tests.Run(ctx, cmp.Or(record.Commit, t.task.Base))
		if _, isSetup := errors.AsType[*bench.RejectedError](err); err != nil && !isSetup {
			return trial, err
		}
		// A test that has nothing to do with the task gets a second run, in case it is flaky.
		if failing = result.Lacks(failing); failing == nil || result.Lacks(t.task.FailToPass) != nil {
			break
		}
	}
	trial.Solved, trial.Failing = failing == nil, failing[:min(len(failing), maxFailing)]
	return trial, nil
}

// unscoredTrials returns the trials that have started.
func (t taskRun) unscoredTrials(ctx context.Context) ([]run.Trial, error) {
	trials := []run.Trial{}
	for _, work := range t.work {
		record, err := runlog.Read(ctx, t.Ledger, work.Run)
		if err == nil {
			trials = append(trials, newTrial(record))
		} else if !errors.Is(err, ledger.ErrNoRun) {
			return nil, err
		}
	}
	return trials, nil
}

func newTrial(r runlog.Record) run.Trial {
	active, _ := r.ActiveTime(time.Now()) // The time is known as long as the run has its events.
	profile := r.Profile()
	return run.Trial{
		Run:       r.ID,
		Ending:    r.Ending,
		Proof:     profile.Proof,
		Retried:   profile.Retried || profile.FirstAttemptFailed,
		Cost:      r.Cost,
		Estimated: r.Estimated,
		Tokens:    r.Tokens.Total(),
		Seconds:   active.Round(100 * time.Millisecond).Seconds(),
	}
}

// launcher implements [childrun.Launcher] for one trial.
type launcher struct {
	benchmark Benchmark
	spec      run.Spec
}

func (l launcher) Start(ctx context.Context, work run.ChildWork) (run.Run, error) {
	return l.benchmark.Start(ctx, work.Run, l.spec)
}

func (l launcher) Continue(ctx context.Context, earlier run.Handoff) (run.Run, error) {
	return l.benchmark.Continue(ctx, earlier)
}
