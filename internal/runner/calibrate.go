package runner

import (
	"context"
	"fmt"

	"pawl/internal/readiness"
	"pawl/internal/run"
)

// Trial is an eval, with the cases that its judge is measured against.
type Trial struct {
	run.Eval
	Cases []run.Case
}

// Calibrate measures judges. It is a run, with no stage but its admission, so that its calls are under the same caps as any other's.
// It returns the calibrations that it completed, and has stored those.
func (r *Runner) Calibrate(ctx context.Context, job Job, trials []Trial) (result run.Run, done []readiness.Calibration, err error) {
	result, err = r.execute(ctx, job, func(e *execution, ctx context.Context) error {
		for _, trial := range trials {
			judge, verdicts := e.main.judgeFor(trial.Eval), make([]run.Verdict, len(trial.Cases))
			for i, c := range trial.Cases {
				c.Task, c.Diff, c.Report = e.Secrets.Redact(c.Task), e.Secrets.Redact(c.Diff), e.Secrets.Redact(c.Report)
				judged, err := judge.Ask(ctx, trial.Eval, c.Evidence)
				if err != nil {
					return err
				}
				judged.Name = fmt.Sprintf("%s on %s", trial.Name, c.Name)
				if err := e.record(ctx, judged); err != nil {
					return err
				}
				verdicts[i] = judged.Verdict
			}
			calibration := readiness.Calibrate(trial.Eval, trial.Cases, verdicts)
			if err := calibration.Store(ctx, e.Ledger, e.Spec.Repo); err != nil {
				return err
			}
			done = append(done, calibration)
		}
		return nil
	})
	return result, done, err
}
