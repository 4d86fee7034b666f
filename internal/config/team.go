package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
)

var parseName = matching(nameForm, "a name of up to 32 letters, digits, dashes and underscores")

// subagentTools are the built-in tools that a subagent can have.
var subagentTools = []string{"read", "search", "shell", "edit", "write", "skill"}

func builtInSubagents() []string { return []string{"researcher", "implementer"} }

// Subagent returns the one that is built in under a name, or else an empty one.
func Subagent(name string) run.Subagent {
	agent := run.Subagent{Name: strings.ToLower(name), Steps: run.TaskSteps}
	switch agent.Name {
	case "researcher":
		agent.Instructions = "Find out what is asked, and report it with the paths and lines that show it. Say what you could not find."
		agent.Tools = []string{"read", "search", "shell", "skill"}
	case "implementer":
		agent.Instructions = "Make the change that is asked for and no other, check it, and report what you changed."
	}
	return agent
}

// CheckSubagents says what is wrong with some subagents, whose parent has extra tools beside the built-in ones.
func CheckSubagents(agents []run.Subagent, extra []string) (err error) {
	known := slices.Concat(subagentTools, extra)
	for i, agent := range agents {
		_, fault := parseName(agent.Name)
		switch unknown := slices.IndexFunc(agent.Tools, func(name string) bool { return !slices.Contains(known, name) }); {
		case fault != nil:
		case slices.ContainsFunc(agents[:i], func(other run.Subagent) bool { return other.Name == agent.Name }):
			fault = errors.New("it is given twice")
		case agent.Instructions == "":
			fault = errors.New("`instructions` is missing: only researcher and implementer are built in")
		case unknown >= 0:
			fault = fmt.Errorf("it can have no tool %q. %s", agent.Tools[unknown], suggest(agent.Tools[unknown], known))
		case len(agent.Gates) > 0 && !agent.Writes():
			fault = errors.New("it has gates, and neither edit nor write among its tools")
		}
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("the subagent %s: %w", agent.Name, fault))
		}
	}
	return err
}

// subagents reads settings by name, or a list of the names of built-in ones.
func subagents(target *[]run.Subagent) reader {
	named := entries(func(name string) reader {
		agent := Subagent(name)
		return then(object(fields{
			"instructions": value(&agent.Instructions, anyText),
			"model":        value(&agent.Model, ParseModel),
			"effort":       value(&agent.Effort, ParseEffort),
			"tools":        replacing(&agent.Tools, anyText),
			"steps":        value(&agent.Steps, ParseCount),
			"tokens":       value(&agent.Tokens, ParseCount),
			"budget": func(d *decoder, node ast.Node) error {
				agent.Budget = new(run.Money)
				if node.Type() == ast.MappingType {
					return object(fields{"run": value(agent.Budget, run.ParseMoney)})(d, node)
				}
				return value(agent.Budget, run.ParseMoney)(d, node)
			},
			"gates": gates(&agent.Gates),
			"evals": evals(&agent.Evals),
		}), func() error {
			*target = append(*target, agent)
			return nil
		})
	})
	return func(d *decoder, node ast.Node) error {
		if node.Type() == ast.MappingType {
			return named(d, node)
		}
		return list(target, func(name string) (run.Subagent, error) { return Subagent(name), nil })(d, node)
	}
}

// replacing is list for a key whose empty list differs from its absence.
func replacing[T any](target *[]T, parse func(string) (T, error)) reader {
	return func(d *decoder, node ast.Node) error {
		*target = []T{}
		return list(target, parse)(d, node)
	}
}

// WithBuiltIn adds the built-in subagents that are not among some, if there are any.
func WithBuiltIn(agents []run.Subagent) []run.Subagent {
	for _, name := range builtInSubagents() {
		if agents != nil && !slices.ContainsFunc(agents, func(a run.Subagent) bool { return a.Name == name }) {
			agents = append(slices.Clip(agents), Subagent(name))
		}
	}
	return agents
}
