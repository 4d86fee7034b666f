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
	for _, piece := range s.pieces(s.reply.Text) {
		if piece != "" {
			parts = append(parts, object{"text": piece})
		}
	}
	for i, call := range s.reply.Calls {
		if input := json.RawMessage(cmp.Or(call.Input, "{}")); json.Valid(input) {
			part := object{"functionCall": object{"name": call.Name, "args": input}}
			if i == 0 {
				part["thoughtSignature"] = signature(call.Name) // Of parallel calls, only the first is signed.
			}
			parts = append(parts, part)
		} else if stop == "STOP" {
			stop = "MALFORMED_FUNCTION_CALL"
		}
	}
	last := object{"text": ""}
	if s.reply.Thinking != "" {
		last["thoughtSignature"] = signature(s.reply.Thinking)
	}
	u := s.usage()
	chunk := func(stop string, output int64, parts ...object) object {
		candidate := object{"content": object{"role": "model", "parts": parts}}
		if stop != "" {
			candidate["finishReason"] = stop
		}
		c := object{"candidates": []object{candidate}}
		if !s.reply.NoUsage {
			c["usageMetadata"] = object{
				"promptTokenCount": u.Prompt(), "cachedContentTokenCount": u.CacheRead,
				"candidatesTokenCount": output - output/2, "thoughtsTokenCount": output / 2,
				"totalTokenCount": u.Prompt() + output,
			}
		}
		return c
	}
	if s.sendUnstreamed(chunk(stop, u.Output, append(parts, last)...)) || s.sendErrorAt(BeforeOutput) {
		return
	}
	for _, part := range parts {
		fmt.Fprintf(s.w, "data: %s\r\n\r\n", marshal(chunk("", 1, part)))
	}
	if !s.endEarly(func() {}) {
		fmt.Fprintf(s.w, "data: %s\r\n\r\n", marshal(chunk(stop, u.Output, last)))
	}
}
