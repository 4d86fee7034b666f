// Package external has an outside program do the agent's work: inside the sandbox, with a
// private home folder, and with the gateway as its only way to a model.
//
// A round is one start of the program, and ends with a checkpoint. Neither its exit code nor its words grant anything.
package external

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"pawl/internal/agent"
	"pawl/internal/gateway"
	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/model/retry"
	"pawl/internal/run"
	"pawl/internal/sandbox"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// Task is an outside program's piece of a run.
type Task struct {
	Name, Prompt string
	NeedsReport  bool
	Limits       run.Limits
	Host         agent.Host

	Program   run.Agent
	Workspace *workspace.Workspace
	// Readable is the program's installation.
	Readable []string
	// Login is nil for a program that is metered.
	Login *Login

	// Model is the provider's own name for the run's. Route finds that, or another of the same provider.
	Model string
	Route func(dialect *meter.Dialect, model string) (gateway.Route, error)
	// Effort is empty unless the user chose one. Traits are those of the run's model.
	Effort run.Effort
	Traits model.Traits
	Retry  retry.Policy
	// Calling is told when a model call begins, with 1, and when it ends, with -1.
	Calling func(delta int32)
	// Redact takes the run's secrets out of a text, and Learn adds to them.
	Redact func(string) string
	Learn  func(secrets []string)
}

// Agent works on one task.
type Agent struct {
	Task
	adapter Adapter
	version string
	outage  outage

	// All that follows is made by applying the run's facts in order.
	assignment  run.Assignment
	round, step int
	// rounds are those that the assignment has used up.
	rounds         int
	tokens, output int64
	clock          time.Duration
	// said is its last text, and finished means that that is its report on the assignment.
	said     string
	finished bool
	words    []string
	// cutShort says why its last round ended, if that was not finished.
	cutShort string
}

// New returns the agent for a task, where the run's events so far have left it.
func New(task Task, past []run.Event) *Agent {
	a := &Agent{Task: task, adapter: Adapters[task.Program.CLI]}
	if a.Program.CLI == "" {
		a.adapter.script = a.Program.Command
	}
	for _, event := range past {
		a.apply(event.Data)
	}
	return a
}

func (a *Agent) apply(fact run.EventData) {
	switch f := fact.(type) {
	case run.RoundStarted:
		if a.round, a.finished, a.cutShort = a.round+1, false, ""; f.Assignment.Kind == run.AssignRound {
			a.rounds++
		} else if f.Assignment.Kind != "" {
			a.rounds = 0
		}
		a.assignment = cmp.Or(f.Assignment, a.assignment)
	case run.CallFailed:
		a.tokens, a.clock = a.tokens+f.Bill.Tokens.Total(), f.Clock
	case run.Replied:
		a.step, a.tokens, a.output, a.clock = a.step+1, a.tokens+f.Bill.Tokens.Total(), a.output+f.Bill.Tokens.Output, f.Clock
		if f.Complete() && f.Model == "" {
			a.said = cmp.Or(strings.TrimSpace(f.Text), a.said)
		}
	case run.StepFinished:
		if a.clock, a.finished = f.Clock, f.Exit == run.ExitFinished; a.finished {
			a.said = f.Results[0].Output
		} else if f.Exit != "" {
			a.cutShort = "\n\n(That round was cut short: " + text.Line(f.Results[0].Output, 400) + ")"
		}
		if f.Exit == run.ExitSteps {
			a.rounds++
		}
	case run.Intervened:
		if a.finished = a.finished && f.Action != run.Answer; f.Action != run.Fix && f.Text != "" {
			a.words = append(a.words, f.Text)
		}
	case run.Rewound:
		a.rounds, a.tokens, a.clock = 0, 0, 0
	case run.Ended:
		switch f.Ending {
		case run.HaltSteps:
			a.rounds = 0
		case run.HaltTokens:
			a.tokens = 0
		case run.HaltTime:
			a.clock = 0
		}
	}
}

func (a *Agent) record(ctx context.Context, fact run.EventData) error {
	key := run.Key{Task: a.Name, Round: a.round, Step: a.step + 1}
	switch fact.(type) {
	case run.RoundStarted:
		key.Round++
	case run.StepFinished:
		key.Step--
	case run.Noted:
		key = run.Key{}
	}
	stored, err := a.Host.Record(ctx, key, fact)
	if err == nil {
		a.apply(stored)
	}
	return err
}

// Said returns the program's last text.
func (a *Agent) Said() string { return a.said }

// Do starts the program on an assignment, and again whenever it runs out of steps, until it has finished or the rounds are used.
func (a *Agent) Do(ctx context.Context, assignment run.Assignment) (report string, err error) {
	for err == nil && (!a.finished || a.assignment.Iteration != assignment.Iteration) {
		opens, used, allowed := run.Assignment{}, a.rounds, a.Limits.Rounds
		if a.assignment.Iteration != assignment.Iteration {
			if opens, used = assignment, 0; assignment.Kind == run.AssignRound {
				used = a.rounds + 1
			}
		}
		if assignment.Kind == run.AssignRepair {
			allowed = 1
		}
		if used >= allowed {
			return "", agent.OutOfSteps(a.step, a.round)
		}
		var prompt string
		if prompt, err = a.begin(ctx, assignment, opens); err == nil {
			err = a.runRound(ctx, prompt)
		}
	}
	return a.said, err
}

// begin records the start of a round, and returns its prompt as that was recorded: without secrets.
func (a *Agent) begin(ctx context.Context, assignment, opens run.Assignment) (string, error) {
	if err := a.identify(ctx); err != nil {
		return "", err
	}
	prompt, err := agent.Opening(ctx, a.Host, a.Prompt, a.round > 0, text.Clip(cmp.Or(assignment.Note, a.said), 8000)+a.cutShort, a.words, assignment.Text)
	if err != nil {
		return "", err
	}
	return a.Redact(prompt), a.record(ctx, run.RoundStarted{Prompt: prompt, Assignment: opens, Program: cmp.Or(a.version, a.Program.Name)})
}

// identify sees that a known program starts, and learns its version.
func (a *Agent) identify(ctx context.Context) error {
	if a.version != "" || a.Program.CLI == "" {
		return nil
	}
	if _, err := a.Workspace.Lodge(ctx, workspace.Guest{Readable: a.Readable}); err != nil {
		return err
	}
	said, complaint := text.NewClipper(1000), text.NewClipper(1000)
	exit, err := a.Workspace.Run(ctx, sandbox.Command{Script: a.Program.CLI + " --version", Timeout: versionTimeout, Stdout: said, Stderr: complaint})
	if err == nil && (exit.Code == 126 || exit.Code == 127) {
		err = run.ErrorSetup.Errorf("%s does not start in the sandbox. `expose` its folder in your configuration.\n%s", a.Program.CLI, complaint)
	}
	a.version = fmt.Sprint(a.Program.CLI, " ", cmp.Or(versionNumber.FindString(said.String()), "of an unknown version"))
	return err
}

const versionTimeout = 20 * time.Second

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.-]*`)
