package app

import (
	"cmp"
	"maps"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/ci"
	"pawl/internal/pattern/deps"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/pattern/issues"
	"pawl/internal/pattern/todos"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// pattern returns the pattern of a job that has all its other parts.
func (a *App) pattern(job runner.Job, spec run.Spec) pattern.Pattern {
	limit := job.Model.ResultLimit()
	switch spec.Pattern {
	case run.PatternDeps:
		return a.sweep(job, spec)
	case run.PatternIssues:
		return issues.Tracker{Label: cmp.Or(spec.Options.Label, "pawl"), Prompt: spec.Prompt, Proposes: spec.OpensPullRequest, Force: spec.Force, Limit: limit}
	case run.PatternTodos:
		return todos.Sorter{Prompt: spec.Prompt, Exclude: spec.Options.Exclude}
	case run.PatternCI:
		return ci.Watch{Prompt: spec.Prompt, Fixes: spec.Level.Writes()}
	default:
		return pattern.Prompt{Text: spec.Prompt, Precheck: spec.Precheck, Limit: limit}
	}
}

func (a *App) sweep(job runner.Job, spec run.Spec) deps.Sweep {
	limit := job.Model.ResultLimit()
	machine := job.Workspaces.Machine
	settings := machine.Registry(true)
	maps.Copy(settings.Env, job.Workspaces.Grant.Env)
	return deps.Sweep{
		With: spec.Options, Root: spec.Root, Prompt: spec.Prompt, Applies: spec.Level.Writes(), Limit: limit, Now: time.Now(),
		Settings: registry.Settings{
			User: a.env, Shared: settings.Env, Files: settings.Files, Path: machine.Env["PATH"],
			Registries: job.Workspaces.Registries(), Guard: job.Workspaces.Guard(),
		},
	}
}
