package tool_test

import (
	"testing"

	"pawl/internal/tool"
)

func TestIsCallInText(t *testing.T) {
	const read, weather = `{"name": "read", "arguments": {"path": "a"}}`, `{"name": "weather", "parameters": {}}`
	for text, want := range map[string]bool{
		read:                             true,
		weather + "\n":                   true,
		read + "\n" + read:               true,
		"[" + read + "]":                 true,
		"<tools>" + weather + "</tools>": true,
		"I will look.\n```json\n" + read + "\n```":                              true,
		"I will look.<tool_call>\n<function=read>":                              true,
		`[TOOL_CALLS]read[ARGS]{"path": "a"}`:                                   true,
		`{"type": "function", "function": {"name": "Bash", "arguments": "{}"}}`: true,

		"It adds.":                              false,
		`{"name": "Ada", "age": 36}`:            false,
		"Send this:\n```\n" + weather + "\n```": false,
		"It got " + read + " and failed.":       false,
		"It parses <tool_call> tags.":           false,
		"It parses:\n```\n<tool_call>\n```":     false,
	} {
		if got := tool.IsCallInText(text); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
