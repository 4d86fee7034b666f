package modeltest

import (
	"cmp"
	"fmt"
	"maps"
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
	usage.Output += s.reply.ThinkFor
	if s.reply.FillOutput {
		usage.Output = s.req.MaxOutput()
	}
	return usage
}

func (s stream) callID(i int) string { return fmt.Sprintf("call_%d_%d", s.req.N, i) }

// pieces splits text into the deltas of a stream.
func (s stream) pieces(text string) (pieces []string) {
	runes, n := []rune(text), cmp.Or(s.reply.Pieces, 2)
	for i := range n {
		pieces = append(pieces, string(runes[len(runes)*i/n:len(runes)*(i+1)/n]))
	}
	return pieces
}

// endEarly plays the script's error, hang or cut, and reports whether the stream must end before its stop reason.
func (s stream) endEarly(ping func()) bool {
	if s.sendErrorAt(AfterOutput) {
		return true
	}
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

// sendUnstreamed writes reply if the request did not ask for a stream, and reports whether it did so.
// In the Messages and Chat Completions dialects, such a reply has only text.
func (s stream) sendUnstreamed(reply object) bool {
	if s.req.Streamed {
		s.w.Header().Set("Content-Type", "text/event-stream")
		return false
	}
	s.w.Header().Set("Content-Type", "application/json")
	body := marshal(reply)
	if s.reply.Cut {
		body = body[:len(body)/2]
	}
	fmt.Fprint(s.w, body)
	return true
}

// messages writes the reply in Anthropic's dialect.
func (s stream) messages() {
	send := func(kind string, event object) {
		event["type"] = kind
		fmt.Fprintf(s.w, "event: %s\ndata: %s\n\n", kind, marshal(event))
	}
	usage := func(output int64) object {
		if s.reply.NoUsage {
			return nil
		}
		u := s.usage()
		return object{
			"input_tokens":                u.Input,
			"output_tokens":               output,
			"cache_read_input_tokens":     u.CacheRead,
			"cache_creation_input_tokens": u.CacheWrite,
		}
	}
	index := 0
	block := func(start object, kind, field, text string, more ...object) {
		send("content_block_start", object{"index": index, "content_block": start})
		for _, piece := range s.pieces(text) {
			send("content_block_delta", object{"index": index, "delta": object{"type": kind, field: piece}})
		}
		for _, delta := range more {
			send("content_block_delta", object{"index": index, "delta": delta})
		}
		send("content_block_stop", object{"index": index})
		index++
	}

	message := object{"id": fmt.Sprint("msg_", s.req.N), "type": "message", "role": "assistant", "model": s.req.Model()}
	complete := object{
		"content":     []object{{"type": "text", "text": s.reply.Text}},
		"stop_reason": cmp.Or(s.reply.Stop, "end_turn"),
		"usage":       usage(s.usage().Output),
	}
	maps.Copy(complete, message)
	if s.sendUnstreamed(complete) {
		return
	}
	message["content"], message["usage"] = []object{}, usage(1)
	send("message_start", object{"message": message})
	if s.sendErrorAt(BeforeOutput) {
		return
	}
	if thinking := s.reply.Thinking; thinking != "" {
		block(object{"type": "thinking", "thinking": "", "signature": ""}, "thinking_delta", "thinking", thinking,
			object{"type": "signature_delta", "signature": signature(thinking)})
	}
	block(object{"type": "text", "text": ""}, "text_delta", "text", s.reply.Text)
	stop := "end_turn"
	for i, call := range s.reply.Calls {
		start := object{"type": "tool_use", "id": s.callID(i), "name": call.Name, "input": object{}}
		block(start, "input_json_delta", "partial_json", call.Input)
		stop = "tool_use"
	}
	if s.endEarly(func() { send("ping", object{}) }) {
		return
	}
	send("message_delta", object{
		"delta": object{"stop_reason": cmp.Or(s.reply.Stop, stop)},
		"usage": usage(s.usage().Output),
	})
	send("message_stop", object{})
}
