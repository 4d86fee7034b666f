package tool

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"pawl/internal/run"
)

const (
	askName = "ask_human"
	// recommends starts the line of a question that has its recommended answer.
	recommends = "\nRecommended: "
)

type askInput struct{ Question, Recommended string }

// Ask only checks its input. The agent parks the run, and a person's answer replaces this result.
var Ask = define(askName, "Ask for a decision that only a person can make. The run waits, perhaps for days, so put all your questions in one call.",
	`"question":{"type":"string"}`, []string{"question"}, (*Set).ask)

// Interview is [Ask] for a person who is there.
var Interview = define(askName, "Ask the person for one decision, and say what you recommend. Make one such call in a reply.",
	`"question":{"type":"string"},"recommended":{"type":"string"}`, []string{"question", "recommended"}, (*Set).ask)

func (*Set) ask(_ context.Context, in askInput) (string, error) {
	if strings.TrimSpace(in.Question) == "" {
		return "", errors.New("the question is empty")
	}
	return "(not asked: a reply may ask one question)", nil
}

// Question returns what a call asks of a person, if it is that kind of call.
func Question(call run.ToolCall) string {
	var input askInput
	if call.Name != askName || json.Unmarshal(call.Input, &input) != nil {
		return ""
	}
	question, recommended := strings.TrimSpace(input.Question), strings.TrimSpace(input.Recommended)
	if question != "" && recommended != "" {
		question += recommends + recommended
	}
	return question
}

// Recommended returns the answer that a question recommends, if any.
func Recommended(question string) string {
	if at := strings.LastIndex(question, recommends); at >= 0 {
		return question[at+len(recommends):]
	}
	return ""
}
