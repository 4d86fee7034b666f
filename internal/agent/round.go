package agent

import (
	"cmp"
	"context"

	"pawl/internal/run"
	"pawl/internal/text"
)

// maxHandoverRequests is how many times the model is asked for one round's handover note.
const maxHandoverRequests = 2

// startAssignment gives the model an assignment, in the current round if possible and otherwise in a new round.
func (a *Agent) startAssignment(ctx context.Context, assignment run.Assignment) error {
	switch {
	case assignment.Kind == run.AssignRound && a.round >= a.firstRound+a.Limits.Rounds-1:
		return run.HaltSteps.Errorf("the gates still fail after %s", text.Count(a.round, "round"))
	case assignment.Kind == run.AssignRound:
		return a.startRound(ctx, assignment.Note, assignment)
	case a.round == 0, a.contextFull(), a.modelChanged:
		return a.startRound(ctx, a.lastText, assignment)
	default:
		return a.tellModel(ctx, run.PromptAdded{Text: assignment.Text, Assignment: assignment})
	}
}

// handleHandover starts the next round from the reply to a handover request, or asks again if the reply is not a note.
func (a *Agent) handleHandover(ctx context.Context, reply run.Reply) error {
	isNote := reply.Stop == run.StopEndTurn && proseOf(reply) != ""
	if !isNote && a.handoverRequests < maxHandoverRequests {
		return a.tellModel(ctx, handoverReminder)
	}
	return a.nextRound(ctx, cmp.Or(proseOf(reply), a.lastText))
}

// mayStartRound reports whether the limits allow another round.
// A repair may always start one, because its steps continue to count in the new round.
func (a *Agent) mayStartRound() bool {
	return a.round < a.lastRound() || a.assignment.Kind == run.AssignRepair || a.handoverRequests > 0
}

// nextRound ends this round and starts another, if the limits allow that and this round made progress.
func (a *Agent) nextRound(ctx context.Context, note string) error {
	switch {
	case !a.mayStartRound():
		return run.HaltTokens.Errorf("the model's context is full, and no round is left")
	case a.round > a.firstRound && a.progress.lastProductiveRound < a.round:
		return run.HaltStuck.Errorf("round %d produced no new change and no new result", a.round)
	default:
		return a.startRound(ctx, note, run.Assignment{})
	}
}

// startRound starts a fresh context from the task and a handover note.
// With the zero assignment, the round continues the current assignment.
func (a *Agent) startRound(ctx context.Context, note string, assignment run.Assignment) error {
	// With a prompt that fills half the window, every round would end after a few steps.
	if size := estimateTokens(a.System) + estimateTokens(a.Prompt); size >= a.Window/2 {
		return run.HaltTokens.Errorf("the instructions and the task are about %d tokens, "+
			"which leaves no room to work in a context of %d: shorten them, or choose a model with a larger one",
			size, a.Window)
	}
	prompt, err := RoundPrompt{
		Task:         a.Prompt,
		FollowsRound: a.round > 0,
		Note:         text.TruncateMiddle(note, int(a.Window/8*bytesPerToken)),
		UserMessages: a.userMessages,
		Assignment:   cmp.Or(assignment, a.assignment).Text,
	}.Render(ctx, a.Host)
	if err != nil {
		return err
	}
	return a.record(ctx, 0, run.RoundStarted{System: a.System, Prompt: prompt, Assignment: assignment})
}
