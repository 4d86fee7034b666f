package tool

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"pawl/internal/run"
)

const (
	askName = "ask_human"
	// recommendedPrefix starts the line of a question that holds the recommended answer.
	recommendedPrefix = "\nRecommended: "
)

type askInput struct{ Question, Recommended string }

// Ask is the tool for asking the user a question. The tool itself only checks its input: the agent then makes the run
// wait, and the user's answer replaces the tool's result.
var Ask = define(definition{
	name: askName,
	description: "Ask for a decision that only the user can make. " +
		"The run waits, perhaps for days, so put all your questions in one call.",
	properties: `"question":{"type":"string"}`,
	required:   []string{"question"},
}, runAsk)

// Interview is the variant of [Ask] for a user who is present.
var Interview = define(definition{
	name:        askName,
	description: "Ask the user for one decision, and say what you recommend. Make one such call in a reply.",
	properties:  `"question":{"type":"string"},"recommended":{"type":"string"}`,
	required:    []string{"question", "recommended"},
}, runAsk)

func runAsk(_ context.Context, _ invocation, in askInput) (string, error) {
	if strings.TrimSpace(in.Question) == "" {
		return "", errors.New("the question is empty")
	}
	return "(not asked: a reply may ask one question)", nil
}

// Question returns the question that a call asks the user, or "" if the call is not a question.
func Question(call run.ToolCall) string {
	var input askInput
	if call.Name != askName || json.Unmarshal(call.Input, &input) != nil {
		return ""
	}
	question, recommended := strings.TrimSpace(input.Question), strings.TrimSpace(input.Recommended)
	if question != "" && recommended != "" {
		question += recommendedPrefix + recommended
	}
	return question
}

// ForDisplay returns the results of a step as a person should read them. The recorded result of a question is what the
// model gets if the question is not asked, and the first question of a reply always is.
func ForDisplay(calls []run.ToolCall, results []run.ToolResult) []run.ToolResult {
	for i, result := range results {
		at := slices.IndexFunc(calls, func(call run.ToolCall) bool { return call.ID == result.CallID })
		if at >= 0 && !result.Failed && Question(calls[at]) != "" {
			results = slices.Clone(results)
			results[i].Output = "The user is asked: " + Question(calls[at])
			break
		}
	}
	return results
}

// Recommended returns the recommended answer in a question, or "" if there is none.
func Recommended(question string) string {
	if at := strings.LastIndex(question, recommendedPrefix); at >= 0 {
		return question[at+len(recommendedPrefix):]
	}
	return ""
}
