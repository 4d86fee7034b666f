package tool

import (
	"bytes"
	"cmp"
	"context"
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

// maxFileBytes is the size of the largest file that can be edited or searched.
const maxFileBytes = 10 << 20

// Workspace is what the tools need from a checkout and its sandbox.
type Workspace interface {
	// Run runs a command in the sandbox.
	Run(ctx context.Context, c sandbox.Command) (sandbox.Exit, error)
	// Files lists the files that git does not ignore.
	Files(ctx context.Context) ([]string, error)
	// Home returns the home directory of commands.
	Home() string
}

// Set holds the tools of one task.
type Set struct {
	workspace Workspace
	dir       string
	// limit is the approximate maximum size of one result in bytes.
	limit   int
	tools   []Tool
	outputs outputs
}

// New returns a set of tools for the checkout in dir. The caller must close the set.
func New(w Workspace, dir string, resultLimit int, tools []Tool) *Set {
	return &Set{workspace: w, dir: dir, limit: resultLimit, tools: tools, outputs: outputs{home: w.Home()}}
}

// Close removes the files that hold long outputs.
func (s *Set) Close() { s.outputs.remove() }

// Describe returns the descriptions of the tools for the model.
func (s *Set) Describe() []model.Tool {
	described := make([]model.Tool, len(s.tools))
	for i, t := range s.tools {
		described[i] = t.Tool
	}
	return described
}

// Mode returns how a call runs.
func (s *Set) Mode(call run.ToolCall) Mode {
	if t, _ := s.find(call.Name); t.mode != nil {
		return t.mode(call.Input)
	}
	return Direct
}

// Run runs one call. position identifies the call within the task's conversation, and stays the same after a resume.
// Run returns an error only if the agent cannot continue.
func (s *Set) Run(ctx context.Context, position string, call run.ToolCall) (run.ToolResult, error) {
	output, err := s.invoke(ctx, position, call)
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
	const margin = 1000 // This leaves room for a tool's closing remark.
	output = text.TruncateMiddle(cmp.Or(output, "(no output)"), s.limit+margin)
	return run.ToolResult{CallID: call.ID, Output: output, Failed: err != nil}, nil
}

func (s *Set) invoke(ctx context.Context, position string, call run.ToolCall) (string, error) {
	t, ok := s.find(call.Name)
	if !ok {
		return "", fmt.Errorf("there is no tool %.64q in this run. The tools are: %s",
			call.Name, strings.Join(s.names(), ", "))
	}
	if bytes.Contains(call.Input, []byte(secret.Mark)) && !isReadOnly(t.Name) {
		return "", fmt.Errorf(
			"not run: %s stands for text that you are not shown, and would replace it. Work around that text", secret.Mark)
	}
	return t.run(ctx, invocation{set: s, position: position, input: call.Input})
}

// find looks a tool up by its real name, and then by its aliases.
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

// relative converts a path from the model to a path relative to the root of the checkout.
func (s *Set) relative(path string) (string, error) {
	name := filepath.Clean(path)
	if filepath.IsAbs(name) {
		name, _ = filepath.Rel(s.dir, name)
	}
	if !filepath.IsLocal(name) || shellDirPrefix.MatchString(path) {
		return "", fmt.Errorf("%s is outside the repository: give a path from its root, or use shell", path)
	}
	return name, nil
}

// withRoot calls fn with the root of the checkout and a path relative to it. The file tools run outside the sandbox,
// so only the root confines them: it follows no link out of the checkout.
func (s *Set) withRoot(path string, fn func(root *os.Root, name string) (string, error)) (string, error) {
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
