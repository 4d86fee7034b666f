package pawl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/tool"
	"pawl/internal/verify"
)

// Tool is a tool that is written in Go. Make one with [NewTool].
type Tool struct {
	tool tool.Tool
	err  error
}

// NewTool returns a tool whose input is a struct. The model is given its JSON schema, with
// each field's `jsonschema` tag as its description. An error from fn is a result for the model.
//
// fn runs outside the sandbox. Subagents may call it at the same time, and
// a step that a crash has interrupted calls it again when the run is resumed.
func NewTool[Input any](name, description string, fn func(context.Context, Input) (string, error)) Tool {
	schema, err := jsonschema.For[Input](nil)
	if err != nil || schema.Type != "object" {
		return Tool{err: errors.Join(fmt.Errorf("the input of the tool %s must be a struct", name), err)}
	}
	encoded, encodeErr := json.Marshal(schema)
	resolved, err := schema.Resolve(nil)
	described := model.Tool{Name: name, Description: description, Schema: encoded}
	return Tool{err: errors.Join(err, encodeErr), tool: tool.Foreign(described, func(ctx context.Context, raw json.RawMessage) (string, error) {
		var (
			fields map[string]any // The validator takes only this.
			input  Input
		)
		if err := errors.Join(json.Unmarshal(raw, &fields), resolved.Validate(fields), json.Unmarshal(raw, &input)); err != nil {
			return "", fmt.Errorf("the input does not fit: %w", err)
		}
		return fn(ctx, input)
	})}
}

var toolName = regexp.MustCompile(`^[\w-]{1,64}$`)

func tools(given []Tool) (all []tool.Tool, err error) {
	taken := tool.Names()
	for _, t := range given {
		if t.err != nil {
			return nil, t.err
		} else if name := t.tool.Name; !toolName.MatchString(name) || slices.Contains(taken, name) {
			return nil, fmt.Errorf("a tool cannot be called %q: give it a name of its own, of letters, digits, dashes and underscores", name)
		}
		all, taken = append(all, t.tool), append(taken, t.tool.Name)
	}
	return all, nil
}

// Gate is a check that a change must pass. Make one with [Command] or [NewGate].
type Gate struct {
	name, command string
	check         verify.Func
}

// Command returns a gate that is a shell command. It runs in the sandbox, and must exit 0.
func Command(command string) Gate { return Gate{command: strings.TrimSpace(command)} }

// NewGate returns a gate that is written in Go. check gets a clean checkout, from which no
// link leads out, and its error is what the agent is told. It runs outside the sandbox.
func NewGate(name string, check func(ctx context.Context, files fs.FS) error) Gate {
	return Gate{name: name, check: check}
}

// checks returns gates and evals as a run has them, and adds the gates' functions to code.
func checks(code *app.Code, prefix string, given []Gate, questions []string) (gates []run.Gate, evals []run.Eval, err error) {
	for _, gate := range given {
		switch name := prefix + gate.name; {
		case gate.command != "":
			gates = append(gates, config.Gates([]string{gate.command})...)
		case gate.name == "", gate.check == nil, code.Gates[name] != nil:
			return nil, nil, errors.New("a gate needs a command, or a function and a name of its own")
		default:
			if code.Gates == nil {
				code.Gates = map[string]verify.Func{}
			}
			code.Gates[name], gates = gate.check, append(gates, run.Gate{Name: name, Timeout: run.DefaultGateTimeout})
		}
	}
	for _, question := range questions {
		if evals, err = config.AddEval(evals, run.Eval{Question: question}); err != nil {
			return nil, nil, err
		}
	}
	return gates, evals, nil
}
