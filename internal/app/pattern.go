package app

import (
	"maps"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// pattern returns the pattern of a job that has all its other parts.
func (a *App) pattern(job runner.Job) pattern.Pattern {
	spec, limit := job.Spec, job.Model.ResultLimit()
	if spec.Pattern != run.PatternDeps {
		return pattern.Prompt{Text: spec.Prompt, Precheck: spec.Precheck, Limit: limit}
	}
	machine := job.Workspaces.Machine
	settings := machine.Registry(true)
	maps.Copy(settings.Env, job.Workspaces.Grant.Env)
	return deps.Sweep{
		With: spec.With, Root: spec.Root, Prompt: spec.Prompt, Applies: spec.Level.Writes(), Limit: limit, Now: time.Now(),
		Settings: registry.Settings{User: a.env, Shared: settings.Env, Files: settings.Files, Path: machine.Env["PATH"]},
	}
}
