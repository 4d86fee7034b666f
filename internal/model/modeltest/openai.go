package modeltest

import (
	"cmp"
	"fmt"
)

// responses writes the reply in the dialect of OpenAI's Responses API.
func (s stream) responses() {
	send := func(kind string, event object) {
		event["type"] = kind
		fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", kind, marshal(event))
	}
	items := []object{}
	if thinking := s.reply.Thinking; thinking != "" {
		items = append(items, object{
			"type":              "reasoning",
			"id":                "rs",
			"summary":           []object{{"type": "summary_text", "text": thinking}},
			"encrypted_content": signature(thinking),
		})
	}
	if s.reply.Text != "" {
		items = append(items, object{
			"type":    "message",
			"id":      fmt.Sprint("msg_", s.req.N),
			"role":    "assistant",
			"content": []object{{"type": "output_text", "text": s.reply.Text}},
		})
	}
	for i, call := range s.reply.Calls {
		item := object{"type": "function_call", "call_id": s.callID(i), "name": call.Name, "arguments": call.Input}
		if call.Custom {
			item = object{"type": "custom_tool_call", "call_id": s.callID(i), "name": call.Name, "input": call.Input}
		}
		items = append(items, item)
	}
	response := object{"id": "resp", "object": "response", "status": "completed", "output": items}
	if stop := cmp.Or(s.reply.Stop, "completed"); stop != "completed" {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": stop}
	}
	if !s.reply.NoUsage {
		u := s.usage()
		response["usage"] = object{
			"input_tokens": u.Prompt(), "output_tokens": u.Output, "total_tokens": u.Total(),
			"input_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		}
	}
	if s.sendUnstreamed(response) {
		return
	}
	send("response.created", object{"response": object{"id": "resp", "status": "in_progress"}})
	if s.sendErrorAt(BeforeOutput) {
		return
	}
	for i, item := range items {
		send("response.output_item.done", object{"output_index": i, "item": item})
	}
	if !s.endEarly(func() { fmt.Fprint(s.w, ": ping\n\n") }) {
		send(fmt.Sprint("response.", response["status"]), object{"response": response})
	}
}

// chatReasoning returns the deltas in which the request's server streams the reply's thinking.
func (s stream) chatReasoning() (deltas []object) {
	if s.reply.Thinking == "" {
		return nil
	}
	detail := func(field, value string) []object {
		return []object{{"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, field: value}}
	}
	for _, piece := range s.pieces(s.reply.Thinking) {
		switch s.req.chatServer() {
		case llamaCpp:
			deltas = append(deltas, object{"reasoning_content": piece})
		case ollama:
			deltas = append(deltas, object{"reasoning": piece})
		case openRouter:
			deltas = append(deltas, object{"reasoning": piece, "reasoning_details": detail("text", piece)})
		case mistral:
			thinking := object{"type": "thinking", "thinking": []object{{"type": "text", "text": piece}}}
			deltas = append(deltas, object{"content": []object{thinking}})
		case google:
		}
	}
	if s.req.chatServer() == openRouter {
		deltas = append(deltas, object{"reasoning_details": detail("signature", signature(s.reply.Thinking))})
	}
	return deltas
}

// chat writes the reply in the dialect of OpenAI's Chat Completions API.
func (s stream) chat() {
	send := func(chunk object) { fmt.Fprintf(s.w, "data: %s\n\n", marshal(chunk)) }
	delta := func(d object) { send(object{"choices": []object{{"index": 0, "delta": d}}}) }

	u, stop := s.usage(), "stop"
	usage := object{
		"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Total(),
		"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
	}
	choice := object{
		"message": object{"role": "assistant", "content": s.reply.Text}, "finish_reason": cmp.Or(s.reply.Stop, stop),
	}
	if s.sendUnstreamed(object{"choices": []object{choice}, "usage": usage}) || s.sendErrorAt(BeforeOutput) {
		return
	}
	delta(object{"role": "assistant"})
	for _, d := range s.chatReasoning() {
		delta(d)
	}
	for i, piece := range s.pieces(s.reply.Text) {
		if i == 0 && s.req.chatServer() == mistral {
			delta(object{"content": []object{{"type": "text", "text": piece}}})
		} else {
			delta(object{"content": piece})
		}
	}
	for i, call := range s.reply.Calls {
		start := object{"index": i, "id": s.callID(i), "type": "function", "function": object{"name": call.Name}}
		if i == 0 && s.req.chatServer() == google {
			start["extra_content"] = object{"google": object{"thought_signature": signature(call.Name)}}
		}
		delta(object{"tool_calls": []object{start}})
		for _, piece := range s.pieces(call.Input) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
		stop = "tool_calls"
	}
	if s.endEarly(func() { fmt.Fprint(s.w, ": ping\n\n") }) {
		return
	}
	send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(s.reply.Stop, stop)}}})
	if !s.reply.NoUsage && s.req.Get("stream_options.include_usage").Bool() {
		send(object{"choices": []object{}, "usage": usage})
	}
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}
