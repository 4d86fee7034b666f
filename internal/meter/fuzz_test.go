package meter

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"
	"testing/iotest"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/run"
)

var fuzzedDialects = []*Dialect{AnthropicMessages, OpenAIChat, OpenAIResponses, Gemini}

// A request that is allowed must carry the output limit that its reservation covers, as a server would read it.
func FuzzRequest(f *testing.F) {
	f.Add(uint8(0), `{"model":"m","max_tokens":9000,"thinking":{"budget_tokens":8000},`+
		`"system":[{"type":"text","text":"s"}],`+
		`"messages":[{"role":"user","content":[{"type":"image","source":{"data":"AAAA"}}]}]}`)
	f.Add(uint8(1), `{"model":"m","stream":true,"n":1,"tools":[{"type":"function"}],`+
		`"messages":[{"role":"user","content":"a"}]}`)
	f.Add(uint8(2), `{"model":"m","max_output_tokens":5,"reasoning":{"effort":"low"},`+
		`"input":[{"type":"function_call_output","output":"a"}]}`)
	f.Add(uint8(3), `{"generationConfig":{"maxOutputTokens":9000},"contents":[{"role":"user","parts":[{"text":"a"}]}]}`)
	f.Fuzz(func(t *testing.T, dialect uint8, body string) {
		const limit = 4096
		d := fuzzedDialects[int(dialect)%len(fuzzedDialects)]
		r, err := d.parse([]byte(body))
		if err != nil || !json.Valid([]byte(body)) { // The SDKs and the gateway send only JSON.
			return
		}
		input, err := d.inputBound(&r, nil, History{})
		if err != nil {
			return
		}
		if input < preambleAllowance {
			t.Errorf("the input is bounded by %d", input)
		}
		sent, err := (&Meter{Dialect: d}).applyLimit([]byte(body), r, limit)
		if err != nil {
			return // The request is not sent.
		}
		again, err := d.parse(sent)
		sameMessages := gjson.GetBytes(sent, d.conversation).Raw == gjson.Get(body, d.conversation).Raw
		if err != nil || !json.Valid(sent) || again.limit != limit || !sameMessages {
			t.Errorf("the request is sent as %s, with a limit of %d: %v", sent, again.limit, err)
		}
	})
}

// A reply's bill does not depend on how the network splits the reply, and is never negative.
func FuzzUsage(f *testing.F) {
	f.Add(uint8(0), []byte("event: message_start\n"+
		`data: {"type":"message_start","message":{"usage":{"input_tokens":5,"cache_creation_input_tokens":9}}}`+"\n\n"+
		`data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}}`+"\r\n\r\n"))
	f.Add(uint8(1), []byte(`{"choices":[{"finish_reason":"stop"}],`+
		`"usage":{"prompt_tokens":9,"completion_tokens":1e99,"prompt_tokens_details":{"cached_tokens":4}}}`))
	f.Add(uint8(2), []byte(`data: {"type":"response.completed",`+
		`"response":{"status":"completed","usage":{"input_tokens":3,"output_tokens":-2}}}`+"\n\n"))
	f.Add(uint8(3), []byte(`[{"candidates":[{"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":8,"thoughtsTokenCount":2,"totalTokenCount":11}}]`))
	f.Add(uint8(1), []byte("\n {\"choices\":[{\"finish_reason\":\"stop\"}]}"))
	expensive := Price{Rates: Rates{Input: run.Dollar, Output: run.MaxMoney, CacheRead: run.Cent, CacheWrite: run.Dollar}}
	f.Fuzz(func(t *testing.T, dialect uint8, reply []byte) {
		m := &Meter{Dialect: fuzzedDialects[int(dialect)%len(fuzzedDialects)], Timeout: time.Hour, IdleTimeout: time.Hour}
		read := func(body io.Reader) *stream {
			s := newStream(t.Context(), &call{meter: m})
			defer s.idleTimer.Stop()
			defer s.totalTimer.Stop()
			s.body = io.NopCloser(body)
			if passed, err := io.ReadAll(s); err != nil || !bytes.Equal(passed, reply) {
				t.Fatalf("the client gets %q: %v", passed, err)
			}
			return s
		}
		s, slow := read(bytes.NewReader(reply)), read(iotest.OneByteReader(bytes.NewReader(reply)))
		if s.tally != slow.tally || s.singleJSON != slow.singleJSON {
			t.Errorf("at once it is %+v (single JSON: %t), and byte by byte %+v (single JSON: %t)",
				s.tally, s.singleJSON, slow.tally, slow.singleJSON)
		}
		for _, event := range gjson.ParseBytes(reply).Array() {
			m.Dialect.observe(&s.tally, event)
		}
		cost, worst := expensive.cost(s.tally.usage), expensive.worstCase(s.tally.Prompt(), s.tally.Output, true, true)
		if s.tally.hasFinalUsage() && (cost <= 0 || cost > worst) {
			t.Errorf("%+v costs %d", s.tally, cost)
		}
	})
}
