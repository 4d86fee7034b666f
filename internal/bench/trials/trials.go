// Package trials carries out a benchmark. Each candidate gets each task as a child run, and the hidden tests then judge
// what that run would have delivered.
//
// The cap is shared by starting a task only if the money that is left covers a whole trial for every candidate. No
// trial is therefore cut short by what others have spent, and a benchmark that halts has comparable results.
package trials

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"pawl/internal/bench"
	"pawl/internal/bench/hidden"
	"pawl/internal/childrun"
	"pawl/internal/journal"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// Benchmark is the run of a benchmark.
type Benchmark struct {
	Ledger  *ledger.Ledger
	Journal *journal.Recorder
	Lab     *hidden.Lab
	// Start runs a new child with a spec, under the benchmark's cap.
	Start func(context.Context, run.ID, run.Spec) (run.Run, error)
	// Continue resumes a child under the benchmark's cap.
	Continue func(context.Context, run.Handoff) (run.Run, error)
}

// Work returns the work of a benchmark's child runs, for its scan to record. The trials of a task follow each other.
func Work(b run.Benchmark) (work []run.ChildWork) {
	for _, task := range b.Tasks {
		for _, candidate := range b.Candidates {
			work = append(work, run.ChildWork{WorkID: task, Title: task + " by " + candidate.String()})
		}
	}
	return work
}

// Run carries out the tasks that have no score yet. work is that of the scan.
func (b Benchmark) Run(ctx context.Context, work []run.ChildWork) error {
	spec := b.Journal.Spec()
	plan := *spec.Benchmark
	width, err := b.width(ctx)
	if err != nil {
		return err
	}
	known, err := bench.Catalog{Ledger: b.Ledger, Repo: spec.Repo}.Tasks(ctx)
	if err != nil {
		return err
	}
	dirs := &trialDirs{repoDir: b.Lab.Workspaces.Dir, benchmark: b.Journal.Summary().ID}
	results, running := make(chan error), 0
	wait := func() {
		err = cmp.Or(err, <-results)
		running--
	}

	for i, id := range plan.Tasks {
		if slices.ContainsFunc(b.Journal.Summary().Scores.Tasks, func(t run.TaskScored) bool { return t.ID == id }) {
			continue
		}
		for running == width || running > 0 && !b.canAfford(running+1) {
			wait()
		}
		if err == nil && !b.canAfford(1) {
			err = b.haltError()
		}
		if err = cmp.Or(err, childrun.CheckStopped(ctx, b.Journal)); err != nil {
			break
		}
		n := len(plan.Candidates)
		t := taskRun{Benchmark: b, task: bench.Task{ID: id}, work: work[i*n : (i+1)*n], first: i % n, dirs: dirs}
		if at := slices.IndexFunc(known, func(t bench.Task) bool { return t.ID == id }); at >= 0 {
			t.task = known[at]
		}
		running++
		go func() { results <- t.run(ctx) }()
	}
	for running > 0 {
		wait()
	}
	if err != nil && ctx.Err() != nil {
		err = childrun.CheckStopped(ctx, b.Journal) // The error may only say which command was cut short.
	}
	if err = cmp.Or(err, dirs.removeIdle()); err != nil {
		return err
	}
	return b.checkScores()
}

// width returns how many tasks may run at once.
func (b Benchmark) width(ctx context.Context) (int, error) {
	spec := b.Journal.Spec()
	box, err := b.Lab.CheckSandbox(ctx)
	if err != nil {
		return 0, err
	}
	if len(box.Gaps) > 0 {
		note := "this sandbox (" + string(box.Mode) + ") does not enforce all that keeps the answers from an agent: "
		err = b.Journal.Note(ctx, note+strings.Join(box.Gaps, "; "))
	}
	if len(spec.Sidecars) > 0 && !box.HasOwnLoopback() {
		return 1, err // The sidecars would compete for this machine's ports.
	}
	return spec.Benchmark.Parallel, err
}

// canAfford reports whether the cap covers the worst case of some tasks, in addition to those that have a score.
func (b Benchmark) canAfford(tasks int) bool {
	spec := b.Journal.Spec()
	return b.spent()+run.Money(tasks)*spec.Benchmark.TaskCap() <= spec.RunCap()
}

// spent returns the cost of the tasks that have a score.
func (b Benchmark) spent() (total run.Money) {
	for _, task := range b.Journal.Summary().Scores.Tasks {
		for _, trial := range task.Trials {
			total += trial.Cost
		}
	}
	return total
}

func (b Benchmark) haltError() error {
	spec := b.Journal.Spec()
	return run.HaltBudget.Errorf("%d of %s have run. The next may cost %s, and only %s of %s is left",
		len(b.Journal.Summary().Scores.Tasks), text.Count(len(spec.Benchmark.Tasks), "task"),
		spec.Benchmark.TaskCap(), max(0, spec.RunCap()-b.spent()), spec.RunCap())
}

// checkScores returns an error if the benchmark has measured nothing.
func (b Benchmark) checkScores() error {
	tasks := b.Journal.Summary().Scores.Tasks
	if slices.ContainsFunc(tasks, func(t run.TaskScored) bool { return t.Excluded == "" }) {
		return nil
	}
	return run.FailChildren.Errorf("no task could be used, so find new ones with %s. For %s: %s",
		text.Command("bench mine --again"), tasks[0].ID, tasks[0].Excluded)
}

// trialDirs bounds the disk that a benchmark uses, by keeping only the directories of the tasks that are running.
type trialDirs struct {
	repoDir   string
	benchmark run.ID

	mu    sync.Mutex
	inUse []string
}

// use marks a directory as in use until done is called, and removes those that are not.
func (d *trialDirs) use(name string) (done func(), err error) {
	d.mu.Lock()
	d.inUse = append(d.inUse, name)
	d.mu.Unlock()
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		i := slices.Index(d.inUse, name)
		d.inUse = slices.Delete(d.inUse, i, i+1)
	}, d.removeIdle()
}

func (d *trialDirs) removeIdle() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return workspace.RemoveTrialDirs(d.repoDir, d.benchmark, d.inUse)
}
