package intervention

import (
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// Choice describes what a command would do to a run, for a user who has yet to decide.
type Choice struct {
	Command Command
	// Label is a short name for the command in this situation.
	Label string
	// Effect is a sentence that says what happens.
	Effect string
	// CallsModel is true if the command may cost money.
	CallsModel bool
}

// descriptions has the label and the effect of each action. A resume is the empty action.
var descriptions = map[run.Action]Choice{
	"":             {Label: "Resume", Effect: "The run continues from where it stopped."},
	run.Answer:     {Label: "Answer", Effect: "The agent gets your text, and continues."},
	run.HintRepair: {Label: "Send a hint", Effect: "The agent gets your text, and tries one more repair."},
	run.FollowUp: {
		Label: "Ask for a change", Effect: "The agent continues from this result, and all checks run again.",
	},
	run.ApproveTests: {
		Label: "Approve", Effect: "The change is delivered with its edits to the tests, although the original tests fail.",
	},
	run.RejectTests:     {Label: "Reject", Effect: "The run fails, and its change is not delivered."},
	run.ApproveUnproven: {Label: "Approve", Effect: "The change is delivered without a proof."},
	run.RejectUnproven:  {Label: "Reject", Effect: "The run fails, and its change is not delivered."},
	run.OverruleJudge:   {Label: "Overrule the judge", Effect: "The result is delivered as it is."},
	run.ApprovePlan:     {Label: "Approve", Effect: "The agent carries out the plan."},
	run.Revise:          {Label: "Ask for a revision", Effect: "The agent revises its proposal, and asks you again."},
	run.RejectPlan:      {Label: "Reject", Effect: "The proposal is dropped, and the run fails."},
	run.HintPlan:        {Label: "Answer", Effect: "The unfinished tasks are tried again, with your text."},
	run.Retry: {
		Label: "Approve", Effect: "The waiting tasks are tried again, and may edit the tests that are named above.",
	},
	run.Skip: {Label: "Reject", Effect: "The waiting tasks are left out, and the goal's own checks decide."},
}

// Describe returns what the command would do to a run. It reports false if the command does not apply.
func (c Command) Describe(r runlog.Record) (Choice, bool) {
	if !c.AppliesTo(r) {
		return Choice{}, false
	}
	if c == Rewind {
		const effect = "A new run starts from that step, with a budget of its own. This run stays as it is."
		return Choice{Command: c, Label: "Start a new run from there", Effect: effect, CallsModel: true}, true
	}
	event, _ := interpret(r, c, "any text") // The command applies, so there is no error.
	choice := descriptions[event.Action]
	choice.Command, choice.CallsModel = c, CallsModel(r.Run, r.Spec(), c, event.Action)
	switch {
	case event.Action == run.Answer && c == Approve:
		choice.Label, choice.Effect = "Approve", "The agent is told “"+event.Text+"”"
	case event.Action == run.Answer && c == Reject:
		choice.Label, choice.Effect = "Reject", "The agent is told “"+event.Text+"”"
	case event.Action == run.ApprovePlan && r.Kind == run.KindInterview:
		choice.Effect = "The spec is saved in the repository, and its gates are tried."
	case event.Action == run.RejectPlan:
		choice.CallsModel = false
	}
	return choice, true
}

// CallsModel reports whether a run may call the agent's model or a judge after a command, which means action.
func CallsModel(r run.Run, spec run.Spec, command Command, action run.Action) bool {
	isDecided := action.NeedsNoJudge() || action.NeedsNoModel() && len(spec.Evals) == 0
	return !isDecided && (command != Resume || !r.OnlyDeliveryLeft())
}
