package tool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// The tools in this file delegate work to other tasks or to the user. Each passes on its call's position in the
// conversation, which identifies the work again after a resume.

// These are the names of the tools that delegate work.
const (
	DelegateName = "delegate"
	PlanName     = "plan"
	SpecName     = "spec"
)

// Mode says how the agent runs a call.
type Mode int

const (
	// Direct calls do the work themselves, and count against the agent's own time.
	Direct Mode = iota
	// Sequential calls delegate work, and run one at a time.
	Sequential
	// Parallel calls delegate work, and run together with adjacent parallel calls.
	Parallel
)

func alwaysSequential(json.RawMessage) Mode { return Sequential }

// Delegates reports whether a call delegates work.
func Delegates(call run.ToolCall) bool {
	return call.Name == DelegateName || call.Name == PlanName || call.Name == SpecName
}

type delegateInput struct{ Agent, Task string }

// Delegate returns the tool that starts a subagent. If writes is false, every subagent is read-only.
func Delegate(
	agents []run.Subagent, writes bool,
	start func(ctx context.Context, position string, agent run.Subagent, task string) (string, error),
) Tool {
	var description strings.Builder
	description.WriteString("Give a task to a subagent, and get its summary. " +
		"It has a fresh context, and knows only what you write here. " +
		"Calls to read-only ones that stand together in a reply run in parallel. " +
		"One that does not finish leaves no change. The agents:")
	var names []string
	for _, agent := range agents {
		access := "read-only"
		if writes && agent.Writes() {
			access = "changes files"
		}
		fmt.Fprintf(&description, "\n- %s (%s, %s): %s",
			agent.Name, access, text.Count(agent.Steps, "step"), text.FirstLine(agent.Instructions, 200))
		names = append(names, agent.Name)
	}
	find := func(in delegateInput) int { return slices.Index(names, strings.ToLower(in.Agent)) }

	t := define(definition{
		name:        DelegateName,
		description: description.String(),
		properties:  `"agent":{"type":"string"},"task":{"type":"string"}`,
		required:    []string{"agent", "task"},
	}, func(ctx context.Context, call invocation, in delegateInput) (string, error) {
		i := find(in)
		if i < 0 {
			return "", fmt.Errorf("there is no subagent %.64q: use one of %s", in.Agent, strings.Join(names, ", "))
		}
		if strings.TrimSpace(in.Task) == "" {
			return "", errors.New("the task is empty")
		}
		return start(ctx, call.position, agents[i], in.Task)
	})
	t.mode = func(input json.RawMessage) Mode {
		var in delegateInput
		if writes && json.Unmarshal(input, &in) == nil && find(in) >= 0 && agents[find(in)].Writes() {
			return Sequential
		}
		return Parallel
	}
	return t
}

const stringList = `{"type":"array","items":{"type":"string"}}`

// Plan returns the tool with which a supervisor submits a plan.
// runPlan gets only a valid plan, with the tasks in an order in which they can run.
func Plan(runPlan func(ctx context.Context, plan run.Planned) (string, error)) Tool {
	t := define(definition{
		name: PlanName,
		description: fmt.Sprintf("Submit the plan, once, with at most %d tasks. ", run.MaxPlanTasks) +
			"The runner carries them out and returns how each ended. task is all that its worker is told beside the goal. " +
			"gate is a shell command that fails now and exits 0 once the task is done; it must then pass to the end. " +
			"evals are yes/no questions for a judge who sees the task's diff. A task with neither must change a file. " +
			"after lists the ids that must be done first.",
		properties: `"tasks":{"type":"array","items":{"type":"object","properties":{` +
			`"id":{"type":"string"},"task":{"type":"string"},"gate":{"type":"string"},` +
			`"evals":` + stringList + `,"after":` + stringList + `},"required":["id","task"]}}`,
		required: []string{"tasks"},
	}, func(ctx context.Context, call invocation, in struct{ Tasks []run.PlanItem }) (string, error) {
		ordered, err := run.OrderPlan(in.Tasks)
		if err != nil {
			return "", fmt.Errorf("refused: %w", err)
		}
		return runPlan(ctx, run.Planned{Call: call.position, Tasks: ordered})
	})
	t.mode = alwaysSequential
	return t
}

// Spec returns the tool with which an interviewer submits the spec.
func Spec(submit func(ctx context.Context, position string, draft run.Draft) (string, error)) Tool {
	t := define(definition{
		name: SpecName,
		description: "Submit the spec for the user to confirm. name is a few words for its file. " +
			"paths are globs for all that may change; leave them out to allow any. " +
			"gates are shell commands that fail now and exit 0 once the goal is met. " +
			"One may name a test that the agent is to write, but its programs must be installed. " +
			"The repository's own are run anyway. evals are yes/no questions for a judge who sees the diff. " +
			"Give features only if the work is too large for one review: each becomes a branch of its own, in order. " +
			"A feature's after has the titles of the earlier features that it needs.",
		properties: `"name":{"type":"string"},"goal":{"type":"string"},"constraints":` + stringList +
			`,"non_goals":` + stringList + `,"paths":` + stringList + `,"gates":` + stringList + `,"evals":` + stringList +
			`,"features":{"type":"array","items":{"type":"object","properties":{"title":{"type":"string"},` +
			`"goal":{"type":"string"},"gates":` + stringList + `,"evals":` + stringList + `,"after":` + stringList +
			`},"required":["title","goal","gates"]}}`,
		required: []string{"name", "goal", "gates"},
	}, func(ctx context.Context, call invocation, draft run.Draft) (string, error) {
		return submit(ctx, call.position, draft)
	})
	t.mode = alwaysSequential
	return t
}
