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

// The tools in this file hand work to other tasks, or to a person. Each is told the
// place of its call in the conversation, by which it finds that work again after a resume.

// The names of those tools.
const (
	DelegateName = "delegate"
	PlanName     = "plan"
	SpecName     = "spec"
)

// Pace is how a call runs.
type Pace int

const (
	// Timed is a call on the agent's own clock.
	Timed Pace = iota
	// Alone hands work over, and waits for it.
	Alone
	// Together does that beside the neighbouring calls of its kind.
	Together
)

// HandsOver reports whether any of the calls hands work over.
func HandsOver(calls []run.ToolCall) bool {
	return slices.ContainsFunc(calls, func(c run.ToolCall) bool { return c.Name == DelegateName || c.Name == PlanName || c.Name == SpecName })
}

type placeKey struct{}

func handOver[Input any](name, description, properties string, required []string, fn func(ctx context.Context, place string, in Input) (string, error)) Tool {
	t := define(name, description, properties, required, func(_ *Set, ctx context.Context, in Input) (string, error) {
		place, _ := ctx.Value(placeKey{}).(string)
		return fn(ctx, place, in)
	})
	t.pace = func(json.RawMessage) Pace { return Alone }
	return t
}

type delegateInput struct{ Agent, Task string }

// Delegate returns the tool that starts a subagent. Without writes, none of them changes a file.
func Delegate(agents []run.Subagent, writes bool, start func(ctx context.Context, place string, agent run.Subagent, task string) (string, error)) Tool {
	description := "Give a task to a subagent, and get its summary. It has a fresh context, and knows only what you write here. " +
		"Calls to read-only ones that stand together in a reply run in parallel. One that does not finish leaves no change. The agents:"
	var names, listed []string
	for _, agent := range agents {
		rights := "read-only"
		if writes && agent.Writes() {
			rights = "changes files"
		}
		listed = append(listed, fmt.Sprintf("\n- %s (%s, %s): %s", agent.Name, rights, text.Count(agent.Steps, "step"), text.Line(agent.Instructions, 200)))
		names = append(names, agent.Name)
	}
	find := func(in delegateInput) int { return slices.Index(names, strings.ToLower(in.Agent)) }
	t := handOver(DelegateName, description+strings.Join(listed, ""), `"agent":{"type":"string"},"task":{"type":"string"}`, []string{"agent", "task"},
		func(ctx context.Context, place string, in delegateInput) (string, error) {
			switch i := find(in); {
			case i < 0:
				return "", fmt.Errorf("there is no subagent %.64q: use one of %s", in.Agent, strings.Join(names, ", "))
			case strings.TrimSpace(in.Task) == "":
				return "", errors.New("the task is empty")
			default:
				return start(ctx, place, agents[i], in.Task)
			}
		})
	t.pace = func(input json.RawMessage) Pace {
		var in delegateInput
		if json.Unmarshal(input, &in) == nil && find(in) >= 0 && writes && agents[find(in)].Writes() {
			return Alone
		}
		return Together
	}
	return t
}

const stringList = `{"type":"array","items":{"type":"string"}}`

// Plan returns the tool by which a supervisor submits a plan. carryOut gets only one that is valid, in the order in which it can run.
func Plan(carryOut func(ctx context.Context, plan run.Planned) (string, error)) Tool {
	return handOver(PlanName, fmt.Sprintf("Submit the plan, once, with at most %d tasks. The runner carries them out and returns how each ended. "+
		"task is all that its worker is told beside the goal. gate is a shell command that fails now and exits 0 once the task is done; it must then pass to the end. "+
		"evals are yes/no questions for a judge who sees the task's diff. A task with neither must change a file. after lists the ids that must be done first.", run.MaxPlanTasks),
		`"tasks":{"type":"array","items":{"type":"object","properties":{"id":{"type":"string"},"task":{"type":"string"},"gate":{"type":"string"},`+
			`"evals":`+stringList+`,"after":`+stringList+`},"required":["id","task"]}}`, []string{"tasks"},
		func(ctx context.Context, place string, in struct{ Tasks []run.PlanItem }) (string, error) {
			ordered, err := run.OrderPlan(in.Tasks)
			if err != nil {
				return "", fmt.Errorf("refused: %w", err)
			}
			return carryOut(ctx, run.Planned{Call: place, Tasks: ordered})
		})
}

// Spec returns the tool by which an interviewer ends.
func Spec(submit func(ctx context.Context, place string, draft run.Draft) (string, error)) Tool {
	return handOver(SpecName, "Submit the spec for the person to confirm. name is a few words for its file. paths are globs for all that may change; leave them out to allow any. "+
		"gates are shell commands that fail now and exit 0 once the goal is met. Each must be able to start now, and may not rest on a script that the agent would write. The repository's own are run anyway. evals are yes/no questions for a judge who sees the diff.",
		`"name":{"type":"string"},"goal":{"type":"string"},"constraints":`+stringList+`,"non_goals":`+stringList+`,"paths":`+stringList+`,"gates":`+stringList+`,"evals":`+stringList,
		[]string{"name", "goal", "gates"}, submit)
}
