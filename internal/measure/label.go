package measure

import (
	"context"
	"slices"

	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// maxRunsToLabel is how many of a loop's latest runs are considered for labelling.
const maxRunsToLabel = 1000

// Unlabelled is the result of a past run, which the user may label for an eval. It omits what the judge said.
type Unlabelled struct {
	Eval run.Eval
	Case run.Case
}

// Labeller asks the user whether a result passes its eval. pass is nil to skip the result, and more is false to stop.
type Labeller func(Unlabelled) (pass *bool, more bool)

// Label shows the results of a loop's past runs to ask, newest first, and stores each answer as a case.
// If loop is empty, it covers all loops. It shows runs that already have a label only if relabel is true.
// It returns the number of labels stored.
func Label(ctx context.Context, s *home.Session, loop string, relabel bool, ask Labeller) (int, error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return 0, err
	}
	evals, err := declaredEvals(p, loop)
	if err != nil {
		return 0, err
	}
	l, err := s.Home.Ledger(ctx)
	if err != nil {
		return 0, err
	}
	count := 0
	for _, eval := range evals {
		runs, err := l.Runs(ctx, ledger.RepoLoop{Repo: p.Key, Loop: eval.loop}, maxRunsToLabel)
		if err != nil {
			return count, err
		}
		cases := l.CaseStore(p.Key, eval.Question)
		for _, r := range slices.DeleteFunc(runs, hasNoResult) {
			labelled, err := cases.Has(ctx, r.ID)
			if err != nil {
				return count, err
			}
			if labelled && !relabel {
				continue
			}
			c, err := caseOfRun(ctx, s, l, r.ID)
			if err != nil {
				return count, err
			}
			if c.Diff == "" && c.Report == "" {
				continue
			}
			pass, more := ask(Unlabelled{Eval: eval.Eval, Case: c})
			if !more {
				return count, nil
			}
			if pass == nil {
				continue
			}
			if err := cases.Save(ctx, r.ID, c.JudgeInput, *pass); err != nil {
				return count, err
			}
			count++
		}
	}
	return count, nil
}

// hasNoResult reports whether a run has left nothing that a judge could be shown.
func hasNoResult(r run.Run) bool {
	finished := r.Outcome == run.Done || r.Outcome == run.Failed
	return !finished || r.Pruned || r.Steps == 0 || r.Level.Writes() && r.Checkpoint == ""
}

// caseOfRun returns what a judge would see of a run: the task, and either the diff or the report.
func caseOfRun(ctx context.Context, s *home.Session, l *ledger.Ledger, id run.ID) (run.Case, error) {
	c := run.Case{Name: "run " + string(id)}
	record, err := runlog.Read(ctx, l, id)
	if err != nil {
		return c, err
	}
	for _, event := range record.Events {
		if event.IsSubtask() {
			continue
		}
		switch data := event.Data.(type) {
		case run.Scanned:
			c.Task = job.TaskText(s.Home.Env, record.Spec(), data) + run.UserMessages(record.Events, true)
		case run.WorkFinished:
			c.Report = data.Report
		}
	}
	if !record.Level.Writes() {
		return c, nil
	}
	secrets, err := project.CheckpointSecrets(ctx, s, record)
	if err != nil {
		return c, err
	}
	diff, err := s.Store(record.Repo).Compare(record.Base, record.Checkpoint).Text(ctx)
	c.Report = ""
	c.Diff = secrets.Redact(diff)
	return c, err
}
