package external

import (
	"cmp"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// state is the state of an external agent. It changes only by applying the task's events in order.
type state struct {
	assignment run.Assignment
	round      int
	step       int
	// roundsUsed counts the rounds that the assignment has used up.
	roundsUsed int
	// tokens is the usage that counts against the limit on tokens.
	tokens int64
	// outputTokens is the size of all replies so far.
	outputTokens int64
	// workTime is the time that counts against the limit on time.
	workTime time.Duration
	// lastText is the program's last text.
	lastText string
	// finished means that lastText is the program's report on the assignment.
	finished bool
	// userMessages holds everything that the user has said.
	userMessages []string
	// cutShortNote explains to the next round why the last round ended, if that round did not finish.
	cutShortNote string
}

// apply updates the state with one event.
func (s *state) apply(data run.EventData) {
	switch event := data.(type) {
	case run.RoundStarted:
		s.applyRound(event)
	case run.CallFailed:
		s.tokens += event.Bill.Tokens.Total()
		s.workTime = event.WorkTime
	case run.Replied:
		s.step++
		s.tokens += event.Bill.Tokens.Total()
		s.outputTokens += event.Bill.Tokens.Output
		s.workTime = event.WorkTime
		if event.Complete() && event.Model == "" { // Model is set only for a model other than the run's.
			s.lastText = cmp.Or(strings.TrimSpace(event.Text), s.lastText)
		}
	case run.StepFinished:
		s.applyStep(event)
	case run.Intervened:
		if event.Action == run.Answer {
			s.finished = false
		}
		if event.Action != run.Fix && event.Text != "" {
			s.userMessages = append(s.userMessages, event.Text)
		}
	case run.Rewound:
		s.roundsUsed, s.tokens, s.workTime = 0, 0, 0
	case run.Ended:
		// A user who resumes a run that a limit halted has decided to allow that much again.
		switch event.Ending {
		case run.HaltSteps:
			s.roundsUsed = 0
		case run.HaltTokens:
			s.tokens = 0
		case run.HaltTime:
			s.workTime = 0
		}
	}
}

func (s *state) applyRound(event run.RoundStarted) {
	s.round++
	s.finished = false
	s.cutShortNote = ""
	if event.Assignment.Kind == run.AssignRound {
		s.roundsUsed++
	} else if event.Assignment.Kind != "" {
		s.roundsUsed = 0
	}
	s.assignment = cmp.Or(event.Assignment, s.assignment)
}

func (s *state) applyStep(event run.StepFinished) {
	s.workTime = event.WorkTime
	s.finished = event.Exit == run.ExitFinished
	if s.finished {
		s.lastText = event.Results[0].Output
	} else if event.Exit != "" {
		s.cutShortNote = "\n\n(That round was cut short: " + text.FirstLine(event.Results[0].Output, 400) + ")"
	}
	if event.Exit == run.ExitSteps {
		s.roundsUsed++
	}
}

// roundsUsedBy returns how many rounds count against an assignment's limit before its next round starts.
func (s *state) roundsUsedBy(assignment run.Assignment) int {
	switch {
	case assignment.Iteration == s.assignment.Iteration:
		return s.roundsUsed
	case assignment.Kind == run.AssignRound:
		return s.roundsUsed + 1
	default:
		return 0
	}
}
