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
	encoded, err := json.Marshal(schema)
	if err != nil {
		return Tool{err: err}
	}
	validator, err := schema.Resolve(nil)
	if err != nil {
		return Tool{err: err}
	}
	call := func(ctx context.Context, raw json.RawMessage) (string, error) {
		var (
			fields map[string]any // The validator accepts only this type.
			input  Input
		)
		err := errors.Join(json.Unmarshal(raw, &fields), validator.Validate(fields), json.Unmarshal(raw, &input))
		if err != nil {
			return "", fmt.Errorf("the input does not fit: %w", err)
		}
		return fn(ctx, input)
	}
	return Tool{tool: tool.Custom(model.Tool{Name: name, Description: description, Schema: encoded}, call)}
}

var validToolName = regexp.MustCompile(`^[\w-]{1,64}$`)

// convertTools returns the tools as a run has them. Their names must differ from each other and from the built-in ones.
func convertTools(given []Tool) ([]tool.Tool, error) {
	var tools []tool.Tool
	taken := tool.Names()
	for _, t := range given {
		if t.err != nil {
			return nil, t.err
		}
		name := t.tool.Name
		if !validToolName.MatchString(name) || slices.Contains(taken, name) {
			return nil, fmt.Errorf("a tool cannot be called %q: "+
				"give it a unique name of letters, digits, dashes and underscores", name)
		}
		tools = append(tools, t.tool)
		taken = append(taken, name)
	}
	return tools, nil
}

// Gate is a check that a change must pass. Make one with [Command] or [NewGate].
type Gate struct {
	name    string
	command string
	check   verify.Func
}

// Command returns a gate that is a shell command. It runs in the sandbox, and must exit 0.
func Command(command string) Gate { return Gate{command: strings.TrimSpace(command)} }

// NewGate returns a gate that is written in Go. check gets a clean checkout, from which no
// link leads out, and the agent sees the error that check returns. check runs outside the sandbox.
func NewGate(name string, check func(ctx context.Context, files fs.FS) error) Gate {
	return Gate{name: name, check: check}
}

// convertGates returns the gates as a run has them. It adds the function of each Go gate to funcs, under the gate's
// name with a prefix.
func convertGates(given []Gate, prefix string, funcs map[string]verify.Func) ([]run.Gate, error) {
	var gates []run.Gate
	for _, gate := range given {
		switch name := prefix + gate.name; {
		case gate.command != "":
			gates = append(gates, config.GatesFor([]string{gate.command})...)
		case gate.name == "", gate.check == nil, funcs[name] != nil:
			return nil, errors.New("a gate needs a command, or a function and a unique name")
		default:
			funcs[name] = gate.check
			gates = append(gates, run.Gate{Name: name, Timeout: run.DefaultGateTimeout})
		}
	}
	return gates, nil
}

func convertEvals(questions []string) ([]run.Eval, error) {
	var evals []run.Eval
	for _, question := range questions {
		var err error
		if evals, err = config.AddEval(evals, run.Eval{Question: question}); err != nil {
			return nil, err
		}
	}
	return evals, nil
}
