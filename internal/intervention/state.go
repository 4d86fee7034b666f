package intervention

import (
	"slices"

	"pawl/internal/run"
	"pawl/internal/runlog"
)

// isUnfinished reports whether the run was cut short before it reached a result.
func isUnfinished(r runlog.Record) bool {
	return r.Outcome == run.Halted || r.Outcome == run.Interrupted || r.Outcome == run.Errored ||
		r.Ending == run.WaitQuota || r.Ending == run.Queued || r.AwaitsFeatures()
}

// OnlyJudgeObjects reports whether a run has failed with a result that passed its gates, but not its evals.
func OnlyJudgeObjects(r run.Run) bool {
	result := run.Verified{Gates: r.Gates}
	return r.Ending == run.FailEval && slices.ContainsFunc(r.Evals, run.Verdict.Blocks) && result.FailedGates() == nil
}

// isFixable reports whether the run has work that the user can finish by hand.
func isFixable(r runlog.Record) bool {
	hasWork := r.Level.Writes() && (hasConversation(r) || r.Checkpoint != "")
	return hasWork && !slices.Contains([]run.Outcome{run.Running, run.Done, run.Violation}, r.Outcome)
}

// hasOpenChange reports whether a loop's agent has delivered a change of its own that is still open for review.
func hasOpenChange(r runlog.Record) bool {
	isFollowUp := slices.ContainsFunc(r.Events, func(event run.Event) bool {
		scanned, ok := event.Data.(run.Scanned)
		return ok && scanned.WorkItem.IsFollowUp
	})
	return r.Kind == run.KindLoop && r.ProposalStatus == run.ProposalOpen && r.Branch != "" &&
		hasConversation(r) && !r.PawlWroteReport && !isFollowUp
}

// hasConversation reports whether an agent has started a round.
func hasConversation(r runlog.Record) bool {
	return slices.ContainsFunc(r.Events, func(event run.Event) bool { return event.Kind == run.RoundStarted{}.Kind() })
}

// isInPlan reports whether the run stopped while carrying out a plan. The user's text is then for the plan's tasks.
func isInPlan(r runlog.Record) bool {
	for _, event := range slices.Backward(continuedEvents(r)) {
		switch data := event.Data.(type) {
		case run.Planned:
			return true
		case run.Intervened:
			if data.Action == run.Fix || data.Action == run.HintRepair {
				return false
			}
		case run.StepFinished, run.RoundStarted:
			if !event.IsSubtask() {
				return false
			}
		}
	}
	return false
}

// continuedEvents returns the events without those of the attempts that the user's command does not continue.
func continuedEvents(r runlog.Record) []run.Event {
	open := slices.IndexFunc(r.Attempts, func(a run.Attempt) bool { return a.Outcome == run.Running })
	if open < 0 {
		return run.OfKeptAttempt(r.Events)
	}
	return run.OfAttempt(r.Events, r.Attempts[open].Number)
}

// lastAction returns what the user did last to the run, or "".
func lastAction(r runlog.Record) run.Action {
	for _, event := range slices.Backward(r.Events) {
		if intervened, ok := event.Data.(run.Intervened); ok {
			return intervened.Action
		}
	}
	return ""
}

// LastAgentCheckpoint returns the last checkpoint that the agent made on top of base, or base if there is none.
// A fix by the user must build on that commit.
func LastAgentCheckpoint(events []run.Event, base run.Commit) run.Commit {
	for _, event := range slices.Backward(run.OfKeptAttempt(events)) {
		if checkpoint := event.RunCheckpoint(); checkpoint != "" {
			return checkpoint
		}
		if user, ok := event.Data.(run.Intervened); ok && user.Commit == base {
			return base
		}
	}
	return base
}
