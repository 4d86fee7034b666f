package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// Calibrated is what calibrate measured, and the run that paid for it.
type Calibrated struct {
	Evals []readiness.Calibration `json:"evals"`
	// Unlabelled names the evals that have no case.
	Unlabelled []string `json:"unlabelled"`
	Run        run.Run  `json:"run"`
}

// declaredEval is an eval of a loop, with its judge named if anything declared does.
type declaredEval struct {
	run.Eval
	loop string
}

// evals returns those of a loop or, with no name, of all.
func (d declarations) evals(name string) (evals []declaredEval, err error) {
	names := []string{name}
	if name == "" {
		if names, err = config.LoopNames(d.root); err != nil {
			return nil, err
		}
	}
	for _, name := range names {
		loop, err := config.LoadLoop(d.root, name)
		if err != nil {
			return nil, err
		}
		for _, eval := range loop.Evals {
			eval.Model = cmp.Or(eval.Model, loop.Model, d.repoConfig.Model, d.userConfig.Model)
			evals = append(evals, declaredEval{eval, loop.Name})
		}
	}
	if evals == nil {
		return nil, errors.New("there is no eval to calibrate: add yes/no questions to a loop, like `evals: [Does every new function have a test?]`")
	}
	return evals, nil
}

// labelPrefix starts the names of the memos that hold a person's labels for a question.
func labelPrefix(eval run.Eval) string { return "case " + text.Digest(eval.Question) + " " }

// cases returns an eval's files, and then the runs that a person has labelled for its question.
func (a *App) cases(ctx context.Context, d declarations, eval run.Eval) ([]run.Case, error) {
	cases, err := config.LoadCases(d.repo.Root, eval.Name)
	if err != nil {
		return nil, err
	}
	labels, err := a.runner.Ledger.Memos(ctx, ledger.Owner{Repo: d.repo.Key}, labelPrefix(eval))
	for _, label := range labels {
		var c run.Case
		err = errors.Join(err, json.Unmarshal([]byte(label), &c))
		cases = append(cases, c)
	}
	// A copy is no further evidence.
	seen := map[run.Evidence]run.Case{}
	cases = slices.DeleteFunc(cases, func(c run.Case) bool {
		first, copied := seen[c.Evidence]
		if seen[c.Evidence] = c; copied && first.Pass != c.Pass {
			err = errors.Join(err, fmt.Errorf("the cases %s and %s of the eval %s differ only in `pass`: change or remove one", first.Name, c.Name, eval.Name))
		}
		return copied
	})
	return cases, err
}

// Calibrate measures the judges of a loop's evals, or of all loops', against their labelled cases.
func (a *App) Calibrate(ctx context.Context, loop string, budget *run.Money, watch Watcher) (result Calibrated, err error) {
	d, err := a.declarations(ctx)
	if err != nil {
		return result, err
	}
	evals, err := d.evals(loop)
	if err != nil {
		return result, err
	}
	job := runner.Job{Watch: watch}
	if job.Spec, err = a.specAtHead(ctx, d, config.Loop{Level: run.L1, Budget: run.Budget{run.PerRun: *cmp.Or(budget, new(5*run.Dollar))}, Prompt: strings.TrimSpace("calibrate " + loop)}); err != nil {
		return result, err
	}
	var trials []runner.Trial
	result.Unlabelled = []string{}
	for _, eval := range evals {
		cases, err := a.cases(ctx, d, eval.Eval)
		switch {
		case err != nil:
			return result, err
		case len(cases) == 0:
			result.Unlabelled = append(result.Unlabelled, eval.Name)
		case !slices.Contains(job.Spec.Evals, eval.Eval):
			job.Spec.Evals, trials = append(job.Spec.Evals, eval.Eval), append(trials, runner.Trial{Cases: cases})
		}
	}
	if trials == nil {
		return result, fmt.Errorf("no eval has a labelled case: label past runs with `pawl calibrate --label`, or write files under %s/evals/%s/", config.Dir, evals[0].Name)
	}
	job.Spec.Kind, job.Spec.Model, job.Spec.Gates = run.KindCalibrate, job.Spec.Evals[0].Model, nil
	if err := a.equip(ctx, d, &job); err != nil {
		return result, err
	}
	for i := range trials {
		trials[i].Eval = job.Spec.Evals[i]
	}
	if result.Run, result.Evals, err = a.runner.Calibrate(ctx, job, trials); err != nil {
		err = a.machineError(err)
	}
	result.Evals = append([]readiness.Calibration{}, result.Evals...)
	return result, err
}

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
		if event.Subtask() {
			continue
		}
		switch f := event.Fact.(type) {
		case run.RoundBegan:
			if c.Task == "" {
				c.Task = runner.TaskOf(f.Prompt) + run.FollowUps(record.Events)
			}
		case run.Worked:
			c.Report = f.Report
		}
	}
	if err == nil && r.Level.Writes() {
		c.Report = ""
		c.Diff, err = a.store(r.Repo).ReadableDiff(ctx, r.Base, r.Checkpoint)
	}
	if c.Diff+c.Report != "" {
		c.Name = "run " + string(r.ID)
	}
	return c, err
}
