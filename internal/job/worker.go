package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"pawl/internal/agent/external"
	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/runner"
)

// needsSupervisor reports whether a model has to make a plan.
func needsSupervisor(spec run.Spec) bool {
	hasNoChecklist := func(f run.Feature) bool { return f.Plan == nil }
	return spec.Strategy == run.Plan && spec.Plan == nil || slices.ContainsFunc(spec.Features, hasNoChecklist)
}

// chooseWorkers sets a spec's ladder and its number of parallel tasks. The spec's own agent must have been chosen.
func (b Builder) chooseWorkers(spec *run.Spec, tries config.Tries) (err error) {
	if spec.Strategy.HasPlans() {
		spec.Parallel = tries.Parallel
	}
	if spec.Level.Writes() { // There is no gate to choose between reports by.
		if spec.Attempts, err = b.completeWorkers(*spec, tries.Attempts); err != nil {
			return fmt.Errorf("attempts: %w", err)
		}
		if spec.Escalate, err = b.completeWorkers(*spec, tries.Escalate); err != nil {
			return fmt.Errorf("escalate: %w", err)
		}
	}
	if spec.Parallel > 1 && spec.Plan != nil && !hasIndependentTasks(spec.Plan) {
		spec.Notes = append(spec.Notes, "the items of the checklist run one at a time: "+
			"mark with [P] those that follow each other and may run at once")
	}
	return checkWidth(*spec)
}

// replaceWorkers gives the model or the agent that the user has named for a continued run to its open attempts.
// spec already has them as its own.
func (b Builder) replaceWorkers(spec *run.Spec, past runlog.Record, named run.Worker) error {
	if !spec.HasAttempts() || past.KeptAttempt() != nil {
		return checkWidth(spec.WithoutAttempts())
	}
	rungs := spec.Rungs()
	workers := slices.Concat(rungs...)
	for i, attempt := range past.Attempts {
		switch worker, isOpen := workers[i], attempt.Outcome == run.Running; {
		case !isOpen && worker.IsZero():
			workers[i] = past.Spec().Worker() // The run may yet keep this attempt, which the new worker has not made.
		case isOpen && !worker.IsZero():
			worker.Model = cmp.Or(named.Model, worker.Model)
			if named.Agent.Name != "" {
				worker.Agent = named.Agent
			}
			completed, err := b.completeWorkers(*spec, []run.Worker{worker})
			if err != nil {
				return fmt.Errorf("attempt %d: %w", attempt.Number, err)
			}
			workers[i] = completed[0]
		}
	}
	spec.Attempts, spec.Escalate = slices.Clip(workers[:len(rungs[0])]), workers[len(rungs[0]):]
	return checkWidth(*spec)
}

func hasIndependentTasks(checklist []run.PlanItem) bool {
	for i := 1; i < len(checklist); i++ {
		if !slices.Contains(checklist[i].After, checklist[i-1].ID) {
			return true
		}
	}
	return false
}

// checkWidth checks that the agents which would work at the same time are able to.
func checkWidth(spec run.Spec) error {
	attempts := len(spec.Attempts)
	switch {
	case attempts*spec.Parallel > run.MaxWorkspaces:
		return fmt.Errorf("%d attempts with %d parallel tasks each need %d workspaces, and the limit is %d: lower one",
			attempts, spec.Parallel, attempts*spec.Parallel, run.MaxWorkspaces)
	case attempts > 1 && spec.ReviewPlan:
		return errors.New("each attempt would make a plan of its own, so --review-plan needs --attempts 1")
	}
	for _, rung := range spec.Rungs() {
		var logins []string
		for _, worker := range rung {
			agent := spec.With(worker).Agent
			if !agent.Unmetered {
				continue
			}
			// Two processes that renew the same login would invalidate each other's tokens.
			if spec.Parallel > 1 || slices.Contains(logins, agent.Name) {
				return fmt.Errorf("%s uses its own login, which only one agent can have at a time: "+
					"give it one attempt and no parallel tasks, or use a metered agent", agent.Name)
			}
			logins = append(logins, agent.Name)
		}
	}
	return nil
}

// completeWorkers gives each worker both an agent and a model. A worker that names only a model gets the run's agent,
// or the built-in one if the run's cannot use that model.
func (b Builder) completeWorkers(spec run.Spec, declared []run.Worker) (workers []run.Worker, err error) {
	for _, worker := range declared {
		if worker.IsZero() {
			workers = append(workers, worker)
			continue
		}
		own := spec
		own.Model = cmp.Or(worker.Model, spec.Model, b.project.DefaultModel())
		if worker.Agent.Name != "" || !b.canUse(spec.Agent, own.Model) {
			own.Agent = worker.Agent
		}
		if err := b.chooseAgent(&own, worker.Model != ""); err != nil {
			return nil, err
		}
		workers = append(workers, own.Worker())
	}
	return workers, nil
}

func (b Builder) canUse(agent run.Agent, model string) bool {
	return !agent.Unmetered && (agent.CLI == "" || b.project.Models().Speaks(model, external.Adapters[agent.CLI].Dialect))
}

// resolveWorkers gives a job what the workers of its ladder need, and writes their full names into the spec.
// It resolves all of them, and returns the first error.
func (b Builder) resolveWorkers(ctx context.Context, j *runner.Job) (first error) {
	j.Workers = map[string]runner.Worker{}
	j.Spec.Attempts, j.Spec.Escalate = slices.Clone(j.Spec.Attempts), slices.Clone(j.Spec.Escalate)
	for _, workers := range [][]run.Worker{j.Spec.Attempts, j.Spec.Escalate} {
		for i, worker := range workers {
			if worker.IsZero() {
				continue
			}
			own := &runner.Job{Spec: j.Spec.With(worker), Config: j.Config}
			own.Spec.Model = cmp.Or(own.Spec.Model, b.project.DefaultModel())
			err := b.resolveWorker(ctx, own)
			if err != nil && first == nil {
				first = fmt.Errorf("the attempt of %s: %w", worker, err)
			}
			workers[i] = own.Spec.Worker()
			j.Workers[workers[i].String()] = runner.Worker{Model: own.Model, External: own.External}
		}
	}
	return first
}

func (b Builder) resolveWorker(ctx context.Context, j *runner.Job) error {
	models := b.project.Models()
	modelErr := resolveMainModel(models, j)
	if err := b.resolveAgent(j); err != nil || dropUnusedModel(j) {
		return err
	}
	if modelErr != nil {
		return modelErr
	}
	return measureOllama(ctx, models, j)
}
