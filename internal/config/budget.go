package config

import (
	"errors"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
)

// The defaults of the key `run` in a budget.
const (
	noRunCap       = "no cap"
	requiredRunCap = ""
)

// budget returns a table of caps by period. runCap documents the default cap for one run.
func budget(target *run.Budget, runCap string) value {
	capFor := func(period run.Period) value {
		return scalar{name: moneyType.name, newSchema: moneyType.schema, set: func(s string) (err error) {
			if *target == nil {
				*target = run.Budget{}
			}
			(*target)[period], err = run.ParseMoney(s)
			return err
		}}
	}
	caps := tableOf([]key{
		{
			name:      string(run.PerRun),
			value:     capFor(run.PerRun),
			about:     "The cap for one run.",
			required:  runCap == requiredRunCap,
			byDefault: runCap,
		},
		{
			name:      string(run.PerDay),
			value:     capFor(run.PerDay),
			about:     "The cap for a calendar day, in UTC.",
			byDefault: "no cap",
		},
		{
			name:      string(run.PerWeek),
			value:     capFor(run.PerWeek),
			about:     "The cap for a calendar week, which starts on Monday, in UTC.",
			byDefault: "no cap",
		},
		{
			name:      string(run.PerMonth),
			value:     capFor(run.PerMonth),
			about:     "The cap for a calendar month, in UTC.",
			byDefault: "no cap",
		},
	})
	return customReader{constrained{caps, notBlank}, func(d *decoder, node ast.Node) error {
		if node.Type() != ast.MappingType {
			return errors.New("name the period of each cap, like {run: $3, day: $10}")
		}
		return caps.read(d, node)
	}}
}
