package app

import (
	"cmp"
	"context"
	"encoding/json"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// labelPrefix starts the names of the memos that hold a person's labels for a question.
func labelPrefix(eval run.Eval) string { return "case " + text.Digest(eval.Question) + " " }

// Unlabelled is a past run's result, which a person may label for an eval.
type Unlabelled struct {
	Eval run.Eval
	Case run.Case
}

// Label shows ask the results of a loop's past runs, or of all loops', newest first, and keeps each answer as a case.
// ask returns nil to pass over one, and false to stop. It is not told what the judge said. Runs that have a label are shown only if again is set.
func (a *App) Label(ctx context.Context, loop string, again bool, ask func(Unlabelled) (pass *bool, more bool)) (labelled int, err error) {
	d, err := a.declarations(ctx)
	if err != nil {
		return 0, err
	}
	evals, err := d.evals(loop)
	if err != nil {
		return 0, err
	}
	for _, eval := range evals {
		runs, err := a.Runs(ctx, eval.loop, false, 1000)
		for i := 0; err == nil && i < len(runs); i++ {
			var c run.Case
			if c, err = a.caseOf(ctx, eval.Eval, runs[i], again); c.Name == "" || err != nil {
				continue
			}
			pass, more := ask(Unlabelled{eval.Eval, c})
			if !more {
				return labelled, nil
			} else if pass != nil {
				c.Pass, labelled = *pass, labelled+1
				data, _ := json.Marshal(c) // It has only text and flags.
				err = a.runner.Ledger.SetMemo(ctx, ledger.Owner{Repo: d.repo.Key}, labelPrefix(eval.Eval)+string(runs[i].ID), string(data))
			}
		}
		if err != nil {
			return labelled, err
		}
	}
	return labelled, nil
}

// caseOf returns what a judge would see of a run. It has no name if the run has no result, or has its label.
func (a *App) caseOf(ctx context.Context, eval run.Eval, r run.Run, again bool) (c run.Case, err error) {
	label, err := a.runner.Ledger.Memo(ctx, ledger.Owner{Repo: r.Repo}, labelPrefix(eval)+string(r.ID))
	if err != nil || label != "" && !again || r.Pruned || r.Steps == 0 || r.Outcome != run.Done && r.Outcome != run.Failed || r.Level.Writes() && r.Checkpoint == "" {
		return c, err
	}
	record, err := a.Show(ctx, r.ID)
	for _, event := range record.Events {
		if event.IsSubtask() {
			continue
		}
		switch f := event.Data.(type) {
		case run.Scanned:
			c.Task = a.pattern(runner.Job{}, record.Spec()).Task(f) + run.FollowUps(record.Events)
		case run.WorkFinished:
			c.Report = f.Report
		}
	}
	if err == nil && r.Level.Writes() {
		known, secretsErr := a.secretsIn(ctx, record)
		diff, diffErr := a.store(r.Repo).ReadableDiff(ctx, r.Base, r.Checkpoint)
		c.Report, c.Diff, err = "", known.Redact(diff), cmp.Or(secretsErr, diffErr)
	}
	if c.Diff+c.Report != "" {
		c.Name = "run " + string(r.ID)
	}
	return c, err
}
