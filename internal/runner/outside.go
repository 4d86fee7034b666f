package runner

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"pawl/internal/agent/external"
	"pawl/internal/gateway"
	"pawl/internal/ledger"
	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Outside is what an outside agent needs of this machine.
type Outside struct {
	// Readable is its installation.
	Readable []string
	// Model finds one that it asks for, of the run's own provider.
	Model func(dialect *meter.Dialect, name string) (Model, error)
	// Login is set for one that is not metered, and LoginDigest tells that from another.
	Login       *external.Login
	LoginDigest string
}

// outside returns the agent of a task that an outside program does.
func (w *worker) outside(spec run.Spec, system string) *external.Agent {
	type asked struct {
		*meter.Dialect
		name string
	}
	routes := map[asked]gateway.Route{}
	return external.New(external.Task{
		Name: w.name, Prompt: system + "\n\nThe task:\n" + w.briefing(), NeedsReport: !w.writes(), Limits: spec.Limits, Host: w,
		Program: spec.Agent, Workspace: w.Workspace, Readable: w.Outside.Readable, Login: w.Outside.Login,
		Model: w.Model.Endpoint.Model, Calling: func(delta int32) { w.calling.Add(delta) },
		Effort: spec.Effort, Traits: w.Model.Endpoint.Traits, Retry: w.retryPolicy(w.Model),
		Redact: func(s string) string { return w.Secrets.Redact(s) }, Learn: func(secrets []string) { w.Secrets = w.Secrets.With(secrets...) },
		Route: func(dialect *meter.Dialect, name string) (gateway.Route, error) {
			// Each model keeps its meter, which knows what the server has counted already.
			if route, ok := routes[asked{dialect, name}]; ok {
				return route, nil
			}
			m, err := w.Outside.Model(dialect, name)
			if err != nil {
				return gateway.Route{}, err
			}
			routes[asked{dialect, name}] = gateway.Route{Endpoint: w.throughMeter(m, w.caps()), Connect: m.Connect}
			return routes[asked{dialect, name}], nil
		},
	}, w.past(w.name))
}

// takeLogin gives the run an agent's own login, as one of that's runs of the day. Two runs at once would spoil each other's renewal of it.
func (e *execution) takeLogin(ctx context.Context) error {
	a := e.Spec.Agent
	if !a.Unmetered || e.hasLogin {
		return nil
	}
	name := "login-" + text.Digest(fmt.Sprint(a.CLI, a.Login, a.Env))
	if err := e.hold(name, "another run is using the login of "+a.Name); err != nil && e.Resume != "" {
		return run.Interruption.Because("%s", err) // Skipped, it could never go on again.
	} else if err != nil {
		return err
	}
	today, tomorrow := run.PerDay.Bounds(time.Now())
	memo, err := e.Ledger.Memo(ctx, ledger.Owner{}, name)
	day, used := today.Format(time.DateOnly)+" ", 0
	if count, ok := strings.CutPrefix(memo, day); ok && err == nil {
		used, err = strconv.Atoi(count)
	}
	if err != nil {
		return err
	} else if used >= a.RunsPerDay {
		cause := fmt.Errorf("%s has had its %s today: wait for the next day (UTC), or raise its `runs_per_day`", a.Name, text.Count(a.RunsPerDay, "run"))
		return &run.StopError{Ending: run.HaltBudget, Cause: cause, Until: tomorrow}
	}
	e.hasLogin = true
	return e.Ledger.SetMemo(ctx, ledger.Owner{}, name, day+strconv.Itoa(used+1))
}
