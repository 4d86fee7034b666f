// Package tool is the built-in agent's tools. A model's mistake is never a Go
// error: it is a result that tells the model what to do instead.
package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/secret"
	"pawl/internal/text"
)

// MaxFile is the size of the largest file that edit changes or search looks in.
const MaxFile = 10 << 20

// Workspace is what the tools need of a checkout.
type Workspace interface {
	Run(ctx context.Context, c sandbox.Command) (sandbox.Exit, error)
	Files(ctx context.Context) ([]string, error)
	// Home returns the home folder of commands.
	Home() string
}

// Set is the tools of one task.
type Set struct {
	workspace Workspace
	dir       string
	// limit is about the most bytes that one result holds.
	limit   int
	tools   []Tool
	outputs outputs
}

// Tool is one thing that a model can call.
type Tool struct {
	model.Tool
	run func(s *Set, ctx context.Context, input json.RawMessage) (string, error)
	// pace is nil for a tool whose calls are all timed.
	pace func(input json.RawMessage) Pace
	// aliases are the names that it also answers to, unless another tool has that very name.
	aliases []string
}

// fatalError is what no model can work around.
type fatalError struct{ error }

// Fatal marks a tool's error as one that stops the agent, and is not the model's to read. It returns nil for nil.
func Fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

// Basic returns the tools that work on a checkout. Without writes, there is no edit and no write.
func Basic(writes bool) []Tool {
	if writes {
		return []Tool{readTool, searchTool, shellTool, editTool, writeTool}
	}
	return []Tool{readTool, searchTool, shellTool}
}

// New returns a set of tools for the checkout in dir. The caller must close it.
func New(w Workspace, dir string, resultLimit int, tools []Tool) *Set {
	return &Set{workspace: w, dir: dir, limit: resultLimit, tools: tools, outputs: outputs{home: w.Home()}}
}

// Close removes the files that hold long outputs.
func (s *Set) Close() { s.outputs.remove() }

func (s *Set) find(name string) (Tool, bool) {
	i := slices.IndexFunc(s.tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		i = slices.IndexFunc(s.tools, func(t Tool) bool { return hasName(t.aliases, name) })
	}
	if i < 0 {
		return Tool{}, false
	}
	return s.tools[i], true
}

func (s *Set) names() []string {
	names := make([]string, len(s.tools))
	for i, t := range s.tools {
		names[i] = t.Name
	}
	return names
}

// Pace says how a call runs.
func (s *Set) Pace(call run.ToolCall) Pace {
	if t, _ := s.find(call.Name); t.pace != nil {
		return t.pace(call.Input)
	}
	return Timed
}

// Describe returns the tools as the model is told of them.
func (s *Set) Describe() []model.Tool {
	described := make([]model.Tool, len(s.tools))
	for i, t := range s.tools {
		described[i] = t.Tool
	}
	return described
}

// Run carries out one call, whose place tells it from the task's others. It returns an error only if the agent cannot go on.
func (s *Set) Run(ctx context.Context, place string, call run.ToolCall) (run.ToolResult, error) {
	var (
		output string
		err    error
	)
	switch t, ok := s.find(call.Name); {
	case !ok:
		err = fmt.Errorf("there is no tool %.64q in this run. The tools are: %s", call.Name, strings.Join(s.names(), ", "))
	case bytes.Contains(call.Input, []byte(secret.Mark)) && !onlyLooks(t.Name):
		err = fmt.Errorf("not run: %s stands for text that you are not shown, and would replace it. Work around that text", secret.Mark)
	default:
		output, err = t.run(s, context.WithValue(ctx, placeKey{}, place), call.Input)
	}
	if fatal, ok := errors.AsType[fatalError](err); ok {
		return run.ToolResult{}, fatal.error
	}
	if ctx.Err() != nil {
		return run.ToolResult{}, context.Cause(ctx)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%s: %w", strings.TrimPrefix(pathErr.Path, s.dir+"/"), pathErr.Err)
	}
	if err != nil {
		output += err.Error()
	}
	// The margin leaves a tool's own closing remark whole.
	output = text.Clip(cmp.Or(output, "(no output)"), s.limit+1000)
	return run.ToolResult{CallID: call.ID, Output: output, Failed: err != nil}, nil
}

// define makes a tool whose input is a struct. properties is the JSON Schema of its fields.
func define[Input any](name, description, properties string, required []string, fn func(*Set, context.Context, Input) (string, error)) Tool {
	schema := fmt.Sprintf(`{"type":"object","properties":{%s},"required":["%s"]}`, properties, strings.Join(required, `","`))
	return Tool{
		Tool: model.Tool{Name: name, Description: description, Schema: json.RawMessage(schema)},
		run: func(s *Set, ctx context.Context, raw json.RawMessage) (string, error) {
			var (
				given map[string]*json.RawMessage
				input Input
			)
			if err := cmp.Or(json.Unmarshal(raw, &given), json.Unmarshal(raw, &input)); err != nil {
				return "", fmt.Errorf("the input does not fit %s: %w", schema, err)
			}
			// A missing "content" must not empty a file.
			for _, field := range required {
				if given[field] == nil {
					return "", fmt.Errorf("%s needs %q", name, field)
				}
			}
			return fn(s, ctx, input)
		},
	}
}

// relative turns a model's path into one from the root of the checkout.
func (s *Set) relative(path string) (string, error) {
	name := filepath.Clean(path)
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(s.dir, name)
	}
	if !filepath.IsLocal(name) || shellFolder.MatchString(path) {
		return "", fmt.Errorf("%s is outside the repository: give a path from its root, or use shell", path)
	}
	return name, nil
}

// within runs fn on a path. The file tools run outside the sandbox, so root is
// what confines them: it follows no link out of the checkout.
func (s *Set) within(path string, fn func(root *os.Root, name string) (string, error)) (string, error) {
	name, err := s.relative(path)
	if err != nil {
		return "", err
	}
	root, err := os.OpenRoot(s.dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	return fn(root, name)
}

// OnlyLook reports whether none of the calls can change a file. An alias does not count, as a program's own tool
// may have that name.
func OnlyLook(calls []run.ToolCall) bool {
	return !slices.ContainsFunc(calls, func(call run.ToolCall) bool { return !onlyLooks(call.Name) })
}

func onlyLooks(name string) bool {
	return name == readTool.Name || name == searchTool.Name || name == SkillName
}

// Summary describes calls in one plain line.
func Summary(calls []run.ToolCall) string {
	summaries := make([]string, len(calls))
	for i, call := range calls {
		var input struct {
			Command, Pattern, Path, Question, Name, Agent, Task, Cmd string
			File                                                     string `json:"file_path"`
		}
		_ = json.Unmarshal(call.Input, &input) // A call that does not fit is shown by its name alone.
		subject := strings.ReplaceAll(cmp.Or(input.Command, input.Pattern, input.Path, input.Question, input.Cmd, input.File, input.Name, input.Agent+" "+input.Task), "\n", " ")
		summaries[i] = text.Line(call.Name+" "+subject, 80)
	}
	return strings.Join(summaries, "; ")
}
