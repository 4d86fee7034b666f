package runner

import (
	"context"
	"sync"

	"pawl/internal/attempt"
	"pawl/internal/checkout"
	"pawl/internal/journal"
	"pawl/internal/run"
	"pawl/internal/task"
)

// makeAttempts is [task.Run] for a run with several attempts or a ladder. shared is the run's own environment.
func (p *pipeline) makeAttempts(ctx context.Context, shared task.Env, prompt string) error {
	supply := sync.OnceValues(func() (string, error) { return shared.Supply(ctx) })
	newEnv := func(worker run.Worker, rec *journal.Recorder, checkouts *checkout.Provider) *task.Env {
		env, model := shared, p.job.Model
		if !worker.IsZero() {
			resources := p.job.Workers[worker.String()]
			model, env.External = resources.Model, resources.External
		}
		env.Spec, env.Journal, env.Checkouts = rec.Spec(), rec, checkouts
		env.Models = p.models.ForAttempt(rec, model)
		env.Supply = func(context.Context) (string, error) { return supply() }
		return &env
	}
	return attempt.Ladder{Journal: p.journal, Checkouts: p.checkouts, NewEnv: newEnv}.Run(ctx, prompt)
}
