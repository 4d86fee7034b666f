package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Move is a way to go on with a run. Its value is the name of its command.
type Move string

// The moves.
const (
	Resume  Move = "resume"
	Rewind  Move = "rewind"
	Answer  Move = "answer"
	Approve Move = "approve"
	Reject  Move = "reject"
	Fix     Move = "fix"
)

// What a move means for a plan or a spec that waits for approval, and for the tasks of a plan that wait.
var (
	reviews   = map[Move]run.Action{Approve: run.Accept, Reject: run.Decline, Answer: run.Revise}
	decisions = map[Move]run.Action{Approve: run.Retry, Reject: run.Skip}
)

// intervention says what a move means for a run as it stands, or why it does not fit.
func (c Continuation) intervention(r Record) (run.Intervened, error) {
	text := strings.TrimSpace(c.Text)
	unfinished := r.Outcome == run.Halted || r.Outcome == run.Interrupted || r.Outcome == run.Errored || r.Ending == run.WaitQuota
	decidable := r.Ending == run.WaitTestsChanged
	switch move := c.Move; {
	case move == Rewind && text == "", move == Resume && unfinished:
		return run.Intervened{}, nil
	case move == Answer && text == "":
		return run.Intervened{}, errors.New("the answer is empty")
	case move == Rewind && r.inPlan(), move == Answer && r.inPlan() && (unfinished || r.Ending == run.WaitQuestion):
		return run.Intervened{Action: run.Steer, Text: text}, nil
	case move == Rewind:
		return run.Intervened{Action: run.Answer, Text: text}, nil
	case move == Answer && (r.Ending == run.WaitApproval || r.Outcome == run.Failed) && !r.hasConversation() && r.Spec().Plan != nil:
		return run.Intervened{}, errors.New("this plan is your own checklist: to change it, edit the file, and start another run")
	case r.Ending == run.WaitApproval && reviews[move] != "":
		return run.Intervened{Action: reviews[move], Text: text}, nil
	case r.Ending == run.WaitQuestion && r.inPlan() && decisions[move] != "":
		return run.Intervened{Action: decisions[move]}, nil
	case r.Kind == run.KindGrill && move == Answer && (r.Outcome == run.Done || r.Outcome == run.Failed):
		return run.Intervened{}, errors.New("the interview is over: edit its spec, or start another with `pawl grill`")
	case move == Answer && (r.Outcome == run.Failed || decidable || unfinished && r.inPersonsHands()):
		return run.Intervened{Action: run.Hint, Text: text}, nil
	case move == Answer && (r.Ending == run.WaitQuestion || unfinished && r.hasConversation()):
		return run.Intervened{Action: run.Answer, Text: text}, nil
	case move == Answer && r.Outcome == run.Done && r.Kind != run.KindLoop:
		return run.Intervened{Action: run.FollowUp, Text: text}, nil
	case (move == Approve || move == Reject) && decidable:
		return run.Intervened{Action: run.Action(move)}, nil
	case move == Approve && r.Ending == run.WaitQuestion:
		return run.Intervened{Action: run.Answer, Text: "Yes. Go ahead."}, nil
	case move == Reject && r.Ending == run.WaitQuestion:
		return run.Intervened{Action: run.Answer, Text: "No. Do not do that."}, nil
	case move == Fix && fixable(r):
		return run.Intervened{Action: run.Fix, Text: text}, nil
	}
	return run.Intervened{}, fmt.Errorf("`%s` does not apply to run %s, which is %s: `pawl show %[2]s` says what does", c.Move, r.ID, r.Ending)
}

// Allows reports whether a move fits the run as it stands.
func (r Record) Allows(move Move) bool {
	_, err := Continuation{Move: move, Text: "words"}.intervention(r)
	return err == nil && !r.Pruned && r.Outcome != run.Running && r.Kind != run.KindCalibrate && (move != Rewind || r.hasConversation())
}

func fixable(r Record) bool {
	return r.Level.Writes() && (r.hasConversation() || r.Checkpoint != "") && !slices.Contains([]run.Outcome{run.Running, run.Done, run.Violation}, r.Outcome)
}

func (r Record) hasConversation() bool {
	return slices.ContainsFunc(r.Events, func(event run.Event) bool { return event.Kind == run.RoundStarted{}.Kind() })
}

// inPlan reports whether the run stands within its plan, so that words are for the tasks of that.
func (r Record) inPlan() bool {
	for _, event := range slices.Backward(r.Events) {
		switch f := event.Data.(type) {
		case run.Planned:
			return true
		case run.Intervened:
			if f.Action == run.Fix || f.Action == run.Hint {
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

// inPersonsHands reports whether the run's last attempt is a person's decision or fix, which no agent would read an answer in.
func (r Record) inPersonsHands() bool {
	for _, event := range slices.Backward(r.Events) {
		if person, ok := event.Data.(run.Intervened); ok {
			return person.Action.NeedsNoModel()
		}
	}
	return false
}
