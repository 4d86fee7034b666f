// Package tool implements the built-in agent's tools. A model's mistake never stops the agent: it becomes a result
// that tells the model what to do instead.
package tool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Tool is a function that a model can call.
type Tool struct {
	model.Tool
	run func(ctx context.Context, call invocation) (string, error)
	// mode returns how a call runs. It is nil if every call is [Direct].
	mode func(input json.RawMessage) Mode
	// aliases are other names for the tool. An alias is ignored if it is the real name of another tool.
	aliases []string
}

// invocation is one call of a tool.
type invocation struct {
	set *Set
	// position identifies the call within the task's conversation.
	position string
	input    json.RawMessage
}

// fatalError wraps an error that a model cannot work around.
type fatalError struct{ error }

// Fatal marks a tool's error so that it stops the agent instead of being shown to the model. It returns nil for nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// Basic returns the tools that work on a checkout. The edit and write tools are included only if writes is true.
func Basic(writes bool) []Tool {
	if writes {
		return []Tool{readTool, searchTool, shellTool, editTool, writeTool}
	}
	return []Tool{readTool, searchTool, shellTool}
}

// Names returns the names of all built-in tools.
func Names() []string {
	names := []string{askName, SkillName, DelegateName, PlanName, SpecName}
	for _, t := range Basic(true) {
		names = append(names, t.Name)
	}
	return names
}

// Custom returns a tool that validates its own input, such as a tool of an MCP server or one from the Go API.
func Custom(described model.Tool, fn func(ctx context.Context, input json.RawMessage) (string, error)) Tool {
	return Tool{
		Tool: described,
		run: func(ctx context.Context, call invocation) (string, error) {
			return fn(ctx, coerceInput(described.Schema, call.input))
		},
	}
}

// definition describes a built-in tool to the model.
type definition struct {
	name        string
	description string
	// properties holds the JSON Schemas of the input's fields, without the surrounding braces.
	properties string
	required   []string
}

// define returns a tool that decodes its input into a struct, checks the required fields, and calls fn.
func define[Input any](d definition, fn func(context.Context, invocation, Input) (string, error)) Tool {
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":["%s"]}`,
		d.properties, strings.Join(d.required, `","`))
	return Tool{
		Tool: model.Tool{Name: d.name, Description: d.description, Schema: json.RawMessage(schema)},
		run: func(ctx context.Context, call invocation) (string, error) {
			call.input = coerceInput(json.RawMessage(schema), call.input)
			var given map[string]*json.RawMessage
			if err := json.Unmarshal(call.input, &given); err != nil {
				return "", mismatchError(schema, err)
			}
			var input Input
			if err := json.Unmarshal(call.input, &input); err != nil {
				return "", mismatchError(schema, err)
			}
			// A missing field must not count as its zero value: a missing "content" would empty a file.
			for _, field := range d.required {
				if given[field] == nil {
					return "", fmt.Errorf("%s needs %q", d.name, field)
				}
			}
			return fn(ctx, call, input)
		},
	}
}

// AllReadOnly reports whether none of the calls can change a file. An alias does not count as read-only, because a
// custom tool may have that name.
func AllReadOnly(calls []run.ToolCall) bool {
	for _, call := range calls {
		if !isReadOnly(call.Name) {
			return false
		}
	}
	return true
}

func isReadOnly(name string) bool {
	return name == readTool.Name || name == searchTool.Name || name == SkillName
}

// Summary describes calls in one line of plain text.
func Summary(calls []run.ToolCall) string {
	summaries := make([]string, len(calls))
	for i, call := range calls {
		var input struct {
			Command, Pattern, Path, Question, Name, Agent, Task, Cmd string

			File string `json:"file_path"`
		}
		_ = json.Unmarshal(call.Input, &input) // A call with invalid input is shown by its name alone.
		subject := cmp.Or(input.Command, input.Pattern, input.Path, input.Question, input.Cmd, input.File, input.Name,
			input.Agent+" "+input.Task)
		summaries[i] = text.FirstLine(call.Name+" "+strings.ReplaceAll(subject, "\n", " "), 80)
	}
	return strings.Join(summaries, "; ")
}
