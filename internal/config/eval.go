package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
	"pawl/internal/text"
)

const maxEvals = 20

// AddEval checks eval and appends it to evals. An eval without a name is named after its question.
func AddEval(evals []run.Eval, eval run.Eval) ([]run.Eval, error) {
	eval.Question = strings.TrimSpace(eval.Question)
	slug, digest := text.Slug(eval.Question), text.Digest(eval.Question)
	eval.Name = strings.ToLower(cmp.Or(eval.Name, slug, digest[:8]))
	sameName := func(e run.Eval) bool { return e.Name == eval.Name }
	if i := slices.IndexFunc(evals, sameName); i >= 0 && evals[i].Question != eval.Question && eval.Name == slug {
		eval.Name += "-" + digest[:4] // Two different questions may start with the same words.
	}
	switch {
	case eval.Question == "":
		return evals, errors.New("the question is missing: write one that has a yes or a no for its answer")
	case slices.ContainsFunc(evals, sameName):
		return evals, fmt.Errorf("there is an eval named %q already", eval.Name)
	case len(evals) == maxEvals:
		return evals, fmt.Errorf("there may be at most %d evals", maxEvals)
	default:
		return append(evals, eval), nil
	}
}

// evals returns a list of evals.
func evals(target *[]run.Eval) value {
	items := sequence{item: func() value { return evalItem(target) }}
	return renamed{constrained{items, atMostItems(maxEvals)}, "list of questions or mappings"}
}

// evalItem returns a question or a table, which is appended to target as an eval.
func evalItem(target *[]run.Eval) value {
	var eval run.Eval
	question := one(&eval.Question, sentenceType)
	keys := []key{
		{
			name:     "question",
			value:    question,
			about:    "A question that the judge must answer with yes. An item may also be just the question.",
			required: true,
			example:  "Is it easy to read?",
		},
		{
			name:      "name",
			value:     one(&eval.Name, evalNameType),
			about:     "The eval's name. Its calibration cases are in `.pawl/evals/NAME/`.",
			byDefault: "the first words of the question",
			example:   "scope",
		},
		{
			name:      "model",
			value:     one(&eval.Model, modelType),
			about:     "The model that judges.",
			byDefault: "the run's model",
		},
		{
			name:      "advisory",
			value:     one(&eval.Advisory, boolType),
			about:     "With `true`, a no is reported but does not block the result.",
			byDefault: "`false`",
		},
	}
	return then(shortOrLong{short: question, long: tableOf(keys)}, func() (err error) {
		*target, err = AddEval(*target, eval)
		return err
	})
}

var evalNameType = scalarType[string]{
	name: "string",
	parse: func(s string) (string, error) {
		return checkPattern(s, fileName.String(), "a name of letters, digits, dots, dashes and underscores")
	},
	// The schema lists the ASCII characters that are not allowed, because not every editor supports \pL.
	schema: func() *jsonschema.Schema {
		return unsignedTextSchema(`^[^\s!-/:-@\[-\x60{-~][^\s!-,/:-@\[-^\x60{-~]*$`)
	},
}
