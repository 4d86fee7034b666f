// Package attempt has several workers try a run's main task, and keeps the best result.
//
// The workers form a ladder. Those on one rung work at the same time, each from the base and in workspaces of its own.
// The next rung is used only if none of them was enough. Each attempt is an ordinary call of [task.Run], with a
// journal in which it is the main task. Once one attempt is kept, the run continues as if it had had no other, so the
// delivery and everything that the user does later need not know of attempts.
package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"pawl/internal/checkout"
	"pawl/internal/journal"
	"pawl/internal/meter"
	"pawl/internal/run"
	"pawl/internal/task"
	"pawl/internal/text"
)

// maxAccount limits, in bytes, what an agent is told about the attempts before its own.
const maxAccount = 6000

// Ladder makes the attempts of one run.
type Ladder struct {
	Journal   *journal.Recorder
	Checkouts *checkout.Provider
	// NewEnv returns the environment for the tasks of a worker's attempt.
	NewEnv func(run.Worker, *journal.Recorder, *checkout.Provider) *task.Env
}

// attempt is one try at the main task.
type attempt struct {
	number  int
	worker  run.Worker
	journal *journal.Recorder
	// stop is the error that has stopped the attempt without ending it. A resume continues such an attempt.
	stop error
}

func (a *attempt) state() journal.AttemptState { return a.journal.State().Attempt }

func (a *attempt) ending() run.Ending { return a.state().Closed.Ending }

func (a *attempt) close(ctx context.Context, cause error) error {
	a.stop = nil
	return a.journal.Add(ctx, run.AttemptClosed{Ended: run.EndOf(cause)})
}

// Run climbs the ladder until a rung is enough, and returns what [task.Run] has returned for the attempt that it keeps.
// If the run must stop before there is a choice, no attempt is kept, and calling Run again continues the open ones.
func (l Ladder) Run(ctx context.Context, prompt string) error {
	rungs := l.Journal.Spec().Rungs()
	var all, current []*attempt
	for i, workers := range rungs {
		below := current
		current = nil
		for _, worker := range workers {
			number := len(all) + len(current) + 1
			current = append(current, &attempt{number: number, worker: worker, journal: l.Journal.Attempt(number, worker)})
		}
		all = append(all, current...)
		if err := l.open(ctx, current, below, i+1, len(rungs)-i-1); err != nil {
			return err
		}
		if err := l.work(ctx, current, prompt); err != nil {
			return err
		}
		if slices.ContainsFunc(current, endsLadder) {
			break
		}
	}
	return l.keepBest(ctx, all)
}

// open records the start of a rung's attempts, and does so again for one that the user has given another worker.
// above is the number of rungs that may follow.
func (l Ladder) open(ctx context.Context, attempts, below []*attempt, rung, above int) error {
	opened := run.AttemptOpened{Rung: rung, SpendLimit: attempts[0].state().Opened.SpendLimit}
	if above > 0 && opened.SpendLimit == nil {
		room, spent, err := l.Journal.Writer().Headroom(ctx, l.Journal.Spec().Caps)
		if err != nil {
			return err
		}
		opened.SpendLimit = new(spent + share(room.MaxAvailable, above))
	}
	for _, a := range below {
		opened.Note += text.TruncateMarkdown(task.Account(a.journal), maxAccount/len(below)) + "\n\n"
	}
	if below != nil {
		opened.Note = "\n\n" + opened.Note + "Nothing of that is in the files: you start from the same files as it did."
	}
	for _, a := range attempts {
		spec, state := a.journal.Spec(), a.state()
		opened.Model, opened.Agent, opened.Unmetered = spec.Model, spec.Agent.Name, spec.Agent.Unmetered
		if state.IsClosed() || state.IsOpened() && state.Opened.WorkerName() == opened.WorkerName() {
			continue
		}
		if err := a.journal.Add(ctx, opened); err != nil {
			return err
		}
	}
	return nil
}

// share returns how much of the money that is left a rung may spend, if some rungs are above it. On the longest
// ladder, about half of the money is left for the last rung.
func share(left run.Money, above int) run.Money { return left / run.Money(3*above) }

// work runs the open attempts of a rung. If it returns nil, all are closed.
func (l Ladder) work(ctx context.Context, attempts []*attempt, prompt string) error {
	if !slices.ContainsFunc(attempts, func(a *attempt) bool { return !a.state().IsClosed() }) {
		return nil
	}
	width, err := l.Checkouts.Width(ctx, len(attempts))
	if err != nil {
		return err
	}
	l.Checkouts.Release() // One of the attempts can then use these workspaces, with what setup has installed there.

	working, cancel := context.WithCancel(ctx)
	defer cancel()
	if slices.ContainsFunc(attempts, isViolation) {
		cancel()
	}
	var group errgroup.Group
	group.SetLimit(width)
	for _, a := range attempts {
		if a.state().IsClosed() {
			continue
		}
		group.Go(func() error {
			checkouts := l.Checkouts.Sibling(a.journal)
			defer checkouts.Release()
			if a.stop = working.Err(); a.stop != nil {
				return nil
			}
			a.stop = task.Run(working, l.NewEnv(a.worker, a.journal, checkouts), prompt, nil)
			if run.EndOf(a.stop).Outcome == run.Violation {
				cancel()
			} else if a.stop != nil && (working.Err() != nil || !endsAttempt(a.stop, a.state().Opened)) {
				return nil
			}
			return a.close(context.WithoutCancel(ctx), a.stop)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return settleStopped(ctx, attempts)
}

// settleStopped decides what becomes of the attempts that were stopped. It closes them if the run has its result
// without them, and otherwise returns the error with which the run stops.
func settleStopped(ctx context.Context, attempts []*attempt) error {
	stopped := slices.DeleteFunc(slices.Clone(attempts), func(a *attempt) bool { return a.stop == nil })
	if len(stopped) == 0 {
		return nil
	}
	if slices.ContainsFunc(attempts, isViolation) {
		for _, a := range stopped {
			a.stop = run.Interruption.Errorf("another attempt ended in a violation")
		}
		return closeAll(context.WithoutCancel(ctx), stopped)
	}
	if i := slices.IndexFunc(stopped, func(a *attempt) bool { return ctx.Err() != nil || mustBeSeen(a.stop) }); i >= 0 {
		return stopped[i].stop
	}
	if slices.ContainsFunc(attempts, func(a *attempt) bool { return a.ending().Outcome == run.Done }) {
		return closeAll(ctx, stopped)
	}
	// The user's answer reaches every open attempt, so only one may have a question.
	asking := slices.DeleteFunc(slices.Clone(stopped), func(a *attempt) bool { return !asksUser(a.stop) })
	if len(asking) > 0 {
		return cmp.Or(closeAll(ctx, asking[1:]), asking[0].stop)
	}
	first := stopped[0]
	return fmt.Errorf("attempt %d (%s): %w", first.number, first.state().Opened.WorkerName(), first.stop)
}

func closeAll(ctx context.Context, attempts []*attempt) error {
	for _, a := range attempts {
		if err := a.close(ctx, a.stop); err != nil {
			return err
		}
	}
	return nil
}

func isViolation(a *attempt) bool { return a.ending().Outcome == run.Violation }

func asksUser(err error) bool {
	ending := run.EndOf(err).Ending
	return ending == run.WaitQuestion || ending == run.WaitApproval
}

// mustBeSeen reports whether an error stops the run, whatever the other attempts have achieved.
func mustBeSeen(err error) bool {
	_, overbilled := errors.AsType[meter.OverbilledError](err)
	return overbilled || run.EndOf(err).Outcome == run.Interrupted
}

// endsAttempt reports whether an error is the result of an attempt's own work.
func endsAttempt(err error, opened run.AttemptOpened) bool {
	switch ended := run.EndOf(err); {
	case mustBeSeen(err):
		return false
	case ended.Ending == run.HaltBudget:
		// A rung's share is at most a third of what any cap had left. If another cap is spent after all, the next rung
		// halts at that cap without a call.
		return opened.SpendLimit != nil && ended.Until.IsZero() && !ended.AtParentCap
	default:
		return ended.Outcome == run.Failed || ended.Outcome == run.Halted || ended.AwaitsReview() ||
			ended.QuestionKind == run.QuestionTasks
	}
}

// endsLadder reports whether no better model is to follow a closed attempt. Whether edits to the tests are right is for
// the user to say, and a user who rejects a plan does not want to pay for another.
func endsLadder(a *attempt) bool {
	ending := a.ending()
	return ending.Outcome == run.Done || ending.Outcome == run.Violation || ending == run.WaitTestsChanged ||
		a.journal.State().Main().Review.Action == run.RejectPlan
}

// keepBest makes the best attempt the run's own, and returns that attempt's error.
func (l Ladder) keepBest(ctx context.Context, attempts []*attempt) error {
	if slices.ContainsFunc(attempts, isViolation) {
		ctx = context.WithoutCancel(ctx) // The run must end as a violation, even if it has been stopped.
	}
	candidates := make([]*candidate, len(attempts))
	for i, a := range attempts {
		candidates[i] = newCandidate(a)
	}
	best, why, err := choose(ctx, candidates, &measurer{checkouts: l.Checkouts, all: candidates})
	if err != nil {
		return err
	}
	kept := attempts[best.number-1]
	if spec := l.Journal.Spec(); spec.Keeping(kept.worker).OtherWorker() != spec.OtherWorker() {
		if err := l.Journal.SetSpec(ctx, spec.Keeping(kept.worker)); err != nil {
			return err
		}
	}
	if err := kept.journal.Add(ctx, run.AttemptKept{Why: why, Result: kept.journal.Summary().Result()}); err != nil {
		return err
	}
	return kept.state().Closed.Err()
}
