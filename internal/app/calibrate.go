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
)

// Calibrated is what calibrate measured, and the run that paid for it.
type Calibrated struct {
	Evals []readiness.Calibration `json:"evals"`
	// Unlabelled names the evals that have no case.
	Unlabelled []string `json:"unlabelled"`
	Run        run.Run  `json:"run"`
}

// declaredEval is an eval of a loop. Its judge is named if the eval, the loop or a configuration names a model.
type declaredEval struct {
	run.Eval
	loop string
}

// evals returns the evals of a loop or, with no name, of all loops.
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
	seen := map[run.JudgeInput]run.Case{}
	cases = slices.DeleteFunc(cases, func(c run.Case) bool {
		first, copied := seen[c.JudgeInput]
		if seen[c.JudgeInput] = c; copied && first.Pass != c.Pass {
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
	if job.Spec, err = a.specAtHead(ctx, d, config.Loop{Level: run.L1, Budget: run.Budget{run.PerRun: *cmp.Or(budget, new(defaultCap))}, Prompt: strings.TrimSpace("calibrate " + loop)}); err != nil {
		return result, err
	}
	var trials []runner.LabelledEval
	result.Unlabelled = []string{}
	for _, eval := range evals {
		cases, err := a.cases(ctx, d, eval.Eval)
		switch {
		case err != nil:
			return result, err
		case len(cases) == 0:
			result.Unlabelled = append(result.Unlabelled, eval.Name)
		case !slices.Contains(job.Spec.Evals, eval.Eval):
			job.Spec.Evals, trials = append(job.Spec.Evals, eval.Eval), append(trials, runner.LabelledEval{Cases: cases})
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
