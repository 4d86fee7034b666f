package runner

import (
	"context"

	"pawl/internal/bench/trials"
	"pawl/internal/journal"
	"pawl/internal/run"
)

// runBenchmark is the pipeline of a benchmark, all of whose work is done by child runs.
func (p *pipeline) runBenchmark(ctx context.Context) error {
	spec := p.journal.Spec()
	scan := func(ctx context.Context) (run.Scanned, error) {
		work := withRunIDs(trials.Work(*spec.Benchmark))
		return run.Scanned{Children: work, OnlyChildren: true}, p.journal.Note(ctx, spec.Notes...)
	}
	scanned, err := journal.Stage(ctx, p.journal, run.StageScan, run.Key{}, scan)
	if err != nil {
		return err
	}
	if spec.DryRun {
		return run.SkipDryRun.Errorf("nothing has been run or spent")
	}
	defer p.yieldToChildren()()
	children := launcher{p}
	return trials.Benchmark{
		Ledger:   p.ledger,
		Journal:  p.journal,
		Lab:      p.job.Lab,
		Start:    children.startTrial,
		Continue: children.Continue,
	}.Run(ctx, scanned.Children)
}

// startTrial runs a new child under the parent's cap, with its own model and workspaces.
func (l launcher) startTrial(ctx context.Context, id run.ID, spec run.Spec) (run.Run, error) {
	spec.SetParentCap(l.parentCap())
	job, err := l.p.job.TrialJob(ctx, spec)
	if err != nil {
		return run.Run{}, err
	}
	job.ID, job.UnderParent = id, true
	return l.p.job.Children.Start(ctx, job)
}
