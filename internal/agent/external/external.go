// Package external runs another program, such as Claude Code, as the agent. The program runs inside the sandbox with a
// private home directory, and can reach a model only through the gateway.
//
// A round is one execution of the program, and ends with a checkpoint. The program's exit code and output never count
// as evidence that its work is correct.
package external

import (
	"cmp"
	"context"
	"regexp"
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

const (
	// versionTimeout is how long a program may take to print its version.
	versionTimeout = 20 * time.Second
	// maxNoteBytes is how much of the previous round's last text a new round gets.
	maxNoteBytes = 8000
)

var versionNumber = regexp.MustCompile(`\d+\.\d+[\w.-]*`)

// Config describes an external agent's work, and holds what the agent needs to do it.
type Config struct {
	Name   string
	Prompt string
	// NeedsReport means that a program which ends without a report has failed.
	NeedsReport bool
	Limits      run.Limits
	Host        agent.Host

	Program   run.Agent
	Workspace *workspace.Workspace
	// Readable lists the paths of the program's installation.
	Readable []string
	// Login is nil for a program that is metered.
	Login *Login

	// Model is the provider's name for the run's model.
	Model string
	// Route finds the run's model, or another model of the same provider.
	Route func(dialect *meter.Dialect, model string) (gateway.Route, error)
	// Effort is empty unless the user chose an effort.
	Effort run.Effort
	// Traits are the traits of the run's model.
	Traits model.Traits
	Retry  retry.Policy
	// AddCallsInFlight is called with 1 when a model call starts, and with -1 when the call ends.
	AddCallsInFlight func(delta int32)
	// Redact removes the run's secrets from a text.
	Redact func(string) string
	// AddSecrets adds values to the run's secrets.
	AddSecrets func(secrets []string)
}

// Agent works on one task.
type Agent struct {
	Config
	state
	adapter Adapter
	// version is the program's name and version. It is empty until the program has been asked.
	version string
	outage  outage
}

// New returns the agent for a task, in the state that results from the task's past events.
func New(task Config, past []run.Event) *Agent {
	a := &Agent{Config: task, adapter: Adapters[task.Program.CLI]}
	if a.Program.CLI == "" {
		a.adapter.script = a.Program.Command
	}
	for _, event := range past {
		a.apply(event.Data)
	}
	return a
}

// LastText returns the program's last text.
func (a *Agent) LastText() string { return a.lastText }

// Do runs the program on an assignment, and returns the program's report. Whenever the program runs out of steps, it
// is started again, until it finishes or no round is left.
func (a *Agent) Do(ctx context.Context, assignment run.Assignment) (report string, err error) {
	maxRounds := a.Limits.Rounds
	if assignment.Kind == run.AssignRepair {
		maxRounds = 1
	}
	for !a.finished || a.assignment.Iteration != assignment.Iteration {
		if a.roundsUsedBy(assignment) >= maxRounds {
			return "", agent.StepLimitError(a.step, a.round)
		}
		prompt, err := a.startRound(ctx, assignment)
		if err != nil {
			return a.lastText, err
		}
		if err := a.runRound(ctx, prompt); err != nil {
			return a.lastText, err
		}
	}
	return a.lastText, nil
}

// startRound records the start of a round, and returns the round's prompt with secrets redacted.
func (a *Agent) startRound(ctx context.Context, assignment run.Assignment) (string, error) {
	if err := a.detectVersion(ctx); err != nil {
		return "", err
	}
	prompt, err := agent.RoundPrompt{
		Task:         a.Prompt,
		FollowsRound: a.round > 0,
		Note:         text.TruncateMiddle(cmp.Or(assignment.Note, a.lastText), maxNoteBytes) + a.cutShortNote,
		UserMessages: a.userMessages,
		Assignment:   assignment.Text,
	}.Render(ctx, a.Host)
	if err != nil {
		return "", err
	}
	started := run.RoundStarted{Prompt: prompt, Program: cmp.Or(a.version, a.Program.Name)}
	if a.assignment.Iteration != assignment.Iteration {
		started.Assignment = assignment
	}
	return a.Redact(prompt), a.record(ctx, started)
}

// detectVersion checks that a known program starts in the sandbox, and stores its version.
func (a *Agent) detectVersion(ctx context.Context) error {
	if a.version != "" || a.Program.CLI == "" {
		return nil
	}
	if _, err := a.Workspace.BeginExternal(ctx, workspace.ExternalAccess{Readable: a.Readable}); err != nil {
		return err
	}
	stdout, stderr := text.NewHeadTailBuffer(1000), text.NewHeadTailBuffer(1000)
	exit, err := a.Workspace.Run(ctx, sandbox.Command{
		Script:  a.Program.CLI + " --version",
		Timeout: versionTimeout,
		Stdout:  stdout,
		Stderr:  stderr,
	})
	a.version = a.Program.CLI + " " + cmp.Or(versionNumber.FindString(stdout.String()), "of an unknown version")
	if err == nil && didNotStart(exit) {
		return run.ErrorSetup.Errorf(
			"%s does not start in the sandbox. Add its directory to `expose` in your configuration.\n%s",
			a.Program.CLI, stderr)
	}
	return err
}

// didNotStart reports whether the shell could not execute or could not find a command.
func didNotStart(exit sandbox.Exit) bool { return exit.Code == 126 || exit.Code == 127 }

// record stores an event, and only then applies it to the state.
func (a *Agent) record(ctx context.Context, data run.EventData) error {
	key := run.Key{Task: a.Name, Round: a.round, Step: a.step + 1}
	switch data.(type) {
	case run.RoundStarted:
		key.Round++
	case run.StepFinished:
		key.Step-- // The step's reply has already advanced the count.
	case run.Noted:
		key = run.Key{} // A note belongs to the whole run.
	}
	stored, err := a.Host.Record(ctx, key, data)
	if err != nil {
		return err
	}
	a.apply(stored)
	return nil
}
