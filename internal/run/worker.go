package run

import "cmp"

// These limits bound the workspaces that one run has at a time, and so its use of the disk.
const (
	// MaxAttempts is the most attempts that run at once.
	MaxAttempts = 8
	// MaxParallel is the most tasks of one plan that run at once.
	MaxParallel = 8
	// MaxWorkspaces limits the product of those two numbers.
	MaxWorkspaces = 16
	// MaxEscalations is the most workers that may follow the first rung of a ladder.
	MaxEscalations = 4
)

// BuiltInAgent is the name of Pawl's own agent.
const BuiltInAgent = "pawl"

// Worker is an agent and its model, which together make an attempt. The zero Worker stands for those of the run.
type Worker struct {
	// Model is empty for an agent that uses its own login.
	Model string `json:"model,omitempty"`
	Agent Agent  `json:"agent,omitzero"`
	// Billing and Window are as in a [Spec].
	Billing string `json:"billing,omitempty"`
	Window  int64  `json:"window,omitempty"`
}

// IsZero reports whether the worker stands for the run's own agent and model.
func (w Worker) IsZero() bool { return w.Model == "" && w.Agent.Name == "" }

// String returns the worker as the user writes it: MODEL, AGENT or AGENT:MODEL.
func (w Worker) String() string { return workerName(w.Agent.Name, w.Model) }

func workerName(agent, model string) string {
	if agent == "" || agent == BuiltInAgent || model == "" {
		return cmp.Or(model, agent)
	}
	return agent + ":" + model
}

// Worker returns the run's agent and model.
func (s Spec) Worker() Worker {
	w := Worker{Model: s.Model, Agent: s.Agent, Billing: s.Billing, Window: s.Window}
	w.Agent.Name = cmp.Or(w.Agent.Name, BuiltInAgent)
	return w
}

// With returns the spec with a worker's agent and model.
func (s Spec) With(w Worker) Spec {
	if w.IsZero() {
		return s
	}
	s.Model, s.Agent, s.Billing, s.Window = w.Model, w.Agent, w.Billing, w.Window
	if w.Agent.Name == BuiltInAgent {
		s.Agent = Agent{}
	}
	return s
}

// Keeping returns the spec of a run that has kept the attempt of a worker.
func (s Spec) Keeping(w Worker) Spec {
	if !w.IsZero() && w.String() != s.Worker().String() {
		s.Replaced = s.Declared().Worker()
	}
	return s.With(w)
}

// Declared returns the spec with the agent and the model that the run started with.
func (s Spec) Declared() Spec { return s.With(s.Replaced) }

// OtherWorker names the worker whose attempt the run has kept. It returns "" if that is the run's own worker.
func (s Spec) OtherWorker() string {
	if s.Replaced.IsZero() {
		return ""
	}
	return s.Worker().String()
}

// Rungs returns the run's ladder. The workers of one rung make their attempts at the same time, and a rung is used
// only if the one before it was not enough.
func (s Spec) Rungs() [][]Worker {
	rungs := [][]Worker{{{}}}
	if len(s.Attempts) > 0 {
		rungs[0] = s.Attempts
	}
	for _, w := range s.Escalate {
		rungs = append(rungs, []Worker{w})
	}
	return rungs
}

// HasAttempts reports whether anything other than one try by the run's own worker may do the work.
func (s Spec) HasAttempts() bool {
	first := s.Rungs()[0]
	return s.Level.Writes() && (len(s.Escalate) > 0 || len(first) > 1 || !first[0].IsZero())
}

// WithoutAttempts returns the spec of a run in which the current worker has the only try.
func (s Spec) WithoutAttempts() Spec {
	s.Attempts, s.Escalate = nil, nil
	return s
}
