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
	promptFile = ".pawl-prompt"
	// grace is how long a program gets to end by itself, once it has given its result or has met a limit.
	grace = 3 * time.Second
	// maxNews is how much of a step's tool results is recorded, and maxNotes how many refusals are.
	maxNews, maxNotes = 30_000, 5
	// maxRejections is how many calls in a row may fail in a way that a retry cannot fix.
	maxRejections = 8
	// maxPauses is what the sandbox's own timeout allows for the pauses between retries, on top of the agent's time.
	maxPauses = 24 * time.Hour
)

var (
	errOutOfSteps = errors.New("the round has used its steps")
	errEmptyReply = errors.New("the model's last reply was empty")
	errOver       = errors.New("it did not end by itself")
)

// round is one start of the program. It is the [gateway.Run].
type round struct {
	*Agent
	ctx  context.Context //nolint:containedctx // The gateway's calls have none that outlives the program.
	kill context.CancelCauseFunc
	// idle fires when the program has been silent for too long, and timeUp when the agent's time is used.
	idle, timeUp *time.Timer
	// since is when the agent's clock stood at zero.
	since time.Time

	calls, rejections int
	// stopped is the limit that the gateway has met. last is its last call to the run's model or, if there was none, to any.
	stopped error
	last    gateway.Call
	// turnedDown is why the last request was refused, if it was, and noted is what has been said of such.
	turnedDown error
	noted      []string
}

// runRound runs the program, and saves the workspace however that ends.
func (a *Agent) runRound(ctx context.Context, prompt string) error {
	running, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	r := &round{Agent: a, ctx: context.WithoutCancel(ctx), kill: kill, since: time.Now().Add(-a.clock)}
	r.idle = time.AfterFunc(a.Program.IdleTimeout, func() {
		kill(run.HaltTime.Errorf("%s was silent for %s: if it needs longer, raise its `idle_timeout`", a.Program.Name, text.Duration(a.Program.IdleTimeout)))
	})
	defer r.idle.Stop()
	r.timeUp = time.AfterFunc(r.timeLeft(), func() { kill(agent.OutOfTime(a.Limits.Time)) })
	defer r.timeUp.Stop()

	report, err := r.launch(running, prompt)
	step := run.StepFinished{Results: []run.ToolResult{{Output: report}}, Exit: run.ExitFinished, Clock: time.Since(r.since)}
	if err != nil {
		step.Results[0], step.Exit = run.ToolResult{Output: err.Error(), Failed: true}, run.ExitStopped
	}
	if r.continues(err) {
		step.Exit, err = run.ExitSteps, nil
	}
	// What has been paid for is kept, even if the run is interrupted.
	var saveErr error
	step.Snapshot, saveErr = a.Host.Checkpoint(r.ctx, fmt.Sprintf("round %d of %s", a.round, a.Program.Name))
	if stop, ok := errors.AsType[*run.StopError](saveErr); saveErr != nil && (!ok || stop.Ending.Outcome == run.Errored) {
		return errors.Join(saveErr, err)
	}
	return errors.Join(saveErr, err, a.record(r.ctx, step))
}

func (r *round) timeLeft() time.Duration {
	return r.Limits.Time - time.Since(r.since) - r.Host.OthersUsage().Clock
}

// continues reports whether a round that ended with err is followed by another, as far as rounds are left.
func (r *round) continues(err error) bool {
	if errors.Is(err, errOutOfSteps) || errors.Is(err, errEmptyReply) {
		return true
	}
	// A fresh conversation does not hold what the gateway refused. After a reply that
	// was cut off to save money, the meter gives the next call all that is left.
	_, unbounded := errors.AsType[meter.UnboundedError](err)
	// The gateway cannot retry a reply that broke off after it began, and some programs give up on that.
	gaveUp := r.stopped == nil && model.IsPassing(err)
	worthAnother := unbounded && r.calls > 0 || errors.Is(err, agent.ErrCutByBudget) || gaveUp
	return worthAnother && r.rounds+1 < r.Limits.Rounds && r.assignment.Kind != run.AssignRepair
}

// launch runs the program to its end, and returns its report.
func (r *round) launch(ctx context.Context, prompt string) (string, error) {
	forwarding, abandon := context.WithCancel(r.ctx)
	defer abandon()
	g := &gateway.Gateway{Token: "pawl-" + rand.Text(), Run: r, Model: r.Model, Effort: r.Effort}
	guest := workspace.Guest{Readable: r.Readable, Hosts: r.Program.Hosts, Files: map[string]string{promptFile: prompt}}
	if r.adapter.files != nil {
		maps.Copy(guest.Files, r.adapter.files(r.Login == nil))
	}
	if r.Login == nil {
		guest.Gateway = func(l net.Listener) { g.Serve(forwarding, l) }
	} else if err := r.Login.lend(guest.Files); err != nil {
		return "", err
	}
	url, err := r.Workspace.Lodge(ctx, guest)
	env := usual(url, g.Token, r.Model)
	if r.Login != nil {
		env = r.Login.Env
	}
	// On its own login, the program chooses the model and knows which efforts that takes.
	effort := r.Traits.Effort(cmp.Or(r.Effort, run.DefaultEffort), r.Effort != "" || r.Login != nil)
	env = slices.Concat(r.adapter.env, env, []string{"PAWL_EFFORT=" + effort})
	over := sync.OnceFunc(r.windUp)
	out := &output{adapter: r.adapter, all: text.NewClipper(maxNews), wrote: func(final bool) {
		if r.Alive(); final {
			over()
		}
	}}
	errs := &output{adapter: r.adapter, all: text.NewClipper(2000), wrote: func(bool) { r.Alive() }}
	var exit sandbox.Exit
	if err == nil {
		exit, err = r.Workspace.Run(ctx, sandbox.Command{
			Script: `exec <"$HOME/` + promptFile + "\"\n" + r.adapter.script, Env: env, Timeout: r.Limits.Time + maxPauses,
			Stdout: out, Stderr: errs,
		})
	}
	out.endLine()
	if errs.endLine(); !out.final && errs.failure != "" {
		out.failure, out.status = errs.failure, errs.status
	}
	files, leaveErr := r.Workspace.Evict(slices.Collect(maps.Keys(guest.Files)))
	// A call that is still in flight gets a moment to bring its bill.
	defer time.AfterFunc(grace, abandon).Stop()
	if g.Close(); r.Login != nil {
		for _, name := range r.Login.Files {
			r.Learn(Secrets(files[name])) // A renewed login is as secret as the last.
		}
		leaveErr = errors.Join(leaveErr, r.Login.takeBack(files))
	}
	if out.denials > 0 {
		r.note(fmt.Sprintf("%s itself denied %s", r.Program.Name, text.Count(out.denials, "tool call")))
	}
	if errors.Is(err, errOver) {
		err = nil
	}
	if err := cmp.Or(r.stopped, err, leaveErr); err != nil {
		return "", err
	}
	return r.conclude(out, exit, errs.all.String())
}

func (r *round) windUp() { time.AfterFunc(grace, func() { r.kill(errOver) }) }

// conclude returns the report of a program that has ended, or why that is none.
func (r *round) conclude(out *output, exit sandbox.Exit, complaint string) (string, error) {
	name, reply, report := r.Program.Name, r.last.Reply, strings.TrimSpace(out.report)
	// Of a program that Pawl does not know, the output is the report, unless that is for machines.
	if printed := strings.TrimSpace(out.all.String()); r.adapter.read == nil && !strings.HasPrefix(printed, "{") {
		report = text.Plain(printed)
	}
	if report == "" && reply.Stop == run.StopEndTurn {
		report = reply.Text
	}
	switch failure := text.Clip(strings.TrimSpace(cmp.Or(out.failure, complaint, out.all.String())), 2000); {
	case r.turnedDown != nil:
		return "", run.ErrorProvider.Errorf("%s ended on a request that the gateway refused: %w", name, r.turnedDown)
	case reply.Stop == run.StopRefusal:
		return "", agent.Refused(reply)
	case reply.Stop == run.StopMaxTokens && r.last.Lowered:
		return "", agent.ErrCutByBudget
	case r.last.Model != "" && r.last.Fault == nil && !reply.Complete():
		return "", run.HaltTruncated.Errorf("%s ended on a reply that was not whole (%s)", name, reply.RawStop)
	case r.last.Fault != nil:
		return "", run.ErrorProvider.Errorf("%s ended with no reply: %w", name, r.last.Fault)
	case out.status >= http.StatusBadRequest && r.Login != nil:
		// With no gateway, only the program can tell of a refused login or a spent quota.
		fault := model.Refused(&http.Response{StatusCode: out.status, Status: strconv.Itoa(out.status)}, failure)
		if out.status == http.StatusTooManyRequests {
			fault.Kind = model.OutOfQuota
		}
		return "", retry.Ending(fault, time.Now())
	case exit.Code == 126, exit.Code == 127:
		return "", run.ErrorSetup.Errorf("%s does not start in the sandbox. Install it, or `expose` its folder in your configuration.\n%s", name, failure)
	case out.failure != "":
		return "", run.ErrorProvider.Errorf("%s reports an error: %s", name, failure)
	case !exit.OK():
		return "", run.ErrorProvider.Errorf("%s %s\n%s", name, exit, failure)
	case reply.Stop == run.StopEndTurn && strings.TrimSpace(report) == "":
		return "", errEmptyReply
	case r.NeedsReport && report == "":
		return "", run.ErrorProvider.Errorf("%s gave no report", name)
	default:
		return report, nil
	}
}

func (r *round) Route(dialect *meter.Dialect, name string) (gateway.Route, error) {
	return r.Task.Route(dialect, name)
}

func (r *round) Redact(s string) string { return r.Task.Redact(s) }

func (r *round) Alive() { r.idle.Reset(r.Program.IdleTimeout) }

func (r *round) Refused(why error) {
	r.turnedDown = why
	r.note(r.Program.Name + " was refused: " + text.Line(why.Error(), 300))
}

func (r *round) Dropped(betas []string) {
	names := text.Line(strings.Join(betas, ", "), 300)
	r.note(fmt.Sprintf("the gateway dropped beta features of %s whose cost it does not know: %s", r.Program.Name, names))
}

// Pause stops the agent's clocks while it waits, because an outage is the provider's fault.
func (r *round) Pause(ctx context.Context) error {
	wait := r.outage.left(r.Retry)
	if wait <= 0 {
		return nil
	}
	r.idle.Stop()
	r.timeUp.Stop()
	start := time.Now()
	err := r.Retry.Clock.Sleep(ctx, wait)
	r.since = r.since.Add(time.Since(start))
	r.timeUp.Reset(r.timeLeft())
	r.Alive()
	return err
}

func (r *round) note(note string) {
	if len(r.noted) < maxNotes && !slices.Contains(r.noted, note) {
		r.noted = append(r.noted, note)
		_ = r.record(r.ctx, run.Noted{Text: note}) // If the ledger fails, so does what follows.
	}
}

func (r *round) Begin() (int64, error) {
	r.Alive()
	switch all := r.tokens + r.Host.OthersUsage().Tokens; {
	case r.calls >= r.Limits.Steps:
		return 0, r.stop(errOutOfSteps)
	case r.Limits.Tokens > 0 && all >= r.Limits.Tokens:
		return 0, r.stop(agent.OutOfTokens(all, r.Limits.Tokens))
	}
	r.Calling(1)
	return r.output, nil
}

func (r *round) End(call gateway.Call) error {
	r.Calling(-1)
	if call.Model == "" {
		return r.stop(call.Err)
	}
	r.turnedDown = nil
	clock, side := time.Since(r.since), call.Model
	if call.Model == r.Model {
		side = ""
	}
	if side == "" || r.last.Model != r.Model {
		r.last = call
	}
	var facts []run.EventData
	if call.News != "" && call.Fault == nil {
		facts = append(facts, run.StepFinished{Results: []run.ToolResult{{Output: text.Clip(r.Redact(call.News), maxNews)}}, Clock: clock})
	}
	err := call.Err
	if call.Fault == nil {
		r.calls, r.rejections, r.outage = r.calls+1, 0, outage{}
		facts = append(facts, run.Replied{
			Reply: call.Reply, Model: side, Bill: call.Bill, OutputLimitLowered: call.Lowered, Clock: clock,
		})
	} else {
		var wait time.Duration
		if err == nil {
			wait, err = r.failed(call.Fault, call.Bill.Cost)
		}
		facts = append(facts, run.CallFailed{Error: call.Fault.Error(), Bill: call.Bill, Wait: wait, Clock: clock})
	}
	for _, fact := range facts {
		err = cmp.Or(r.record(r.ctx, fact), err)
	}
	return r.stop(err)
}

// failed returns the pause before the call that follows a failed one, or the error that ends the run.
// A failed call says nothing of the work, so it is no step.
func (r *round) failed(err error, cost run.Money) (time.Duration, error) {
	fault, ok := errors.AsType[*model.Fault](err)
	if ok && fault.Kind != model.Rejected && fault.Kind != model.Lasting {
		return r.outage.add(r.Retry, fault, cost)
	}
	// The program may get on with another request, as it does by shortening its conversation.
	if r.rejections++; r.rejections < maxRejections {
		return 0, nil
	}
	return 0, run.ErrorProvider.Errorf("no reply after %d attempts: %w", r.rejections, err)
}

// stop ends the round for an error, once the program has had a moment to take that in.
func (r *round) stop(err error) error {
	if err != nil {
		r.stopped = err
		r.windUp()
	}
	return err
}
