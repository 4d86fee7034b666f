package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/config"
	"pawl/internal/git"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/ledger"
	"pawl/internal/project"
	"pawl/internal/readiness"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// Calibrated is what a calibration measured, and the run that paid for it.
type Calibrated struct {
	Evals []readiness.Calibration `json:"evals"`
	// Unlabelled lists the evals that have no cases.
	Unlabelled []string `json:"unlabelled"`
	Run        run.Run  `json:"run"`
}

// Calibrate compares the judges of a loop's evals with their labelled cases. If loop is empty, it covers all loops.
// If budget is nil, the run has the default cap.
func Calibrate(
	ctx context.Context, s *home.Session, loop string, budget *run.Money, watch runlog.Watcher,
) (Calibrated, error) {
	p, err := project.Load(ctx, s)
	if err != nil {
		return Calibrated{}, err
	}
	evals, err := declaredEvals(p, loop)
	if err != nil {
		return Calibrated{}, err
	}
	builder := job.NewBuilder(s, p)
	spec, err := builder.SpecAtHead(ctx, config.Loop{
		Level:  run.L1,
		Budget: run.Budget{run.PerRun: *cmp.Or(budget, new(job.DefaultCap))},
		Prompt: strings.TrimSpace("calibrate " + loop),
	})
	if err != nil {
		return Calibrated{}, err
	}
	r, err := s.Home.Runner(ctx)
	if err != nil {
		return Calibrated{}, err
	}

	result := Calibrated{Evals: []readiness.Calibration{}, Unlabelled: []string{}}
	var labelled []runner.LabelledEval
	for _, eval := range evals {
		cases, err := loadCases(ctx, r.Ledger, p.Repo, eval.Eval)
		switch {
		case err != nil:
			return result, err
		case len(cases) == 0 && eval.isSupervisors():
			if len(evals) == 1 {
				return result, errNoEval
			}
		case len(cases) == 0:
			result.Unlabelled = append(result.Unlabelled, eval.Name)
		case !slices.Contains(spec.Evals, eval.Eval):
			spec.Evals = append(spec.Evals, eval.Eval)
			labelled = append(labelled, runner.LabelledEval{Cases: cases})
		}
	}
	if len(labelled) == 0 {
		return result, fmt.Errorf("no eval has a labelled case: label past runs with `%s calibrate --label`, "+
			"or write files under %s/evals/%s/", text.Program, config.Dir, evals[0].Name)
	}

	spec.Kind = run.KindCalibrate
	spec.Model = spec.Evals[0].Model
	spec.Gates = nil
	j := runner.Job{Spec: spec, Watch: watch}
	if err := builder.ResolveDependencies(ctx, &j); err != nil {
		return result, err
	}
	for i := range labelled {
		labelled[i].Eval = j.Spec.Evals[i] // Resolving the job has given each eval its judge's full name.
	}
	calibrationRun, calibrations, err := r.Calibrate(ctx, j, labelled)
	result.Run = calibrationRun
	result.Evals = append(result.Evals, calibrations...)
	if err != nil {
		return result, s.Home.WriteError(err)
	}
	return result, nil
}

var errNoEval = errors.New("there is no eval to calibrate: " +
	"add yes/no questions to a loop, like `evals: [Does every new function have a test?]`, " +
	"or label those that supervisors have written with the flag --label")

// loopEval is an eval of a loop. Its model is set if the eval, the loop or a configuration specifies one.
type loopEval struct {
	run.Eval
	loop string
}

// declaredEvals returns the evals of a loop, or those of all loops and of supervisors if loopName is empty.
// It returns at least one.
func declaredEvals(p *project.Project, loopName string) ([]loopEval, error) {
	names := []string{loopName}
	if loopName == "" {
		var err error
		if names, err = config.LoopNames(p.Root); err != nil {
			return nil, err
		}
	}
	var evals []loopEval
	for _, name := range names {
		loop, err := config.LoadLoop(p.Root, name)
		if err != nil {
			return nil, err
		}
		for _, eval := range loop.Evals {
			eval.Model = cmp.Or(eval.Model, loop.Model, p.DefaultModel())
			evals = append(evals, loopEval{Eval: eval, loop: loop.Name})
		}
	}
	if loopName == "" {
		evals = append(evals, supervisorEval(p))
	}
	if len(evals) == 0 {
		return nil, errNoEval
	}
	return evals, nil
}

// loadCases returns the cases in an eval's files, followed by the runs that the user has labelled for its question.
func loadCases(ctx context.Context, l *ledger.Ledger, repo *git.Repo, eval run.Eval) ([]run.Case, error) {
	cases, err := config.LoadCases(repo.Root, eval.Name)
	if err != nil {
		return nil, err
	}
	labelled, err := l.CaseStore(repo.Key, eval.Question).List(ctx)
	if err != nil {
		return nil, err
	}
	return withoutDuplicates(slices.Concat(cases, labelled), eval.Name)
}

// withoutDuplicates drops each case that shows the judge the same input as an earlier case, because a copy adds no
// evidence. It returns an error for copies whose labels disagree.
func withoutDuplicates(cases []run.Case, evalName string) ([]run.Case, error) {
	var (
		unique []run.Case
		errs   []error
	)
	type shown struct {
		run.JudgeInput
		question string
	}
	seen := map[shown]run.Case{}
	for _, c := range cases {
		previous, isCopy := seen[shown{c.JudgeInput, c.Question}]
		seen[shown{c.JudgeInput, c.Question}] = c
		if !isCopy {
			unique = append(unique, c)
		} else if previous.Pass != c.Pass {
			errs = append(errs, fmt.Errorf("the cases %s and %s of the eval %s differ only in `pass`: "+
				"change or remove one", previous.Name, c.Name, evalName))
		}
	}
	return unique, errors.Join(errs...)
}
