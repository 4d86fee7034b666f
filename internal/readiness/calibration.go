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

const (
	// AccuracyForL3 is the accuracy that L3 needs of the judge of a blocking eval.
	AccuracyForL3 = 0.95
	// casesForL3 is the number of cases on which that accuracy must be based.
	casesForL3 = 20
	// casesOfEachKindForL3 is the minimum both of cases that should pass and of cases that should fail.
	casesOfEachKindForL3 = 5
)

// Calibration says how well a judge answers one question. It is stored and printed, so its JSON names never change.
type Calibration struct {
	run.Eval
	Accuracy stats.Rate `json:"accuracy"`
	// FalsePasses is the rate of passes among the cases that should fail.
	FalsePasses stats.Rate `json:"false_passes"`
	// FalseFails is the rate of failures among the cases that should pass.
	FalseFails stats.Rate `json:"false_fails"`
	// ModelLabelled is the number of cases that a model labelled, and not the user.
	ModelLabelled int         `json:"model_labelled"`
	Wrong         []WrongCase `json:"wrong"`
	// Missing says what the calibration still needs for L3. It is empty if nothing is missing.
	Missing string `json:"lacks"`
}

// WrongCase is a case that the judge got wrong or did not answer.
type WrongCase struct {
	Case       string `json:"case"`
	ShouldPass bool   `json:"should_pass"`
	Verdict    string `json:"verdict"`
}

// Calibrate compares each verdict with the label of its case. A missing verdict is wrong whatever the label is,
// because a judge that never answers is not right half of the time.
func Calibrate(eval run.Eval, cases []run.Case, verdicts []run.Verdict) Calibration {
	c := Calibration{Eval: eval, Wrong: []WrongCase{}}
	var shouldPass, shouldFail, falsePasses, falseFails int
	for i, labelled := range cases {
		verdict := verdicts[i]
		if verdict.Missing || verdict.Passed != labelled.Pass {
			wrong := WrongCase{Case: labelled.Name, ShouldPass: labelled.Pass, Verdict: verdict.String()}
			c.Wrong = append(c.Wrong, wrong)
		}
		if labelled.ModelLabelled {
			c.ModelLabelled++
		}
		if labelled.Pass {
			shouldPass++
		} else {
			shouldFail++
		}
		switch {
		case labelled.Pass && !verdict.Passed:
			falseFails++
		case !labelled.Pass && verdict.Passed:
			falsePasses++
		}
	}
	c.Accuracy = stats.NewRate(len(cases)-len(c.Wrong), len(cases))
	c.FalsePasses = stats.NewRate(falsePasses, shouldFail)
	c.FalseFails = stats.NewRate(falseFails, shouldPass)
	switch {
	case len(cases) < casesForL3 || min(shouldPass, shouldFail) < casesOfEachKindForL3:
		c.Missing = fmt.Sprintf("%d cases, with %d of each kind, but it has %d that should pass and %d that should fail",
			casesForL3, casesOfEachKindForL3, shouldPass, shouldFail)
	case c.Accuracy.Value < AccuracyForL3:
		c.Missing = fmt.Sprintf("an accuracy of %.0f%%, but it has %s", 100*AccuracyForL3, c.Accuracy)
	}
	return c
}

// calibrationMemo returns the name under which the ledger keeps an eval's calibration. It covers the question, the
// judge, and the eval's name, which says where the cases are. A change to any of them voids the calibration.
func calibrationMemo(eval run.Eval) string {
	return "calibration " + text.Digest(eval.Name, eval.Question, eval.Model)
}

// Store saves the calibration for all the loops of a repository that have the same eval.
func (c Calibration) Store(ctx context.Context, l *ledger.Ledger, repo string) error {
	c.Wrong = nil
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return l.SetMemo(ctx, ledger.RepoLoop{Repo: repo}, calibrationMemo(c.Eval), string(data))
}

// uncalibrated says what each of a spec's blocking evals still needs for L3.
func uncalibrated(ctx context.Context, l *ledger.Ledger, spec run.Spec) ([]string, error) {
	var missing []string
	for _, eval := range spec.Evals {
		if eval.Advisory {
			continue
		}
		var c Calibration
		stored, err := readMemo(ctx, l, ledger.RepoLoop{Repo: spec.Repo}, calibrationMemo(eval), &c)
		if err != nil {
			return nil, err
		}
		if !stored {
			c.Missing = text.Command("calibrate") + ", for this question and this judge"
		}
		if c.Missing != "" {
			missing = append(missing, fmt.Sprintf("for the eval %s: %s", eval.Name, c.Missing))
		}
	}
	return missing, nil
}
