package readiness

import (
	"context"
	"encoding/json"
	"fmt"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// What L3 needs of a blocking eval's calibration.
const (
	AccuracyForL3             = 0.95
	casesForL3, eachKindForL3 = 20, 5
)

// Calibration is how well a judge answers one question. It is stored and printed, so its JSON names never change.
type Calibration struct {
	run.Eval
	Accuracy stats.Rate `json:"accuracy"`
	// FalsePasses are among the cases that should fail, and FalseFails among those that should pass.
	FalsePasses stats.Rate `json:"false_passes"`
	FalseFails  stats.Rate `json:"false_fails"`
	// ModelLabelled counts the cases whose label no person gave.
	ModelLabelled int     `json:"model_labelled"`
	Wrong         []Wrong `json:"wrong"`
	// Lacks is what it still needs for L3, or "".
	Lacks string `json:"lacks"`
}

// Wrong is a case that the judge got wrong, or did not answer.
type Wrong struct {
	Case       string `json:"case"`
	ShouldPass bool   `json:"should_pass"`
	Verdict    string `json:"verdict"`
}

// Calibrate compares verdicts with their cases. No verdict is wrong whatever the label: a judge that never answers is not half right.
func Calibrate(eval run.Eval, cases []run.Case, verdicts []run.Verdict) Calibration {
	c := Calibration{Eval: eval, Wrong: []Wrong{}}
	var good, falsePasses, falseFails int
	for i, labelled := range cases {
		v := verdicts[i]
		if v.Missing || v.Passed != labelled.Pass {
			c.Wrong = append(c.Wrong, Wrong{labelled.Name, labelled.Pass, v.String()})
		}
		if labelled.ByModel {
			c.ModelLabelled++
		}
		switch {
		case labelled.Pass && !v.Passed:
			good, falseFails = good+1, falseFails+1
		case labelled.Pass:
			good++
		case v.Passed:
			falsePasses++
		}
	}
	c.Accuracy, c.FalsePasses, c.FalseFails = stats.NewRate(len(cases)-len(c.Wrong), len(cases)), stats.NewRate(falsePasses, len(cases)-good), stats.NewRate(falseFails, good)
	switch {
	case len(cases) < casesForL3 || min(good, len(cases)-good) < eachKindForL3:
		c.Lacks = fmt.Sprintf("%d cases, with %d of each kind, where it has %d that should pass and %d that should fail", casesForL3, eachKindForL3, good, len(cases)-good)
	case c.Accuracy.Value < AccuracyForL3:
		c.Lacks = fmt.Sprintf("an accuracy of %.0f%%, where it has %s", 100*AccuracyForL3, c.Accuracy)
	}
	return c
}

// calibrationMemo goes by the question, the judge, and the name, which says where the cases are. A change of any voids it.
func calibrationMemo(eval run.Eval) string {
	return "calibration " + text.Digest(eval.Name, eval.Question, eval.Model)
}

// Store keeps the calibration for every loop of a repository that has the same eval.
func (c Calibration) Store(ctx context.Context, l *ledger.Ledger, repo string) error {
	c.Wrong = nil
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return l.SetMemo(ctx, ledger.Owner{Repo: repo}, calibrationMemo(c.Eval), string(data))
}

// uncalibrated says what each of a spec's blocking evals lacks.
func uncalibrated(ctx context.Context, l *ledger.Ledger, spec run.Spec) (lacks []string, err error) {
	for _, eval := range spec.Evals {
		c := Calibration{Lacks: "`pawl calibrate`, for this question and this judge"}
		memo, err := l.Memo(ctx, ledger.Owner{Repo: spec.Repo}, calibrationMemo(eval))
		if err == nil && memo != "" {
			err = json.Unmarshal([]byte(memo), &c)
		}
		if err != nil {
			return nil, err
		}
		if c.Lacks != "" && !eval.Advisory {
			lacks = append(lacks, fmt.Sprintf("of the eval %s: %s", eval.Name, c.Lacks))
		}
	}
	return lacks, nil
}
