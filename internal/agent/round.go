package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

const maxLog = 4000

// open gives the model an assignment: in the conversation that it has, if that can take it, and else in a new round.
func (a *Agent) open(ctx context.Context, assignment run.Assignment) error {
	switch {
	case assignment.Kind == run.AssignRound && a.round >= a.firstRound+a.Limits.Rounds-1:
		return run.HaltSteps.Errorf("the gates still fail after %s", text.Count(a.round, "round"))
	case assignment.Kind == run.AssignRound:
		return a.beginRound(ctx, assignment.Note, assignment)
	case a.round == 0, a.crowded(), a.foreign:
		return a.beginRound(ctx, a.said, assignment)
	default:
		return a.record(ctx, 0, run.PromptAdded{Text: assignment.Text, Assignment: assignment})
	}
}

// lastRound is the round after which there is no handover. A repair has the steps of just one.
func (a *Agent) lastRound() int {
	if a.assignment.Kind == run.AssignRepair {
		return a.round
	}
	return a.firstRound + a.Limits.Rounds - 1
}

// mayBeginRound is true throughout a repair, whose steps go on counting in a new round.
func (a *Agent) mayBeginRound() bool {
	return a.round < a.lastRound() || a.assignment.Kind == run.AssignRepair || a.handovers > 0
}

func (a *Agent) crowded() bool { return a.size >= run.UsableContext(a.Window) }

// takeHandover starts the next round from the reply to a handover request, or asks again if the reply is not a note.
func (a *Agent) takeHandover(ctx context.Context, reply run.Reply) error {
	if (reply.Stop != run.StopEndTurn || blank(reply.Text)) && a.handovers < maxHandoverRequests {
		return a.tell(ctx, handoverReminder)
	}
	return a.nextRound(ctx, cmp.Or(strings.TrimSpace(reply.Text), a.said))
}

// nextRound ends this round and begins another, if there may be one and it is worth having.
func (a *Agent) nextRound(ctx context.Context, note string) error {
	switch {
	case !a.mayBeginRound():
		return run.HaltTokens.Errorf("the model's context is full, and no round is left")
	case a.round > a.firstRound && a.progress.gainedIn < a.round:
		return run.HaltStuck.Errorf("round %d brought no file and no result that an earlier round had not", a.round)
	default:
		return a.beginRound(ctx, note, run.Assignment{})
	}
}

// beginRound starts a fresh context from the task, a note, the log and the assignment: the one given, or else the one in hand.
func (a *Agent) beginRound(ctx context.Context, note string, assignment run.Assignment) error {
	// With a prompt that fills half the window, every round would end after a few steps.
	if size := estimate(a.System) + estimate(a.Prompt); size >= a.Window/2 {
		return run.HaltTokens.Errorf("the instructions and the task are about %d tokens, which leaves no room to work in a context of %d: "+
			"shorten them, or choose a model with a larger one", size, a.Window)
	}
	prompt, err := Opening(ctx, a.Host, a.Prompt, a.round > 0, text.Clip(note, int(a.Window/8*bytesPerToken)), a.words, cmp.Or(assignment, a.assignment).Text)
	if err != nil {
		return err
	}
	return a.record(ctx, 0, run.RoundStarted{System: a.System, Prompt: prompt, Assignment: assignment})
}

// Opening is the first message of a round: the task, the note and the log of any earlier rounds, a person's words, and the assignment.
func Opening(ctx context.Context, host Host, task string, later bool, note string, words []string, assignment string) (string, error) {
	if later {
		log, err := host.Log(ctx)
		if err != nil {
			return "", err
		}
		task += fmt.Sprintf(takeOver, cmp.Or(strings.TrimSpace(note), "(none)"), cmp.Or(text.Clip(log, maxLog), "(none)"))
	}
	if len(words) > 0 {
		task += personSaid + strings.Join(words, "\n\n")
	}
	return strings.TrimSpace(task + "\n\n" + assignment), nil
}
