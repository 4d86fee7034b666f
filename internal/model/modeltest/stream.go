package modeltest

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"pawl/internal/run"
)

// stream writes one reply as server-sent events.
type stream struct {
	w     http.ResponseWriter
	req   Request
	reply Reply
	gone  <-chan struct{}
}

func (s stream) usage() run.Tokens {
	usage := run.Tokens{Input: int64(len(s.req.Body) / 4), Output: int64(1 + len(s.reply.Text+marshal(s.reply.Calls))/4)}
	if s.reply.Usage != nil {
		usage = *s.reply.Usage
	}
	if s.reply.FillOutput {
		usage.Output = s.req.MaxOutput()
	}
	return usage
}

func (s stream) callID(i int) string { return fmt.Sprintf("call_%d_%d", s.req.N, i) }

// halves cuts text in two, as a stream would.
func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}

// breaks reports whether the stream ends before its stop reason, and plays that ending.
func (s stream) breaks(ping func()) bool {
	for s.reply.Hang {
		if s.reply.Ping {
			ping()
		}
		_ = http.NewResponseController(s.w).Flush()
		select {
		case <-s.gone:
			return true
		case <-time.After(10 * time.Millisecond):
		}
	}
	return s.reply.Cut
}

// messages writes the reply in Anthropic's dialect.
func (s stream) messages() {
	send := func(kind string, event object) {
		event["type"] = kind
		fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", kind, marshal(event))
	}
	usage := func(output int64) object {
		if u := s.usage(); !s.reply.NoUsage {
			return object{"input_tokens": u.Input, "output_tokens": output, "cache_read_input_tokens": u.CacheRead, "cache_creation_input_tokens": u.CacheWrite}
		}
		return nil
	}
	index := 0
	block := func(start object, kind, field, text string, more ...object) {
		send("content_block_start", object{"index": index, "content_block": start})
		for _, half := range halves(text) {
			send("content_block_delta", object{"index": index, "delta": object{"type": kind, field: half}})
		}
		for _, delta := range more {
			send("content_block_delta", object{"index": index, "delta": delta})
		}
		send("content_block_stop", object{"index": index})
		index++
	}

	send("message_start", object{"message": object{"id": "msg", "type": "message", "role": "assistant", "content": []object{}, "usage": usage(1)}})
	if thinking := s.reply.Thinking; thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", thinking,
			object{"type": "signature_delta", "signature": signature(thinking)})
	}
	block(object{"type": "text", "text": ""}, "text_delta", "text", s.reply.Text)
	stop := "end_turn"
	for i, call := range s.reply.Calls {
		block(object{"type": "tool_use", "id": s.callID(i), "name": call.Name, "input": object{}}, "input_json_delta", "partial_json", call.Input)
		stop = "tool_use"
	}
	if s.breaks(func() { send("ping", object{}) }) {
		return
	}
	send("message_delta", object{"delta": object{"stop_reason": cmp.Or(s.reply.Stop, stop)}, "usage": usage(s.usage().Output)})
	send("message_stop", object{})
}

// chat writes the reply in OpenAI's dialect.
func (s stream) chat() {
	send := func(chunk object) { fmt.Fprintf(s.w, "data: %s\n\n", marshal(chunk)) }
	delta := func(d object) { send(object{"choices": []object{{"index": 0, "delta": d}}}) }

	delta(object{"role": "assistant", "reasoning_content": s.reply.Thinking})
	for _, half := range halves(s.reply.Text) {
		delta(object{"content": half})
	}
	stop := "stop"
	for i, call := range s.reply.Calls {
		delta(object{"tool_calls": []object{{"index": i, "id": s.callID(i), "type": "function", "function": object{"name": call.Name}}}})
		for _, half := range halves(call.Input) {
			delta(object{"tool_calls": []object{{"index": i, "function": object{"arguments": half}}}})
		}
		stop = "tool_calls"
	}
	if s.breaks(func() { fmt.Fprint(s.w, ": ping\n\n") }) {
		return
	}
	send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": cmp.Or(s.reply.Stop, stop)}}})
	if u := s.usage(); !s.reply.NoUsage && s.req.Get("stream_options.include_usage").Bool() {
		send(object{"choices": []object{}, "usage": object{
			"prompt_tokens": u.Prompt(), "completion_tokens": u.Output, "total_tokens": u.Total(),
			"prompt_tokens_details": object{"cached_tokens": u.CacheRead, "cache_write_tokens": u.CacheWrite},
		}})
	}
	fmt.Fprint(s.w, "data: [DONE]\n\n")
}
