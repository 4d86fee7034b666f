package external

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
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
	// promptFile is the file in the program's home directory that becomes its standard input.
	promptFile = ".pawl-prompt"
	// exitGrace is how long a program gets to exit by itself after it has printed its result or reached a limit.
	exitGrace = 3 * time.Second
	// maxOutputBytes is how much is recorded of the program's output, and of each step's tool results.
	maxOutputBytes = 30_000
	// maxPauses is how much the sandbox's timeout adds to the agent's time, for the pauses between retries.
	maxPauses = 24 * time.Hour
)

var (
	errOutOfSteps = errors.New("the round has used its steps")
	errEmptyReply = errors.New("the model's last reply was empty")
	errDidNotExit = errors.New("the program did not exit by itself")
)

// round is one execution of the program. It implements [gateway.Run].
type round struct {
	*Agent
	ctx  context.Context //nolint:containedctx // The gateway's callbacks have no context that outlives the program.
	kill context.CancelCauseFunc
	// idleTimer fires when the program has been silent for too long.
	idleTimer *time.Timer
	// limitTimer fires when the agent's time is used up.
	limitTimer *time.Timer
	// clockStart is the time at which the agent's clock would have been zero.
	clockStart time.Time

	// replies counts the model calls that succeeded.
	replies int
	// rejections counts the latest calls in a row that failed in a way that a retry cannot fix.
	rejections int
	// stopped is the limit or error that closed the gateway.
	stopped error
	// lastCall is the last call to the run's model or, if there was none, to any model.
	lastCall gateway.Call
	// lastRefusal is set if the gateway refused the last request.
	lastRefusal error
	// notes are the notes that this round has recorded.
	notes []string
}

// runRound runs the program, and saves the workspace however the program ends.
func (a *Agent) runRound(ctx context.Context, prompt string) error {
	programCtx, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	r := &round{Agent: a, ctx: context.WithoutCancel(ctx), kill: kill, clockStart: time.Now().Add(-a.workTime)}
	r.idleTimer = time.AfterFunc(a.Program.IdleTimeout, func() {
		kill(run.HaltTime.Errorf("%s was silent for %s: if it needs longer, raise its `idle_timeout`",
			a.Program.Name, text.Duration(a.Program.IdleTimeout)))
	})
	defer r.idleTimer.Stop()
	r.limitTimer = time.AfterFunc(r.timeLeft(), func() { kill(agent.TimeLimitError(a.Limits.Time)) })
	defer r.limitTimer.Stop()

	report, err := r.runProgram(programCtx, prompt)
	step := run.StepFinished{
		Results:  []run.ToolResult{{Output: report}},
		Exit:     run.ExitFinished,
		WorkTime: time.Since(r.clockStart),
	}
	if err != nil {
		step.Results[0] = run.ToolResult{Output: err.Error(), Failed: true}
		step.Exit = run.ExitStopped
	}
	if r.continuesAfter(err) {
		step.Exit = run.ExitSteps
		err = nil
	}
	// Work that has been paid for is saved even if the run is interrupted.
	var saveErr error
	step.Snapshot, saveErr = a.Host.Checkpoint(r.ctx, fmt.Sprintf("round %d of %s", a.round, a.Program.Name))
	if agent.IsSystemError(saveErr) {
		return errors.Join(saveErr, err)
	}
	return errors.Join(saveErr, err, a.record(r.ctx, step))
}

func (r *round) timeLeft() time.Duration {
	return r.Limits.Time - time.Since(r.clockStart) - r.Host.OthersUsage().WorkTime
}

// continuesAfter reports whether a round that ended with err should be followed by another round, if one is left.
func (r *round) continuesAfter(err error) bool {
	if errors.Is(err, errOutOfSteps) || errors.Is(err, errEmptyReply) {
		return true
	}
	// A fresh conversation does not contain the content that the gateway refused.
	_, unbounded := errors.AsType[meter.UnboundedError](err)
	refusedContent := unbounded && r.replies > 0
	// After a reply that was cut off to save money, the meter gives the next call all the remaining money.
	cutByBudget := errors.Is(err, agent.ErrCutByBudget)
	// The gateway cannot retry a reply that failed after it had started, and some programs then give up.
	gaveUp := r.stopped == nil && model.IsTransient(err)
	roundLeft := r.roundsUsed+1 < r.Limits.Rounds && r.assignment.Kind != run.AssignRepair
	return roundLeft && (refusedContent || cutByBudget || gaveUp)
}

// runProgram sets up the program's home directory and gateway, runs the program to its end, and returns its report.
func (r *round) runProgram(ctx context.Context, prompt string) (string, error) {
	gatewayCtx, abandonCall := context.WithCancel(r.ctx)
	defer abandonCall()
	g := &gateway.Gateway{Token: "pawl-" + rand.Text(), Run: r, Model: r.Model, Effort: r.Effort}
	access := workspace.ExternalAccess{
		Readable: r.Readable,
		Hosts:    r.Program.Hosts,
		Files:    map[string]string{promptFile: prompt},
	}
	if r.adapter.files != nil {
		maps.Copy(access.Files, r.adapter.files(r.Login == nil))
	}
	if r.Login == nil {
		access.Gateway = func(l net.Listener) { g.Serve(gatewayCtx, l) }
	} else if err := r.Login.copyTo(access.Files); err != nil {
		return "", err
	}

	stdout, stderr := r.newOutputs()
	var exit sandbox.Exit
	url, err := r.Workspace.BeginExternal(ctx, access)
	if err == nil {
		exit, err = r.Workspace.Run(ctx, sandbox.Command{
			Script:  `exec <"$HOME/` + promptFile + "\"\n" + r.adapter.script,
			Env:     r.environment(url, g.Token),
			Timeout: r.Limits.Time + maxPauses,
			Stdout:  stdout,
			Stderr:  stderr,
		})
	}
	if errors.Is(err, errDidNotExit) {
		err = nil
	}
	stdout.endLine()
	stderr.endLine()
	if !stdout.final && stderr.failure != "" {
		stdout.failure, stdout.status = stderr.failure, stderr.status
	}

	home, cleanupErr := r.Workspace.EndExternal(slices.Collect(maps.Keys(access.Files)))
	// A call that is still in flight gets a moment to finish, so that it is not billed at its worst case.
	abandonTimer := time.AfterFunc(exitGrace, abandonCall)
	defer abandonTimer.Stop()
	g.Close()
	if r.Login != nil {
		for _, name := range r.Login.Files {
			r.AddSecrets(secretsIn(home[name])) // A renewed login is as secret as the old one.
		}
		cleanupErr = errors.Join(cleanupErr, r.Login.saveRenewed(home))
	}
	if stdout.denials > 0 {
		r.note(fmt.Sprintf("%s itself denied %s", r.Program.Name, text.Count(stdout.denials, "tool call")))
	}
	if err := cmp.Or(r.stopped, err, cleanupErr); err != nil {
		return "", err
	}
	return r.report(stdout, stderr, exit)
}

// environment returns the program's environment variables, given the gateway's URL and token.
func (r *round) environment(url, token string) []string {
	access := gatewayEnv(url, token, r.Model)
	if r.Login != nil {
		access = r.Login.Env
	}
	// With its own login, the program chooses the model and knows which efforts that model accepts.
	effort := r.Traits.Effort(cmp.Or(r.Effort, run.DefaultEffort), r.Effort != "" || r.Login != nil)
	return slices.Concat(r.adapter.env, access, []string{"PAWL_EFFORT=" + effort})
}

// newOutputs returns the parsers of the program's output. Any output shows that the program is alive.
func (r *round) newOutputs() (stdout, stderr *output) {
	killSoon := sync.OnceFunc(r.killAfterGrace)
	stdout = &output{adapter: r.adapter, all: text.NewHeadTailBuffer(maxOutputBytes), onWrite: func(final bool) {
		r.KeepAlive()
		if final {
			killSoon()
		}
	}}
	stderr = &output{adapter: r.adapter, all: text.NewHeadTailBuffer(2000), onWrite: func(bool) { r.KeepAlive() }}
	return stdout, stderr
}

func (r *round) killAfterGrace() { time.AfterFunc(exitGrace, func() { r.kill(errDidNotExit) }) }

// report returns the report of a program that has ended, or an error that says why the program did not finish.
func (r *round) report(stdout, stderr *output, exit sandbox.Exit) (string, error) {
	name, last := r.Program.Name, r.lastCall
	report := strings.TrimSpace(stdout.report)
	// The report of a program that Pawl does not know is its output, unless the output looks like JSON.
	if printed := strings.TrimSpace(stdout.all.String()); r.adapter.parse == nil && !strings.HasPrefix(printed, "{") {
		report = text.StripControl(printed)
	}
	if report == "" && last.Reply.Stop == run.StopEndTurn {
		report = last.Reply.Text
	}
	failureText := cmp.Or(stdout.failure, stderr.all.String(), stdout.all.String())
	failure := text.TruncateMiddle(strings.TrimSpace(failureText), 2000)
	switch {
	case r.lastRefusal != nil:
		return "", run.ErrorProvider.Errorf("%s ended on a request that the gateway refused: %w", name, r.lastRefusal)
	case last.Reply.Stop == run.StopRefusal:
		return "", agent.RefusalError(last.Reply)
	case last.Reply.Stop == run.StopMaxTokens && last.Receipt.Lowered:
		return "", agent.ErrCutByBudget
	case last.Model != "" && last.Err == nil && !last.Reply.Complete():
		return "", run.HaltTruncated.Errorf("%s ended on an incomplete reply (%s)", name, last.Reply.RawStop)
	case last.Err != nil:
		return "", run.ErrorProvider.Errorf("%s ended with no reply: %w", name, last.Err)
	case stdout.status >= http.StatusBadRequest && r.Login != nil:
		return "", loginError(stdout.status, failure)
	case didNotStart(exit):
		return "", run.ErrorSetup.Errorf(
			"%s does not start in the sandbox. Install it, or add its directory to `expose` in your configuration.\n%s",
			name, failure)
	case stdout.failure != "":
		return "", run.ErrorProvider.Errorf("%s reports an error: %s", name, failure)
	case !exit.OK():
		return "", run.ErrorProvider.Errorf("%s %s\n%s", name, exit, failure)
	case last.Reply.Stop == run.StopEndTurn && strings.TrimSpace(report) == "":
		return "", errEmptyReply
	case r.NeedsReport && report == "":
		return "", run.ErrorProvider.Errorf("%s gave no report", name)
	default:
		return report, nil
	}
}

// loginError returns the error for an HTTP status that a program reports while it uses its own login.
// There is no gateway then, so only the program can report a rejected login or an exhausted quota.
func loginError(status int, message string) error {
	err := model.ParseError(&http.Response{StatusCode: status, Status: strconv.Itoa(status)}, message)
	if status == http.StatusTooManyRequests {
		err.Kind = model.OutOfQuota
	}
	return retry.StopError(err, time.Now())
}
