package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/run"
)

// builtInTools are the built-in tools that a subagent can have.
var builtInTools = []string{"read", "search", "shell", "edit", "write", "skill"}

var builtInSubagents = []string{"researcher", "implementer"}

// NewSubagent returns a subagent with default settings. Only the built-in subagents have default instructions.
func NewSubagent(name string) run.Subagent {
	agent := run.Subagent{Name: strings.ToLower(name), Steps: run.TaskSteps}
	switch agent.Name {
	case "researcher":
		agent.Instructions = "Find out what is asked, and report it with the paths and lines that show it. " +
			"Say what you could not find."
		agent.Tools = []string{"read", "search", "shell", "skill"}
	case "implementer":
		agent.Instructions = "Make the change that is asked for and no other, check it, and report what you changed."
	}
	return agent
}

// WithBuiltInSubagents returns agents plus each built-in subagent that is not among them. If agents is nil, the run
// does not delegate, and the result is nil too.
func WithBuiltInSubagents(agents []run.Subagent) []run.Subagent {
	if agents == nil {
		return nil
	}
	for _, name := range builtInSubagents {
		if !hasSubagent(agents, name) {
			agents = append(slices.Clip(agents), NewSubagent(name))
		}
	}
	return agents
}

func hasSubagent(agents []run.Subagent, name string) bool {
	return slices.ContainsFunc(agents, func(a run.Subagent) bool { return a.Name == name })
}

// SubagentTools returns the tools that a subagent can have in a run with the given MCP servers.
func SubagentTools(servers []run.MCPServer) []string {
	return slices.Concat(builtInTools, mcpToolNames(servers))
}

// CheckSubagents returns an error for each subagent that cannot run. tools lists the tools that a subagent can have.
func CheckSubagents(agents []run.Subagent, tools []string) error {
	var errs []error
	for _, agent := range agents {
		if agent.Instructions == "" {
			errs = append(errs, fmt.Errorf("the subagent %[1]s: `instructions` is missing: give them, "+
				"or write .claude/agents/%[1]s.md. Only researcher and implementer are built in", agent.Name))
		}
	}
	return errors.Join(append(errs, checkSubagents(agents, tools))...)
}

// checkSubagents is like [CheckSubagents], but accepts a subagent that has no instructions.
func checkSubagents(agents []run.Subagent, tools []string) error {
	var errs []error
	for i, agent := range agents {
		if err := checkSubagent(agent, agents[:i], tools); err != nil {
			errs = append(errs, fmt.Errorf("the subagent %s: %w", agent.Name, err))
		}
	}
	return errors.Join(errs...)
}

func checkSubagent(agent run.Subagent, earlier []run.Subagent, tools []string) error {
	if _, err := parseName(agent.Name); err != nil {
		return err
	}
	if hasSubagent(earlier, agent.Name) {
		return errors.New("it is given twice")
	}
	for _, tool := range agent.Tools {
		if !slices.Contains(tools, tool) {
			return fmt.Errorf("it cannot have the tool %q. %s", tool, suggest(tool, tools))
		}
	}
	if len(agent.Gates) > 0 && !agent.Writes() {
		return errors.New("it has gates, and neither edit nor write among its tools")
	}
	return nil
}

// subagents returns a list of names, or a mapping from names to settings.
func subagents(target *[]run.Subagent) value {
	return shortOrLong{
		short: renamed{list(target, subagentNameType), "list of names"},
		long:  byName(namePattern, func(name string) value { return subagent(target, name) }),
	}
}

// subagentNameType parses any name, because [CheckSubagents] has a better message for an invalid one.
var subagentNameType = scalarType[run.Subagent]{
	parse:  func(name string) (run.Subagent, error) { return NewSubagent(name), nil },
	schema: func() *jsonschema.Schema { return stringSchema(namePattern) },
}

var subagentToolType = scalarType[string]{
	name:   "tool name",
	parse:  parseString,
	schema: func() *jsonschema.Schema { return stringSchema("") },
}

// subagent returns the table of one subagent, which is appended to target.
func subagent(target *[]run.Subagent, name string) value {
	agent := NewSubagent(name)
	instructions := then(one(&agent.Instructions, sentenceType), func() error {
		if agent.Instructions == "" {
			return errors.New("the text is empty: give one, or remove the key")
		}
		return nil
	})
	keys := []key{
		{
			name:      "instructions",
			value:     instructions,
			about:     "What the subagent is for, and how it should work.",
			byDefault: "those in `.claude/agents/NAME.md`, or the built-in ones of `researcher` and `implementer`",
			example:   "Write database migrations.",
		},
		{
			name:      "model",
			value:     one(&agent.Model, modelType),
			about:     "The subagent's model.",
			byDefault: "the run's model",
		},
		{
			name:      "effort",
			value:     one(&agent.Effort, effortType),
			about:     "How hard the subagent's model thinks.",
			byDefault: "the run's effort",
		},
		{
			name:  "tools",
			value: nonNilList(&agent.Tools, subagentToolType),
			about: "Which of its parent's tools the subagent has. Without `edit` and `write` it is read-only, " +
				"like `researcher`.",
			byDefault: "all but `ask_human`, `delegate` and `plan`",
			example:   "[read, search]",
		},
		{
			name:      "steps",
			value:     count(&agent.Steps),
			about:     "The maximum number of model calls. A subagent has one round.",
			byDefault: "20",
		},
		{
			name:      "tokens",
			value:     count(&agent.Tokens),
			about:     "The maximum number of input and output tokens, cached or not.",
			byDefault: "no limit of its own",
		},
		{
			name:      "budget",
			value:     subagentBudget(&agent),
			about:     "The cap for one delegated task. The spend also counts against the run's caps.",
			byDefault: "what the run has left, shared equally with its parent and with subagents that start together",
			example:   "$1",
		},
		{
			name:      "gates",
			value:     gates(&agent.Gates),
			about:     "Commands that must exit 0 after the subagent's change. With gates or evals, it gets one repair.",
			byDefault: "none",
			example:   "make check-migrations",
		},
		{
			name:      "evals",
			value:     evals(&agent.Evals),
			about:     "Yes/no questions that a judge answers about the subagent's result.",
			byDefault: "none",
		},
	}
	return then(tableOf(keys), func() error {
		*target = append(*target, agent)
		return nil
	})
}

func subagentBudget(agent *run.Subagent) value {
	var limit run.Money
	amount := one(&limit, moneyType)
	return before(func() { agent.Budget = &limit }, shortOrLong{
		short: amount,
		long: tableOf([]key{{
			name:      "run",
			value:     amount,
			about:     "The cap for one delegated task. `budget: $1` is short for `budget: {run: $1}`.",
			byDefault: "$0",
		}}),
	})
}
