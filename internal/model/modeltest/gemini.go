package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
)

// gemini writes the reply in Google's dialect, whose calls have no id.
func (s stream) gemini() {
	var parts []object
	stop := cmp.Or(s.reply.Stop, "STOP")
	if s.reply.Thinking != "" {
		parts = append(parts, object{"text": s.reply.Thinking, "thought": true})
	}
	for _, half := range halves(s.reply.Text) {
		if half != "" {
			parts = append(parts, object{"text": half})
		}
	}
	for _, call := range s.reply.Calls {
		if input := json.RawMessage(cmp.Or(call.Input, "{}")); json.Valid(input) {
			parts = append(parts, object{"functionCall": object{"name": call.Name, "args": input}})
		} else if stop == "STOP" {
			stop = "MALFORMED_FUNCTION_CALL"
		}
	}
	last := object{"text": ""}
	if s.reply.Thinking != "" {
		last["thoughtSignature"] = signature(s.reply.Thinking)
	}
	chunk := func(stop string, output int64, parts ...object) object {
		candidate := object{"content": object{"role": "model", "parts": parts}}
		if stop != "" {
			candidate["finishReason"] = stop
		}
		c := object{"candidates": []object{candidate}}
		if u := s.usage(); !s.reply.NoUsage {
			c["usageMetadata"] = object{
				"promptTokenCount": u.Prompt(), "cachedContentTokenCount": u.CacheRead,
				"candidatesTokenCount": output - output/2, "thoughtsTokenCount": output / 2, "totalTokenCount": u.Prompt() + output,
			}
		}
		return c
	}
	if s.whole(chunk(stop, s.usage().Output, append(parts, last)...)) || s.failsAt(BeforeOutput) {
		return
	}
	for _, part := range parts {
		fmt.Fprintf(s.w, "data: %s\r\n\r\n", marshal(chunk("", 1, part)))
	}
	if !s.breaks(func() {}) {
		fmt.Fprintf(s.w, "data: %s\r\n\r\n", marshal(chunk(stop, s.usage().Output, last)))
	}
}
