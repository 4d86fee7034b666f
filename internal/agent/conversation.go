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

const (
	// bytesPerToken is used to estimate how full the window is. No money depends on it.
	bytesPerToken = 4
	// messageOverhead is an upper bound, in bytes, on the role, tool name and markers that surround a message.
	messageOverhead = 256
)

// conversation is the state of an agent. It changes only by applying the task's events in order, so a resumed agent is
// in exactly the state in which the previous one stopped.
type conversation struct {
	round int
	step  int
	// assignment is the work that the agent was last given.
	assignment run.Assignment

	// system is this round's system prompt.
	system string
	// turns are this round's turns. The last turn has no reply yet.
	turns []model.Turn
	// pending is a reply that has not been handled yet.
	pending *run.Replied
	// lastText is the text of the last complete reply that had any.
	lastText string

	// size is this round's length in tokens.
	size int64
	// replayed is the part of size that is the model's own output.
	replayed int64
	// counted is the provider's token count for this round's last request and its reply.
	counted int64

	// questionID is the ID of an ask_human call that has no answer yet.
	questionID string
	// question is the text of that call's question.
	question string
	// userMessages holds everything that the user has said. Every later round starts with these messages.
	userMessages []string

	// firstRound is the round from which the limit on rounds counts.
	firstRound int
	// firstStep is the step from which the limit on steps counts.
	firstStep int
	// tokens is the usage that counts against the limit on tokens.
	tokens int64
	// workTime is the time that counts against the limit on time.
	workTime time.Duration
	// cutOffs counts the latest replies in a row that were incomplete.
	cutOffs  int
	progress progress

	// lateNotice is a notice from an overlapped checkpoint that the model has not received yet.
	lateNotice string
	// guidesSent names the guides that this round has received after its system prompt.
	guidesSent []string
	// handoverRequests counts the requests for this round's handover note.
	handoverRequests int
	// warned means that the last turn contains the warning about making no progress.
	warned bool
	// reminded means that the model has been reminded of the required tool since its last tool call.
	reminded bool
	// lastToolError is the reason why the last rejected call that delegates work was rejected.
	lastToolError string
	// resumed means that the run was resumed and the model has not been notified yet.
	resumed bool

	// modelName is the model that the run was last admitted with.
	modelName string
	// modelChanged means that another model or an external agent started this round.
	modelChanged bool
	// external means that an external agent started this round.
	external bool
}

// apply updates the conversation with one event.
func (c *conversation) apply(data run.EventData) {
	if c.external && c.applyExternal(data) {
		return
	}
	switch event := data.(type) {
	case run.Admitted:
		if c.round > 0 && event.Spec.Model != c.modelName {
			c.modelChanged = true
		}
		c.modelName = event.Spec.Model
	case run.RoundStarted:
		c.applyRound(event)
	case run.PromptAdded:
		c.applyPrompt(event)
	case run.CallFailed:
		c.tokens += event.Bill.Tokens.Total()
		c.workTime = event.WorkTime
	case run.Replied:
		c.applyReply(event)
	case run.StepFinished:
		c.applyResults(event)
	case run.Intervened:
		c.applyIntervention(event)
	case run.Rewound:
		c.resetLimits(run.HaltSteps, run.HaltTokens, run.HaltTime, run.HaltStuck)
		c.resumed = true
	case run.Ended:
		c.resetLimits(event.Ending)
		c.resumed = true
	}
}

// applyExternal keeps what the next round needs from an external agent's step.
// It reports whether the event was part of a step.
func (c *conversation) applyExternal(data run.EventData) bool {
	switch event := data.(type) {
	case run.Replied:
		c.step++
		c.firstStep = c.step
		c.lastText = cmp.Or(strings.TrimSpace(event.Text), c.lastText)
		c.tokens += event.Bill.Tokens.Total()
	case run.StepFinished:
		c.workTime = event.WorkTime
	default:
		return false
	}
	return true
}

func (c *conversation) applyRound(event run.RoundStarted) {
	c.round++
	if c.modelChanged {
		c.firstRound++ // A change of model does not use up a round.
	}
	if c.assignment.Kind != run.AssignRepair {
		c.firstStep = c.step
	}
	c.system = event.System
	c.turns = []model.Turn{{Text: event.Prompt}}
	c.size = estimateTokens(event.System) + estimateTokens(event.Prompt)
	c.replayed, c.counted = 0, 0
	c.pending = nil
	c.questionID = ""
	c.guidesSent = nil
	c.handoverRequests = 0
	c.warned, c.resumed = false, false
	c.external = event.Program != ""
	c.modelChanged = c.external
	if c.lateNotice != "" {
		c.addText("") // This delivers the notice.
	}
	c.assign(event.Assignment)
}

func (c *conversation) applyPrompt(event run.PromptAdded) {
	c.addMessage(event.Text)
	c.assign(event.Assignment)
	c.guidesSent = slices.Concat(c.guidesSent, event.Guides)
	c.resumed = false
	c.reminded = event.Purpose == run.PurposeRequiredTool
	if event.Purpose == run.PurposeNoProgress {
		c.warned = true
	}
	if event.Purpose == run.PurposeHandover {
		c.handoverRequests++
	}
}

// assign starts a new assignment with fresh limits. It ignores the zero assignment.
func (c *conversation) assign(assignment run.Assignment) {
	if assignment.Iteration == 0 {
		return
	}
	c.assignment = assignment
	c.firstStep = c.step
	c.handoverRequests = 0
	c.progress.idleSteps = 0
	if assignment.Kind != run.AssignRound {
		c.firstRound = c.round
	}
}

func (c *conversation) applyReply(event run.Replied) {
	c.lastTurn().Reply = &event.Reply
	c.turns = append(c.turns, model.Turn{})
	c.pending = &event
	c.warned = false
	c.step++
	c.workTime = event.WorkTime
	c.tokens += event.Bill.Tokens.Total()

	kept := event.Bill.Tokens
	if event.Native == nil {
		kept.Output = 0 // A reply that was cut off is never sent back.
	}
	c.counted = kept.Total()
	c.replayed += kept.Output
	if event.Bill.Estimated {
		c.size += estimateTokens(string(event.Native))
	} else {
		c.size = kept.Total()
	}

	if event.Complete() {
		c.cutOffs = 0
		c.lastText = cmp.Or(proseOf(event.Reply), c.lastText)
	} else {
		c.cutOffs++
	}
	if event.Stop == run.StopEndTurn && proseOf(event.Reply) == "" {
		c.progress.addStep(c.round)
	}
}

func (c *conversation) applyResults(event run.StepFinished) {
	calls := c.pending.Calls
	c.lastTurn().Results = slices.Clone(event.Results)
	c.pending = nil
	c.workTime = event.WorkTime
	c.progress.addStep(c.round, fingerprints(event.Tree, calls, event.Results)...)
	for i, result := range event.Results {
		c.size += estimateTokens(result.Output)
		c.reminded = false
		if result.Failed {
			if tool.Delegates(calls[i]) {
				c.lastToolError = text.FirstLine(result.Output, 300)
			}
			continue
		}
		if calls[i].Name == tool.PlanName {
			c.firstStep = c.step // The work after the plan gets its own steps.
		}
		if question := tool.Question(calls[i]); question != "" && c.questionID == "" {
			c.questionID, c.question = result.CallID, question
		}
	}
	if event.CheckpointLate {
		c.lateNotice = event.Notice
	} else {
		c.addText(event.Notice)
	}
}

func (c *conversation) applyIntervention(event run.Intervened) {
	if len(c.turns) == 0 {
		// Other agents have done all the work so far, so the message waits for the first round.
		if event.Action != run.Fix && event.Text != "" {
			c.userMessages = append(c.userMessages, event.Text)
		}
		return
	}
	switch event.Action {
	case run.Answer:
		message := event.Text
		if c.questionID != "" {
			message = "Asked: " + c.question + "\nAnswered: " + event.Text
		}
		c.userMessages = append(c.userMessages, message)
		c.addAnswer(event.Text)
	case run.HintRepair, run.FollowUp:
		c.userMessages = append(c.userMessages, event.Text) // The next assignment delivers the text to this round.
	case run.Fix:
		c.addMessage(userFixedFiles)
	case run.HintPlan:
		c.userMessages = append(c.userMessages, event.Text)
		// A supervisor that is waiting for its plan gets the message with the plan's result.
		if c.pending == nil || !slices.ContainsFunc(c.pending.Calls, tool.Delegates) {
			c.addAnswer(event.Text)
		}
	default:
	}
}

func (c *conversation) lastTurn() *model.Turn { return &c.turns[len(c.turns)-1] }

// addText appends text to the next request, after any late notice.
func (c *conversation) addText(text string) {
	if c.lateNotice != "" {
		text = lateNoticePrefix + c.lateNotice + "\n\n" + text
		c.lateNotice = ""
	}
	turn := c.lastTurn()
	turn.Text = strings.TrimSpace(turn.Text + "\n\n" + text)
	c.size += estimateTokens(text)
}

// addMessage adds a message that responds to the pending reply or the open question. Pending tool calls are not run.
func (c *conversation) addMessage(text string) {
	if c.pending != nil {
		turn := c.lastTurn()
		for _, call := range c.pending.Calls {
			turn.Results = append(turn.Results, run.ToolResult{CallID: call.ID, Output: "not run", Failed: true})
		}
	}
	c.pending = nil
	c.questionID = ""
	c.addText(text)
}

// addAnswer adds a message from the user. If the model has an open question, the message is the result of that call.
func (c *conversation) addAnswer(text string) {
	results := c.lastTurn().Results
	i := slices.IndexFunc(results, func(r run.ToolResult) bool { return r.CallID == c.questionID })
	if i >= 0 && c.questionID != "" {
		results[i].Output = text
		c.questionID = ""
		c.size += estimateTokens(text)
	} else {
		c.addMessage(userMessagePrefix + text)
	}
	c.progress.idleSteps = 0
}

// resetLimits lets the agent continue after the given endings. A user who resumes a run that a limit halted has
// decided to allow that much again. The spend cap is the exception: spending never resets.
func (c *conversation) resetLimits(endings ...run.Ending) {
	for _, ending := range endings {
		switch ending {
		case run.HaltSteps:
			c.firstRound, c.firstStep = c.round, c.step
			if c.pending != nil && c.pending.Stop == run.StopEndTurn {
				c.firstRound++ // This round is over, so the count starts with the next round.
			}
		case run.HaltTokens:
			c.tokens = 0
			c.firstRound = c.round
		case run.HaltTime:
			c.workTime = 0
		case run.HaltStuck:
			c.progress.idleSteps = 0
			c.progress.lastProductiveRound = c.round
		}
		// An incomplete reply must not end the run a second time, so it is handled as a reply that was cut off.
		incomplete := c.pending != nil && !c.pending.Complete() && c.pending.Stop != run.StopContextFull
		if incomplete && ending != run.Interruption {
			c.pending = &run.Replied{Reply: run.Reply{Stop: run.StopBrokenCall}}
			c.cutOffs = 0
		}
	}
}

// meterHistory returns what the stored events show about the size of the next request.
func (c *conversation) meterHistory() meter.History {
	history := meter.History{Output: c.replayed, Counted: c.counted}
	if c.counted == 0 {
		return history
	}
	// The last reply counts again, in the form in which it is sent back.
	reply, turn := c.turns[len(c.turns)-2].Reply, c.lastTurn()
	history.Added = int64(len(reply.Native) + len(turn.Text) + 2*messageOverhead)
	for _, result := range turn.Results {
		history.Added += int64(len(result.CallID) + len(result.Output) + messageOverhead)
	}
	return history
}

func estimateTokens(s string) int64 { return int64(len(s) / bytesPerToken) }

// proseOf returns the text of a reply, or "" if that text cannot be a report or a note.
func proseOf(reply run.Reply) string {
	if tool.IsCallInText(reply.Text) {
		return ""
	}
	return strings.TrimSpace(reply.Text)
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
