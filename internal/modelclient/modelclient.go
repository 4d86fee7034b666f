// Package modelclient connects a run to its models. Every client that it returns reserves the cost of each call
// against the run's caps before the call is sent.
package modelclient

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"pawl/internal/agent"
	"pawl/internal/journal"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/retry"
	"pawl/internal/run"
)

// Model is all that is needed to call a model and to price the call.
type Model struct {
	Endpoint model.Endpoint
	// KeyEnv is the environment variable that holds the API key.
	KeyEnv  string
	Connect func(model.Endpoint) model.Client

	Dialect *meter.Dialect
	Price   meter.Price
	// Window and MaxOutput are in tokens.
	Window, MaxOutput    int64
	Timeout, IdleTimeout time.Duration
	// RetryFor is how long calls are retried while the provider is overloaded or unreachable.
	RetryFor time.Duration
}

// ResultLimit returns the most bytes that one tool result or scan may have and still leave the model room to work.
func (m Model) ResultLimit() int { return int(min(30_000, m.Window/2)) }

// Clients makes the model clients of one run.
type Clients struct {
	Journal *journal.Recorder
	// Default is the run's own model. Named holds the models of its evals and subagents.
	Default Model
	Named   map[string]Model
	// Clock times the retries.
	Clock retry.Clock
	// OnWait is called while a call waits for other runs to settle their reservations.
	OnWait func(context.Context) error

	inFlight atomic.Int32
	// root holds the run's own clients, if these are those of an attempt. It counts the calls in flight.
	root *Clients
}

// ForAttempt returns the clients of an attempt whose own model is m.
func (c *Clients) ForAttempt(rec *journal.Recorder, m Model) *Clients {
	return &Clients{Journal: rec, Default: m, Named: c.Named, Clock: c.Clock, OnWait: c.OnWait, root: c}
}

// Model returns the model with a name, or the run's own model if the name is empty.
func (c *Clients) Model(name string) Model {
	if name == "" {
		return c.Default
	}
	return c.Named[name]
}

// Client returns a client whose calls are reserved against caps.
func (c *Clients) Client(m Model, caps []run.Cap) model.Client {
	return countingClient{m.Connect(c.Endpoint(m, caps)), c}
}

// Endpoint returns a model's endpoint with the meter in front of its transport.
func (c *Clients) Endpoint(m Model, caps []run.Cap) model.Endpoint {
	m.Endpoint.Transport = &meter.Meter{
		RunWriter:   c.Journal.Writer(),
		Caps:        caps,
		Dialect:     m.Dialect,
		Model:       m.Endpoint.Model,
		Vendor:      m.Endpoint.Vendor,
		Price:       m.Price,
		Window:      m.Window,
		MaxOutput:   m.MaxOutput,
		Timeout:     m.Timeout,
		IdleTimeout: m.IdleTimeout,
		OnWait:      c.OnWait,
		Transport:   m.Endpoint.Transport,
	}
	return m.Endpoint
}

// RetryPolicy returns the policy for retrying a model's failed calls.
func (c *Clients) RetryPolicy(m Model) retry.Policy {
	return retry.Policy{For: m.RetryFor, MaxLoss: c.Journal.Spec().RunCap() / 2, Clock: c.Clock}
}

// Judge returns the judge for an eval. By default that is the run's own model, so all attempts have the same judge.
func (c *Clients) Judge(eval run.Eval, caps []run.Cap) agent.Judge {
	m := cmp.Or(c.root, c).Model(eval.Model)
	return agent.Judge{
		Model:     c.Client(m, caps),
		Window:    m.Window,
		MaxOutput: m.MaxOutput,
		Retry:     c.RetryPolicy(m),
		Note:      c.Journal.Note,
	}
}

// AgentCaps returns the run's caps with a part of each reserved for the judges, so that an agent cannot spend the
// money that is needed to judge its work. That part is the worst case of judging a change of typical size twice,
// and at most half of the run's cap.
func (c *Clients) AgentCaps(spec run.Spec) []run.Cap {
	const typicalInput, typicalOutput, judgements = 24_000, 2048, 2
	var reserve run.Money
	for _, eval := range spec.Evals {
		reserve += judgements * c.Model(eval.Model).Price.MaxCost(typicalInput, typicalOutput)
	}
	caps := slices.Clone(spec.Caps)
	for i := range caps {
		caps[i].JudgeReserve = min(reserve, spec.RunCap()/2, caps[i].Amount/2)
	}
	return caps
}

// InFlight reports whether any model call has been sent and not yet answered.
func (c *Clients) InFlight() bool { return c.inFlight.Load() > 0 }

// AddInFlight counts calls that are sent through [Clients.Endpoint] without a client of this package.
func (c *Clients) AddInFlight(delta int32) { cmp.Or(c.root, c).inFlight.Add(delta) }

type countingClient struct {
	model.Client
	clients *Clients
}

func (c countingClient) Send(ctx context.Context, req model.Request) (run.Reply, error) {
	c.clients.AddInFlight(1)
	defer c.clients.AddInFlight(-1)
	return c.Client.Send(ctx, req)
}
