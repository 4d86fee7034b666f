package tool

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"pawl/internal/run"
)

type askInput struct{ Question string }

// askTool only checks its input. The agent parks the run, and a person's answer replaces this result.
var askTool = define("ask_human", "Ask for a decision that only a person can make. The run waits, perhaps for days, so put all your questions in one call.",
	`"question":{"type":"string"}`, []string{"question"},
	func(_ *Set, _ context.Context, in askInput) (string, error) {
		if strings.TrimSpace(in.Question) == "" {
			return "", errors.New("the question is empty")
		}
		return "(no answer)", nil
	})

// Question returns what a call asks of a person, if it is that kind of call.
func Question(call run.ToolCall) string {
	var input askInput
	if call.Name != askTool.Name || json.Unmarshal(call.Input, &input) != nil {
		return ""
	}
	return strings.TrimSpace(input.Question)
}
