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

		read + "\nI will wait.":                                true,
		`{"tool_calls": [{"function": ` + read + `}]}`:         true,
		`{"function_call": ` + weather + `}`:                   true,
		`{"action": "read", "action_input": {"path": "a"}}`:    true,
		`{'name': 'read', 'arguments': {'path': 'a'}}`:         true,
		`[read(path="a")]`:                                     true,
		"```tool_code\nprint(default_api.read(path='a'))\n```": true,
		`<|channel|>commentary to=functions.read<|message|>{}`: true,

		`total(price=3)`:                        false,
		`read(path="a") fails on a link.`:       false,
		weather + "\nis what it sends.":         false,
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
