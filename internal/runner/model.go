package runner

import (
	"context"
	"slices"
	"sync/atomic"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/retry"
	"pawl/internal/run"
)

// model returns one of the job's by its name or, with none, the run's own.
func (e *execution) model(name string) Model {
	if name == "" {
		return e.Model
	}
	return e.Models[name]
}

// metered returns a client whose every call is reserved against some caps.
func (e *execution) metered(m Model, caps []run.Cap) model.Client {
	return flagged{m.Connect(e.throughMeter(m, caps)), &e.calling}
}

func (e *execution) retryPolicy(m Model) retry.Policy {
	return retry.Policy{For: m.RetryFor, MaxLoss: e.Spec.RunCap() / 2, Clock: e.Clock}
}

func (e *execution) throughMeter(m Model, caps []run.Cap) model.Endpoint {
	m.Endpoint.Transport = &meter.Meter{
		Journal: e.journal, Caps: caps,
		Dialect: m.Dialect, Model: m.Endpoint.Model, Price: m.Price, Window: m.Window, MaxOutput: m.MaxOutput, Vendor: m.Endpoint.Vendor,
		Timeout: m.Timeout, IdleTimeout: m.IdleTimeout,
		// The calls that it waits for may be those of a process that has died.
		HeldUp: e.Reap,
		Next:   m.Endpoint.Transport,
	}
	return m.Endpoint
}

// caps are the task's own, if it has one, and the run's less the judges' part:
// the worst case of judging a change of usual size twice, and at most half of the run's cap.
func (t *task) caps() []run.Cap {
	const usualInput, usualOutput, tries = 24_000, 2048, 2
	var part run.Money
	for _, eval := range t.Spec.Evals {
		part += tries * t.model(eval.Model).Price.Worst(usualInput, usualOutput)
	}
	caps := slices.Clone(t.Spec.Caps)
	for i := range caps {
		caps[i].Kept = min(part, t.Spec.RunCap()/2, caps[i].Amount/2)
	}
	if own := t.memory.opened.Budget; own != nil {
		caps = append(caps, run.Cap{Scope: run.ScopeTask, Period: run.PerRun, Amount: *own, Task: t.name})
	}
	return caps
}

// flagged is a client that counts its calls in flight.
type flagged struct {
	model.Client
	calling *atomic.Int32
}

func (f flagged) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	f.calling.Add(1)
	defer f.calling.Add(-1)
	return f.Client.Send(ctx, req)
}
