package web

import (
	"fmt"
	"time"

	"pawl/internal/intervention"
	"pawl/internal/run"
)

// button is a command on a run's page, with what it will do and may cost.
type button struct {
	intervention.Choice
	Cost string
	// NeedsText means that the command cannot be given without a text.
	NeedsText bool
}

// decision is the form that continues a run.
type decision struct {
	// Buttons has the most likely command first.
	Buttons []button
	// TextLabel names the field for a text. It is empty if no command takes one.
	TextLabel string
	// HasBudget is true if a new total budget would make a difference.
	HasBudget bool
}

// Decision returns the form that continues the run, or nil if the run cannot be continued.
func (p runPage) Decision() *decision {
	var d decision
	// A resume with a text is an answer, so a run that can be resumed needs no button to answer.
	resumes := intervention.Resume.AppliesTo(p.Record)
	if intervention.Answer.AppliesTo(p.Record) {
		switch {
		case resumes:
			d.TextLabel = "A hint, if you have one"
		case p.Outcome == run.Done:
			d.TextLabel = "What should change?"
		case p.Ending == run.WaitQuestion:
			d.TextLabel = "Your answer"
		default:
			d.TextLabel = "Your message to the agent"
		}
	}
	commands := []intervention.Command{intervention.Answer, intervention.Approve, intervention.Reject}
	if resumes {
		commands[0] = intervention.Resume
	}
	for _, command := range commands {
		if b := p.button(command); b != nil {
			d.Buttons = append(d.Buttons, *b)
			d.HasBudget = d.HasBudget || b.CallsModel && !p.Unmetered && !p.IsCapSpent()
		}
	}
	if d.Buttons == nil {
		return nil
	}
	return &d
}

// Rewind returns the button that rewinds the run, or nil.
func (p runPage) Rewind() *button { return p.button(intervention.Rewind) }

// LastStep returns the highest step that the run can be rewound to.
func (p runPage) LastStep() int { return p.Steps + p.InheritedSteps }

// IsCapSpent reports whether a cap on a day, a week or a month keeps the run from continuing.
func (p runPage) IsCapSpent() bool { return len(p.SpentCaps(time.Now())) > 0 }

func (p runPage) button(command intervention.Command) *button {
	choice, ok := command.Describe(p.Record)
	if !ok {
		return nil
	}
	b := button{Choice: choice, NeedsText: command == intervention.Answer}
	switch {
	case !choice.CallsModel:
		b.Cost = "It costs nothing."
	case p.Unmetered:
		b.Cost = "The agent uses its own login, so Pawl cannot limit the cost."
	case command == intervention.Rewind:
		b.Cost = fmt.Sprintf("It may cost up to %s.", money(p.Cap))
	default:
		b.Cost = fmt.Sprintf("It may cost up to %s more, unless you set a new total.", money(max(0, p.Cap-p.Cost)))
	}
	return &b
}

// Original returns the run that first delivered to the run's pull request, if that is another run.
func (p runPage) Original() run.ID {
	if len(p.OtherRuns) > 0 && p.OtherRuns[0].Started.Before(p.Started) {
		return p.OtherRuns[0].ID
	}
	return ""
}
