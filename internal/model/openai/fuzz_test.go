package openai

import (
	"encoding/json"
	"strings"
	"testing"

	sdk "github.com/openai/openai-go/v3"
)

// Whatever a server streams, every call in a complete reply can be run and has a unique ID.
func FuzzReplyBuilder(f *testing.F) {
	f.Add(`{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"read","arguments":"{"}}]}}
{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"}"}},` +
		`{"index":0,"id":"a","function":{"name":"read","arguments":"{}"}}]}}
{"delta":{"content":"So.","reasoning_details":[{}]},"finish_reason":"tool_calls"}`)
	f.Fuzz(func(t *testing.T, stream string) {
		var d replyBuilder
		for line := range strings.Lines(stream) {
			var choice sdk.ChatCompletionChunkChoice
			if json.Unmarshal([]byte(line), &choice) == nil {
				d.add(choice)
			}
		}
		reply, err := d.reply()
		if err != nil || !reply.Complete() {
			return
		}
		seen := map[string]bool{"": true}
		for _, call := range reply.Calls {
			if seen[call.ID] || call.Name == "" || !json.Valid(call.Input) {
				t.Errorf("got the call %+v", call)
			}
			seen[call.ID] = true
		}
	})
}
