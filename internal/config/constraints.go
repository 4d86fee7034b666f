package config

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/checklist"
	"pawl/internal/run"
)

const (
	// constraintsHeading is the title of the section of a spec whose items are checked.
	constraintsHeading = "Constraints"
	// maxConstraintEvals limits the calls to the judge. If there are more constraints, each eval has several.
	maxConstraintEvals = 10
	// constraintQuestion says when to answer no, because a judge answers no to whatever a diff does not show.
	constraintQuestion = "Does the change keep to this constraint? It does, unless the diff breaks it or lacks " +
		"something that it requires: "
)

// WithConstraints returns evals together with those that check the constraints in the text of a spec.
func WithConstraints(evals []run.Eval, spec string) []run.Eval {
	constraints := checklist.Statements(spec, constraintsHeading)
	evals = slices.Clip(evals)
	perEval := max(1, (len(constraints)+maxConstraintEvals-1)/maxConstraintEvals)
	number := 0
	for group := range slices.Chunk(constraints, perEval) {
		eval := run.Eval{Question: constraintQuestion + strings.Join(group, " And also: ")}
		for eval.Name == "" || slices.ContainsFunc(evals, func(e run.Eval) bool { return e.Name == eval.Name }) {
			number++
			eval.Name = fmt.Sprint("constraint-", number)
		}
		evals = append(evals, eval)
	}
	return evals
}
