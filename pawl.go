// Package pawl runs a coding agent on a git repository from a Go program. It is the
// pipeline of the pawl command, with the same configuration, ledger, caps and sandbox,
// so `pawl show` displays the runs that it makes.
//
// Tools and gates that are written in Go run in the calling program, outside the sandbox,
// with all of its rights. Their input comes from a model, so treat it as hostile.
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
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/job"
	"pawl/internal/run"
	"pawl/internal/verify"
)

// Agent is the agent that is in charge of a run. Fields that are left empty have the defaults of `pawl goal`.
type Agent struct {
	// Dir is a directory in the repository. The default is the current directory.
	Dir string
	// Env stands in for the process's environment, which has the keys and PAWL_HOME.
	Env []string
	// Model is PROVIDER/MODEL.
	Model string
	// Effort is how hard the model thinks: "low", "medium", "high" or "max".
	Effort string
	// Program specifies an external agent to do the work, as --agent does. It rules out Subagents and Tools.
	Program string
	// Limits bound the whole run, subagents included, except that Steps is for one round of this agent.
	Limits
	// Time limits how long the agent may work.
	Time time.Duration
	// Plan has the agent split a goal into tasks that are each checked, as --strategy plan does.
	Plan bool
	// Parallel is how many independent tasks of that plan run at once.
	Parallel int
	// Attempts is how many attempts at a goal run at once. With more than one, or with Parallel, the functions of
	// Tools and Gates may be called concurrently.
	Attempts int
	// Escalate lists the models that are tried in order if the one before is not enough, as --escalate does.
	Escalate []string

	Subagents []Subagent
	Tools     []Tool
	// Gates are run in addition to the repository's gates.
	Gates []Gate
	// Evals are yes/no questions that a judge model answers about the result.
	Evals []string

	// Watch is called with each event once the event is in the ledger, one at a time. The run waits for each call.
	Watch func(Event)
}

// Limits bound an agent. A zero field has its default, which for Budget is never unlimited.
type Limits struct {
	// Budget is in US dollars.
	Budget float64
	Steps  int
	Tokens int64
}

// Subagent is an agent that work can be delegated to. "researcher" and "implementer" need only their Name.
type Subagent struct {
	Name, Instructions, Model string
	// Effort defaults to the run's effort.
	Effort string
	Limits
	// Tools lists which of the parent's tools the subagent has.
	// If it is nil, the subagent has all of them, except that a researcher can only read.
	Tools []string
	// Gates check the subagent's work. A failure gets one repair.
	Gates []Gate
	// Evals are yes/no questions about the subagent's work. A failure gets one repair.
	Evals []string
}

// Goal works until the gates pass, and delivers a branch. How the run ends is in the [Result].
// An error means that there was no run, or that the ledger failed.
func (a Agent) Goal(ctx context.Context, goal string) (Result, error) {
	return a.start(ctx, run.KindGoal, goal)
}

// Ask answers a question about the repository, and changes nothing. It runs no gate.
func (a Agent) Ask(ctx context.Context, question string) (Result, error) {
	return a.start(ctx, run.KindAsk, question)
}

// Resume continues a run, as `pawl resume` does or, given an answer, as `pawl answer` does.
// The agent must have the same tools and gates as when the run started.
func (a Agent) Resume(ctx context.Context, id, answer string) (Result, error) {
	command := intervention.Resume
	if answer != "" {
		command = intervention.Answer
	}
	return a.execute(func(application *app.App, req job.Request) (run.Run, error) {
		c := job.Continuation{Run: run.ID(id), Command: command, Text: answer, Overrides: req.Overrides, Code: req.Code}
		return application.Continue(ctx, c, a.watch)
	})
}

func (a Agent) start(ctx context.Context, kind run.Kind, prompt string) (Result, error) {
	return a.execute(func(application *app.App, req job.Request) (run.Run, error) {
		req.Kind = kind
		req.Text = prompt
		return application.Run(ctx, req, a.watch)
	})
}

// execute calls act with an app for the agent's directory, and a request that has the agent's settings.
func (a Agent) execute(act func(*app.App, job.Request) (run.Run, error)) (Result, error) {
	req, err := a.request()
	if err != nil {
		return Result{}, fmt.Errorf("pawl: %w", err)
	}
	if a.Env == nil {
		a.Env = os.Environ()
	}
	session, err := home.NewSession(cmp.Or(a.Dir, "."), a.Env, nil)
	if err != nil {
		return Result{}, fmt.Errorf("pawl: %w", err)
	}
	defer session.Close()
	r, err := act(&app.App{Session: session}, req)
	if err != nil {
		return Result{}, fmt.Errorf("pawl: %w", err)
	}
	return resultOf(r), nil
}

// request validates the agent's settings, and returns them as a request without a kind or a text.
func (a Agent) request() (job.Request, error) {
	var (
		req job.Request
		err error
	)
	req.Model = a.Model
	req.Agent.Name = a.Program
	req.Limits = run.Limits{Steps: a.Steps, Tokens: a.Tokens, Time: a.Time}
	if a.Plan {
		req.Strategy = run.Plan
	}
	if req.Tries, err = a.tries(); err != nil {
		return req, err
	}
	if req.Budget, err = a.Limits.validate(); err != nil {
		return req, err
	}
	if a.Time < 0 {
		return req, errNegativeLimit
	}
	if req.Effort, err = parseEffort(a.Effort); err != nil {
		return req, err
	}
	if req.Code.Tools, err = convertTools(a.Tools); err != nil {
		return req, err
	}
	req.Code.Gates = map[string]verify.Func{}
	if req.MoreGates, err = convertGates(a.Gates, "", req.Code.Gates); err != nil {
		return req, err
	}
	if req.Evals, err = convertEvals(a.Evals); err != nil {
		return req, err
	}
	for _, s := range a.Subagents {
		subagent, err := s.convert(req.Code.Gates)
		if err != nil {
			return req, fmt.Errorf("the subagent %s: %w", s.Name, err)
		}
		req.Subagents = append(req.Subagents, subagent)
	}
	return req, nil
}

func (a Agent) tries() (tries config.Tries, err error) {
	if a.Attempts != 0 {
		if err := tries.SetAttempts(strconv.Itoa(a.Attempts)); err != nil {
			return tries, fmt.Errorf("the number of attempts: %w", err)
		}
	}
	if a.Parallel != 0 {
		if err := tries.SetParallel(strconv.Itoa(a.Parallel)); err != nil {
			return tries, fmt.Errorf("the number of parallel tasks: %w", err)
		}
	}
	for _, model := range a.Escalate {
		if err := tries.AddEscalation(model); err != nil {
			return tries, err
		}
	}
	return tries, nil
}

// convert returns the subagent as a run has it, and adds the functions of its Go gates to funcs.
func (s Subagent) convert(funcs map[string]verify.Func) (run.Subagent, error) {
	subagent := config.NewSubagent(s.Name)
	subagent.Instructions = cmp.Or(s.Instructions, subagent.Instructions)
	subagent.Model = s.Model
	subagent.Steps = cmp.Or(s.Steps, subagent.Steps)
	subagent.Tokens = s.Tokens
	if s.Tools != nil {
		subagent.Tools = s.Tools
	}
	var err error
	if subagent.Effort, err = parseEffort(s.Effort); err != nil {
		return subagent, err
	}
	if subagent.Budget, err = s.Limits.validate(); err != nil {
		return subagent, err
	}
	if subagent.Gates, err = convertGates(s.Gates, subagent.Name+": ", funcs); err != nil {
		return subagent, err
	}
	subagent.Evals, err = convertEvals(s.Evals)
	return subagent, err
}

// parseEffort also accepts the empty string, which stands for the default effort.
func parseEffort(level string) (run.Effort, error) {
	if level == "" {
		return "", nil
	}
	return config.ParseEffort(level)
}

var errNegativeLimit = errors.New("a limit is negative")

// validate checks the limits, and returns the budget. It returns nil for the default budget.
func (l Limits) validate() (*run.Money, error) {
	if l.Steps < 0 || l.Tokens < 0 {
		return nil, errNegativeLimit
	}
	if l.Budget == 0 {
		return nil, nil
	}
	amount, err := run.ParseMoney(strconv.FormatFloat(l.Budget, 'f', 9, 64))
	return &amount, err
}
