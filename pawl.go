// Package pawl runs a coding agent on a git repository from a Go program. It is the
// pipeline of the pawl command, with the same configuration, ledger, caps and sandbox,
// so `pawl show` displays the runs that it makes.
//
// Tools and gates that are written in Go run in the calling program, outside the sandbox,
// with all of its rights. What they are given comes from a model: treat it as hostile.
//
// The sandbox's helper is the calling program itself. This package takes that process
// over while it is initialized, so the program's own main does not run in it.
package pawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"pawl/internal/app"
	"pawl/internal/config"
	"pawl/internal/run"
)

// Agent is the agent that is in charge of a run. What is left empty has the default of `pawl goal`.
type Agent struct {
	// Dir is in the repository. By default it is the current folder.
	Dir string
	// Env stands in for the process's environment, which has the keys and PAWL_HOME.
	Env []string
	// Model is PROVIDER/MODEL.
	Model string
	// Effort is how hard the model thinks: "low", "medium", "high" or "max".
	Effort string
	// Program names an outside agent to do the work, as --agent does. It can have no Subagents and no Tools.
	Program string
	// Limits bound the whole run, subagents included, except that Steps is for one round of this agent.
	Limits
	Time time.Duration
	// Plan has the agent split a goal into tasks that are each checked, as --strategy plan does.
	Plan bool

	Subagents []Subagent
	Tools     []Tool
	// Gates add to the repository's. Evals are yes/no questions for a judge.
	Gates []Gate
	Evals []string

	// Watch is given each event once it is in the ledger, one at a time. The run waits for it.
	Watch func(Event)
}

// Limits bound an agent. Zero is the default, and never unlimited money.
type Limits struct {
	// Budget is in US dollars.
	Budget float64
	Steps  int
	Tokens int64
}

// Subagent is an agent that work can be delegated to. "researcher" and "implementer" need only their Name.
type Subagent struct {
	Name, Instructions, Model string
	// Effort is that of the run, unless it is set.
	Effort string
	Limits
	// Tools names those of its parent's that it has. With nil it has them all, except that a researcher only reads.
	Tools []string
	// Gates and Evals check its work, with one repair.
	Gates []Gate
	Evals []string
}

// Goal works until the gates pass, and delivers a branch. However a run ends, that is
// its [Result]: an error means that there was no run, or that the ledger failed.
func (a Agent) Goal(ctx context.Context, goal string) (Result, error) {
	return a.start(ctx, run.KindGoal, goal)
}

// Ask answers a question about the repository, and changes nothing. It runs no gate.
func (a Agent) Ask(ctx context.Context, question string) (Result, error) {
	return a.start(ctx, run.KindAsk, question)
}

// Resume goes on with a run, as `pawl resume` does or, given an answer, as `pawl answer` does.
// The agent must have the tools and the gates that it had.
func (a Agent) Resume(ctx context.Context, id, answer string) (Result, error) {
	return a.with(func(application *app.App, req app.Request) (run.Run, error) {
		c := app.Continuation{Run: run.ID(id), Move: app.Resume, Text: answer, Overrides: req.Overrides, Code: req.Code}
		if answer != "" {
			c.Move = app.Answer
		}
		return application.Continue(ctx, c, a.watch)
	})
}

func (a Agent) start(ctx context.Context, kind run.Kind, text string) (Result, error) {
	return a.with(func(application *app.App, req app.Request) (run.Run, error) {
		req.Kind, req.Text = kind, text
		return application.Run(ctx, req, a.watch)
	})
}

func (a Agent) with(act func(*app.App, app.Request) (run.Run, error)) (Result, error) {
	req, err := a.request()
	if err != nil {
		return Result{}, fmt.Errorf("pawl: %w", err)
	}
	if a.Env == nil {
		a.Env = os.Environ()
	}
	application, err := app.New(cmp.Or(a.Dir, "."), a.Env)
	if err != nil {
		return Result{}, fmt.Errorf("pawl: %w", err)
	}
	defer application.Close()
	r, err := act(application, req)
	if err != nil {
		return Result{}, fmt.Errorf("pawl: %w", err)
	}
	return resultOf(r), nil
}

func (a Agent) request() (req app.Request, err error) {
	req.Model, req.Limits = a.Model, run.Limits{Steps: a.Steps, Tokens: a.Tokens, Time: a.Time}
	if req.Agent.Name = a.Program; a.Plan {
		req.Strategy = run.Plan
	}
	if req.Budget, err = a.Limits.budget(); err != nil || a.Time < 0 {
		return req, cmp.Or(err, errNegative)
	}
	if req.Effort, err = effort(a.Effort); err != nil {
		return req, err
	}
	if req.Code.Tools, err = tools(a.Tools); err != nil {
		return req, err
	}
	if req.MoreGates, req.Evals, err = checks(&req.Code, "", a.Gates, a.Evals); err != nil {
		return req, err
	}
	for _, s := range a.Subagents {
		agent := config.Subagent(s.Name)
		agent.Instructions, agent.Model, agent.Steps, agent.Tokens = cmp.Or(s.Instructions, agent.Instructions), s.Model, cmp.Or(s.Steps, agent.Steps), s.Tokens
		if s.Tools != nil {
			agent.Tools = s.Tools
		}
		if agent.Effort, err = effort(s.Effort); err == nil {
			agent.Budget, err = s.Limits.budget()
		}
		if err == nil {
			agent.Gates, agent.Evals, err = checks(&req.Code, agent.Name+": ", s.Gates, s.Evals)
		}
		if err != nil {
			return req, fmt.Errorf("the subagent %s: %w", s.Name, err)
		}
		req.Subagents = append(req.Subagents, agent)
	}
	return req, nil
}

// effort checks a level of effort. The empty one is the default.
func effort(level string) (run.Effort, error) {
	if level == "" {
		return "", nil
	}
	return config.ParseEffort(level)
}

var errNegative = errors.New("a limit is negative")

// budget checks the limits, and returns nil for the default budget.
func (l Limits) budget() (*run.Money, error) {
	if l.Steps < 0 || l.Tokens < 0 {
		return nil, errNegative
	} else if l.Budget == 0 {
		return nil, nil
	}
	amount, err := run.ParseMoney(strconv.FormatFloat(l.Budget, 'f', 9, 64))
	return &amount, err
}
