package agent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// bytesPerToken is for judging how full the window is. No money depends on it.
const bytesPerToken = 4

// messageOverhead bounds, in bytes, the role, the tool's name and the markers that surround a message.
const messageOverhead = 256

// conversation is where a task stands. It is made by applying the run's facts
// in order and in no other way, so a resumed agent is exactly where the last one was.
type conversation struct {
	round, step int
	// assignment is what the agent was last given to do.
	assignment run.Assignment

	system string
	// turns are those of this round. The last has no reply yet.
	turns []model.Turn
	// pending is a reply that has not been acted on.
	pending *run.Replied
	// question is the id of a call to ask_human that has no answer.
	question string
	// size is the round's length in tokens, and replayed the part of that which is the model's output.
	size, replayed int64
	// counted is the provider's count of this round's last request and its reply.
	counted int64
	// said is the model's last text.
	said string
	// words are all that a person has said, which every later round is told again. asked is what the open question asks.
	words []string
	asked string

	// What counts against the limits. firstRound and firstStep are where their allowances began.
	firstRound, firstStep int
	tokens                int64
	clock                 time.Duration
	cutOffs               int
	progress              progress

	// late is a checkpoint's notice that the model has not had yet.
	late string
	// handovers counts the requests for this round's handover note.
	handovers int
	// warned means that the last turn has the warning about no progress.
	warned bool
	// reminded means that it has been told, since its last call, of a tool that it owes. refusal is why its last such call failed.
	reminded bool
	refusal  string
	// restarted means that the model has not been told of a resume, and foreign that another model began this round.
	restarted, foreign bool
	modelName          string
	// outside means that this round is an outside agent's.
	outside bool
}

func (c *conversation) apply(fact run.EventData) {
	if c.outside && c.applyOutside(fact) {
		return
	}
	switch f := fact.(type) {
	case run.Admitted:
		c.foreign = c.foreign || c.round > 0 && f.Spec.Model != c.modelName
		c.modelName = f.Spec.Model
	case run.RoundStarted:
		c.applyRound(f)
	case run.PromptAdded:
		c.say(f.Text)
		c.assign(f.Assignment)
		c.reminded, c.warned, c.restarted = f.Purpose == run.PurposeRequiredTool, c.warned || f.Purpose == run.PurposeNoProgress, false
		if f.Purpose == run.PurposeHandover {
			c.handovers++
		}
	case run.CallFailed:
		c.tokens, c.clock = c.tokens+f.Bill.Tokens.Total(), f.Clock
	case run.Replied:
		c.applyReply(f)
	case run.StepFinished:
		c.applyResults(f)
	case run.Intervened:
		c.applyPerson(f)
	case run.Rewound:
		c.forgive(run.HaltSteps, run.HaltTokens, run.HaltTime, run.HaltStuck)
		c.restarted = true
	case run.Ended:
		c.forgive(f.Ending)
		c.restarted = true
	}
}

func (c *conversation) applyRound(f run.RoundStarted) {
	c.round++
	c.system, c.turns, c.size, c.replayed = f.System, []model.Turn{{Text: f.Prompt}}, estimate(f.System)+estimate(f.Prompt), 0
	if c.foreign {
		c.firstRound++ // A change of model uses up no round.
	}
	if c.assignment.Kind != run.AssignRepair {
		c.firstStep = c.step
	}
	c.counted, c.handovers = 0, 0
	c.pending, c.question, c.warned, c.restarted, c.foreign = nil, "", false, false, f.Program != ""
	c.outside = c.foreign
	if c.late != "" {
		c.addText("")
	}
	c.assign(f.Assignment)
}

// applyOutside takes from an outside agent's steps what the next round needs. It reports whether the fact was one.
func (c *conversation) applyOutside(fact run.EventData) bool {
	switch f := fact.(type) {
	case run.Replied:
		c.step, c.said = c.step+1, cmp.Or(strings.TrimSpace(f.Text), c.said)
		c.firstStep, c.tokens = c.step, c.tokens+f.Bill.Tokens.Total()
	case run.StepFinished:
		c.clock = f.Clock
	default:
		return false
	}
	return true
}

// assign starts the allowances of a new assignment, if there is one.
func (c *conversation) assign(a run.Assignment) {
	if a.Iteration == 0 {
		return
	}
	c.assignment, c.firstStep, c.handovers, c.progress.idle = a, c.step, 0, 0
	if a.Kind != run.AssignRound {
		c.firstRound = c.round
	}
}

func (c *conversation) applyReply(f run.Replied) {
	c.turns[len(c.turns)-1].Reply = &f.Reply
	c.turns = append(c.turns, model.Turn{})
	c.pending, c.warned, c.clock = &f, false, f.Clock
	c.step, c.tokens = c.step+1, c.tokens+f.Bill.Tokens.Total()
	kept := f.Bill.Tokens
	if f.Native == nil {
		kept.Output = 0 // A reply that was cut off is never sent back.
	}
	c.counted, c.replayed = kept.Total(), c.replayed+kept.Output
	if c.size += estimate(string(f.Native)); !f.Bill.Estimated {
		c.size = kept.Total()
	}
	if c.cutOffs++; f.Complete() {
		c.cutOffs, c.said = 0, cmp.Or(strings.TrimSpace(f.Text), c.said)
	}
	if f.Stop == run.StopEndTurn && blank(f.Text) {
		c.progress.note(c.round)
	}
}

func (c *conversation) applyResults(f run.StepFinished) {
	calls := c.pending.Calls
	c.turns[len(c.turns)-1].Results, c.pending, c.clock = slices.Clone(f.Results), nil, f.Clock
	c.progress.note(c.round, fingerprints(f.Tree, calls, f.Results)...)
	for i, result := range f.Results {
		if c.size, c.reminded = c.size+estimate(result.Output), false; result.Failed && tool.HandsOver(calls[i:i+1]) {
			c.refusal = ". Its last was " + text.Line(result.Output, 300)
		}
		if calls[i].Name == tool.PlanName && !result.Failed {
			c.firstStep = c.step // What follows the plan has steps of its own.
		}
		if tool.Question(calls[i]) != "" && !result.Failed && c.question == "" {
			c.question, c.asked = result.CallID, tool.Question(calls[i])
		}
	}
	if f.Late {
		c.late = f.Notice
	} else {
		c.addText(f.Notice)
	}
}

// say adds text for the model, and with that has dealt with whatever it last replied or asked.
func (c *conversation) say(text string) {
	if c.pending != nil {
		turn := &c.turns[len(c.turns)-1]
		for _, call := range c.pending.Calls {
			turn.Results = append(turn.Results, run.ToolResult{CallID: call.ID, Output: "not run", Failed: true})
		}
	}
	c.pending, c.question = nil, ""
	c.addText(text)
}

func (c *conversation) addText(text string) {
	turn := &c.turns[len(c.turns)-1]
	if c.late != "" {
		text, c.late = lateNotice+c.late+"\n\n"+text, ""
	}
	turn.Text, c.size = strings.TrimSpace(turn.Text+"\n\n"+text), c.size+estimate(text)
}

func (c *conversation) applyPerson(f run.Intervened) {
	if len(c.turns) == 0 {
		// Others have done all the work so far. The first round is told these words.
		if f.Action != run.Fix && f.Text != "" {
			c.words = append(c.words, f.Text)
		}
		return
	}
	switch f.Action {
	case run.Answer:
		words := f.Text
		if c.question != "" {
			words = "Asked: " + c.asked + "\nAnswered: " + f.Text
		}
		c.words = append(c.words, words)
		c.answer(f.Text)
	case run.Hint, run.FollowUp:
		c.words = append(c.words, f.Text) // The assignment that follows says it now.
	case run.Fix:
		c.say(fixNotice)
	case run.Steer:
		// A supervisor hears of it with the end of its plan.
		if c.words = append(c.words, f.Text); c.pending == nil || !tool.HandsOver(c.pending.Calls) {
			c.answer(f.Text)
		}
	default:
	}
}

// answer gives a person's words to the model: as the result of its question, if it has one open.
func (c *conversation) answer(text string) {
	results := c.turns[len(c.turns)-1].Results
	if i := slices.IndexFunc(results, func(r run.ToolResult) bool { return r.CallID == c.question }); i >= 0 && c.question != "" {
		results[i].Output, c.question, c.size = text, "", c.size+estimate(text)
	} else {
		c.say(personSays + text)
	}
	c.progress.idle = 0
}

// forgive makes room to go on past an ending. Whoever resumes a run that a limit halted has
// decided to allow that much again. Money is not among these: spend never resets.
func (c *conversation) forgive(endings ...run.Ending) {
	for _, ending := range endings {
		switch ending {
		case run.HaltSteps:
			if c.firstRound, c.firstStep = c.round, c.step; c.pending != nil && c.pending.Stop == run.StopEndTurn {
				c.firstRound++ // This round is over, so the allowance starts with the next.
			}
		case run.HaltTokens:
			c.tokens, c.firstRound = 0, c.round
		case run.HaltTime:
			c.clock = 0
		case run.HaltStuck:
			c.progress.idle, c.progress.gainedIn = 0, c.round
		}
		// A reply that ended the run for not being whole is now one more that was cut off.
		if ending != run.Interruption && c.pending != nil && !c.pending.Complete() && c.pending.Stop != run.StopContextFull {
			c.pending, c.cutOffs = &run.Replied{Reply: run.Reply{Stop: run.StopBrokenCall}}, 0
		}
	}
}

// history tells the meter what the ledger knows about the size of the next request.
func (c *conversation) history() meter.History {
	h := meter.History{Output: c.replayed, Counted: c.counted}
	if c.counted == 0 {
		return h
	}
	// The last reply counts again, in the form in which it is sent back.
	reply, turn := c.turns[len(c.turns)-2].Reply, c.turns[len(c.turns)-1]
	h.Added = int64(len(reply.Native) + len(turn.Text) + 2*messageOverhead)
	for _, result := range turn.Results {
		h.Added += int64(len(result.CallID) + len(result.Output) + messageOverhead)
	}
	return h
}

func estimate(s string) int64 { return int64(len(s) / bytesPerToken) }

func blank(s string) bool { return strings.TrimSpace(s) == "" }
