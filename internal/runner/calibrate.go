package runner

import (
	"cmp"
	"context"
	"fmt"

	"pawl/internal/readiness"
	"pawl/internal/run"
)

// LabelledEval is an eval, with the labelled cases that its judge is measured against.
type LabelledEval struct {
	run.Eval
	Cases []run.Case
}

// Calibrate measures the judges of some evals, and stores and returns each calibration that it completes.
// It is recorded as a run, so that its calls count against the same caps as those of any other run.
func (r *Runner) Calibrate(
	ctx context.Context, job Job, evals []LabelledEval,
) (run.Run, []readiness.Calibration, error) {
	var done []readiness.Calibration
	result, err := r.execute(ctx, job, func(ctx context.Context, p *pipeline) error {
		for _, eval := range evals {
			verdicts, err := judgeCases(ctx, p, eval)
			if err != nil {
				return err
			}
			calibration := readiness.Calibrate(eval.Eval, eval.Cases, verdicts)
			if err := calibration.Store(ctx, p.ledger, job.Spec.Repo); err != nil {
				return err
			}
			done = append(done, calibration)
		}
		return nil
	})
	return result, done, err
}

func judgeCases(ctx context.Context, p *pipeline, eval LabelledEval) (verdicts []run.Verdict, err error) {
	judge, redact := p.models.Judge(eval.Eval, p.journal.Spec().Caps), p.journal.RedactText
	for _, c := range eval.Cases {
		input := run.JudgeInput{Task: redact(c.Task), Diff: redact(c.Diff), Report: redact(c.Report)}
		asked := eval.Eval
		asked.Question = cmp.Or(c.Question, eval.Question)
		judged, err := judge.Evaluate(ctx, asked, input)
		if err != nil {
			return nil, err
		}
		judged.Name = fmt.Sprintf("%s on %s", eval.Name, c.Name)
		if err := p.journal.Add(ctx, judged); err != nil {
			return nil, err
		}
		verdicts = append(verdicts, judged.Verdict)
	}
	return verdicts, nil
}
