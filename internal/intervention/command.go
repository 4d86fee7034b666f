// Package intervention decides what a user's command means for a run that has ended: whether the command applies,
// which events the run continues from, and what the run records about the command. It does no I/O.
package intervention

import (
	"errors"
	"fmt"
	"strings"

	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

// Command is a way to continue a run. Its value is its name on the command line, and is stored.
type Command string

// The commands.
const (
	Resume  Command = "resume"
	Rewind  Command = "rewind"
	Answer  Command = "answer"
	Approve Command = "approve"
	Reject  Command = "reject"
	Fix     Command = "fix"
)

var (
	// reviewActions says what a command means for a plan or a spec that is waiting for approval.
	reviewActions = map[Command]run.Action{Approve: run.ApprovePlan, Reject: run.RejectPlan, Answer: run.Revise}
	// unprovenActions says what a command means for a change that lacks a required proof.
	unprovenActions = map[Command]run.Action{Approve: run.ApproveUnproven, Reject: run.RejectUnproven}
	// blockedTaskActions says what a command means for the waiting tasks of a plan.
	blockedTaskActions = map[Command]run.Action{Approve: run.Retry, Reject: run.Skip}
)

// Decision is how a run continues after a command.
type Decision struct {
	// Past is the record to continue from. After a rewind, its events end at the chosen step.
	Past runlog.Record
	// Event is what the run records about the command. Its action is empty if there is nothing to record.
	Event run.Intervened
}

// Decide returns what a command means for a run, or an error that says why the command does not apply.
// words is the user's answer, hint or revision, and step is the step that a rewind returns to.
func Decide(r runlog.Record, command Command, words string, step int) (Decision, error) {
	if command == Rewind {
		events, err := eventsThroughStep(r, step)
		if err != nil {
			return Decision{}, err
		}
		r.Events = events
	}
	event, err := interpret(r, command, strings.TrimSpace(words))
	return Decision{Past: r, Event: event}, err
}

// AppliesTo reports whether the command can be given to the run in its current state.
func (c Command) AppliesTo(r runlog.Record) bool {
	onlyMeasures := r.Kind == run.KindCalibrate || r.Tier == run.TierTrial
	if r.Pruned || r.Outcome == run.Running || onlyMeasures || c == Rewind && !hasConversation(r) {
		return false
	}
	_, err := interpret(r, c, "any text")
	return err == nil
}

// NeedsEvents reports whether [Command.AppliesTo] has to see a run's events, or can decide from the summary alone.
func (c Command) NeedsEvents(r run.Run) bool {
	return c != Resume && c != Approve && c != Reject && !r.Pruned && r.Outcome != run.Skipped
}

// interpret returns the event that records a command.
func interpret(r runlog.Record, command Command, words string) (run.Intervened, error) {
	// An epic has work of its own only while its own checks have yet to pass.
	onlyFeatures := r.Tier == run.TierEpic && (r.Checkpoint == "" || r.Outcome == run.Done || command == Rewind)
	if (r.OnlyChildren || onlyFeatures) && command != Resume {
		return run.Intervened{}, fmt.Errorf("run %s has no work of its own, so give `%s` one of its child runs: "+
			"%s lists them", r.ID, command, text.Command("show "+string(r.ID)))
	}
	switch command {
	case Resume:
		if isUnfinished(r) {
			return run.Intervened{}, nil
		}
	case Rewind:
		return interpretRewind(r, words), nil
	case Answer:
		return interpretAnswer(r, words)
	case Approve, Reject:
		return interpretVerdict(r, command, words)
	case Fix:
		if isFixable(r) {
			return run.Intervened{Action: run.Fix, Text: words}, nil
		}
	}
	return run.Intervened{}, notApplicable(r, command)
}

func interpretRewind(r runlog.Record, hint string) run.Intervened {
	switch {
	case hint == "":
		return run.Intervened{}
	case isInPlan(r):
		return run.Intervened{Action: run.HintPlan, Text: hint}
	default:
		return run.Intervened{Action: run.Answer, Text: hint}
	}
}

func interpretAnswer(r runlog.Record, answer string) (run.Intervened, error) {
	unfinished := isUnfinished(r)
	var action run.Action
	switch {
	case answer == "":
		return run.Intervened{}, errors.New("the answer is empty")
	case isInPlan(r) && (unfinished || r.Ending == run.WaitQuestion):
		action = run.HintPlan
	case (r.Ending == run.WaitApproval || r.Outcome == run.Failed) && !hasConversation(r) && r.Spec().Plan != nil:
		return run.Intervened{}, errors.New(
			"this plan is your own checklist: to change it, edit the file, and start another run")
	case r.Ending == run.WaitApproval:
		action = reviewActions[Answer]
	case r.Kind == run.KindInterview && (r.Outcome == run.Done || r.File != ""):
		return run.Intervened{}, errors.New("the interview is over: edit its spec, or start another with " +
			text.Command("grill"))
	case r.Kind == run.KindInterview && r.Outcome == run.Failed && lastAction(r) == run.RejectPlan:
		action = run.Revise
	case r.Outcome == run.Failed, r.AwaitsReview(), unfinished && lastAction(r).NeedsNoModel():
		// No agent is at work after a decision or a fix by the user, so none would read an answer.
		action = run.HintRepair
	case r.Ending == run.WaitQuestion, unfinished && hasConversation(r):
		action = run.Answer
	case r.Outcome == run.Done &&
		(r.Kind != run.KindLoop && r.Parent == "" || r.Tier == run.TierFeature || hasOpenChange(r)):
		action = run.FollowUp
	default:
		return run.Intervened{}, notApplicable(r, Answer)
	}
	return run.Intervened{Action: action, Text: answer}, nil
}

// interpretVerdict handles [Approve] and [Reject].
func interpretVerdict(r runlog.Record, command Command, words string) (run.Intervened, error) {
	switch {
	case r.Ending == run.WaitApproval:
		return run.Intervened{Action: reviewActions[command], Text: words}, nil
	case r.Ending == run.WaitTestsChanged:
		return run.Intervened{Action: run.Action(command)}, nil
	case r.Ending == run.WaitUnproven:
		return run.Intervened{Action: unprovenActions[command]}, nil
	case command == Approve && OnlyJudgeObjects(r.Run):
		return run.Intervened{Action: run.OverruleJudge}, nil
	case r.Ending != run.WaitQuestion:
		return run.Intervened{}, notApplicable(r, command)
	case isInPlan(r):
		return run.Intervened{Action: blockedTaskActions[command]}, nil
	case command == Approve:
		return run.Intervened{Action: run.Answer, Text: "Yes. Go ahead."}, nil
	default:
		return run.Intervened{Action: run.Answer, Text: "No. Do not do that."}, nil
	}
}

func notApplicable(r runlog.Record, command Command) error {
	return fmt.Errorf("`%s` does not apply to run %s, which is %s: %s says what does",
		command, r.ID, r.Ending, text.Command("show "+string(r.ID)))
}
