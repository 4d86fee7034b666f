package job

import (
	"cmp"
	"maps"
	"time"

	"pawl/internal/modelclient"
	"pawl/internal/pattern"
	"pawl/internal/pattern/ci"
	"pawl/internal/pattern/deps"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/pattern/issues"
	"pawl/internal/pattern/todos"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/tend"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// patternFactory has what the patterns need from this machine.
type patternFactory struct {
	env        toolchain.Env
	model      modelclient.Model
	workspaces workspace.Config
}

// build returns the pattern that a spec specifies.
func (f patternFactory) build(spec run.Spec) pattern.Pattern {
	switch spec.Pattern {
	case run.PatternDeps:
		return f.buildDeps(spec)
	case run.PatternIssues:
		return issues.Pattern{
			Label:             cmp.Or(spec.Options.Label, "pawl"),
			MaxIssues:         spec.Options.MaxIssues,
			Priority:          spec.Options.Priority,
			Prompt:            spec.Prompt,
			OpensPullRequests: spec.OpensPullRequest,
			Force:             spec.Force,
			Limit:             f.model.ResultLimit(),
		}
	case run.PatternTodos:
		return todos.Pattern{Prompt: spec.Prompt, Exclude: spec.Options.Exclude}
	case run.PatternCI:
		return ci.Pattern{Prompt: spec.Prompt, Fixes: spec.Level.Writes()}
	default:
		return pattern.Prompt{Text: spec.Prompt, Precheck: spec.Precheck, Limit: f.model.ResultLimit()}
	}
}

func (f patternFactory) buildDeps(spec run.Spec) deps.Pattern {
	machine := f.workspaces.Machine
	shared := machine.Registry(true)
	maps.Copy(shared.Env, f.workspaces.Grant.Env)
	return deps.Pattern{
		Options:           spec.Options,
		Root:              spec.Root,
		Prompt:            spec.Prompt,
		AppliesUpdates:    spec.Level.Writes(),
		OpensPullRequests: spec.OpensPullRequest,
		HasAgent:          spec.HasAgent(),
		Force:             spec.Force,
		Limit:             f.model.ResultLimit(),
		Now:               time.Now(),
		Settings: registry.Settings{
			User:       f.env,
			Shared:     shared.Env,
			Files:      shared.Files,
			Path:       machine.Env["PATH"],
			Registries: f.workspaces.Registries(),
			Guard:      f.workspaces.Guard(),
		},
	}
}

// Pattern returns the pattern that a run works with after its scan, for what needs neither a model nor a workspace.
func Pattern(env toolchain.Env, spec run.Spec, scanned run.Scanned) pattern.Pattern {
	model := modelclient.Model{Window: cmp.Or(spec.Window, provider.DefaultWindow)}
	own := patternFactory{env: env, model: model}.build(spec)
	if scanned.WorkItem.IsFollowUp {
		return tend.Pattern{Owner: own, Spec: spec, Limit: model.ResultLimit()}
	}
	return own
}

// TaskText returns the task that a run's pattern gives the agent for the result of a scan.
func TaskText(env toolchain.Env, spec run.Spec, scanned run.Scanned) string {
	return Pattern(env, spec, scanned).AgentPrompt(scanned)
}
