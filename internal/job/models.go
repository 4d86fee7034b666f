package job

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"pawl/internal/modelclient"
	"pawl/internal/provider"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// resolveMainModel sets the run's model. It sets as much as is known even if it returns an error.
func resolveMainModel(models provider.Resolver, j *runner.Job) error {
	m, err := models.Resolve(j.Spec.Model)
	j.Model = m.Model
	j.Spec.Model = m.Name
	j.Spec.Billing = m.Billing
	j.Spec.Window = m.Window
	j.Spec.NoModelReason = ""
	return err
}

// resolveHelperModels resolves the models of the judges and the subagents, and writes their full names into the spec.
// A judge's default is the run's model. It resolves all of them, and returns the first error.
func resolveHelperModels(models provider.Resolver, j *runner.Job) error {
	var firstErr error
	j.Models = map[string]modelclient.Model{}
	resolve := func(role, name string) provider.Model {
		m, err := models.Resolve(name)
		if err != nil && firstErr == nil {
			firstErr = fmt.Errorf("%s: %w", role, err)
		}
		j.Models[m.Name] = m.Model
		return m
	}
	withJudges := func(evals []run.Eval) []run.Eval {
		evals = slices.Clone(evals)
		for i, eval := range evals {
			evals[i].Model = resolve("the judge of the eval "+eval.Name, cmp.Or(eval.Model, j.Spec.Model)).Name
		}
		return evals
	}

	j.Spec.Evals = withJudges(j.Spec.Evals)
	j.Spec.Features = slices.Clone(j.Spec.Features)
	for i, feature := range j.Spec.Features {
		j.Spec.Features[i].Evals = withJudges(feature.Evals)
	}
	j.Spec.Subagents = slices.Clone(j.Spec.Subagents)
	for i := range j.Spec.Subagents {
		subagent := &j.Spec.Subagents[i]
		subagent.Evals = withJudges(subagent.Evals)
		if subagent.Model != "" {
			m := resolve("the subagent "+subagent.Name, subagent.Model)
			subagent.Model = m.Name
			subagent.Billing = m.Billing
		}
	}
	return firstErr
}

// measureOllama sets the real context size of each of a job's local Ollama models.
func measureOllama(ctx context.Context, models provider.Resolver, j *runner.Job) error {
	for name, m := range j.Models {
		if _, err := models.MeasureOllama(ctx, name, &m); err != nil {
			return err
		}
		j.Models[name] = m
	}
	remark, err := models.MeasureOllama(ctx, j.Spec.Model, &j.Model)
	if remark != "" {
		j.Spec.Window = j.Model.Window
		j.Spec.Billing += ", " + remark
	}
	return err
}
