package meter_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// api is one dialect, with the templates of a conversation in that dialect.
type api struct {
	dialect *meter.Dialect
	path    string
	// start is the start of a request, up to its first message.
	start string
	// These are format strings for a message with some text.
	user, assistant string
}

const (
	messagesStart    = `{"model":"m","max_tokens":128000,"stream":true,"messages":[`
	responsesStart   = `{"model":"m","max_output_tokens":128000,"stream":true,"store":false,"input":[`
	userMessage      = `{"role":"user","content":%q}`
	assistantMessage = `{"role":"assistant","content":%q}`
)

var apis = []api{
	{meter.AnthropicMessages, messages, messagesStart, userMessage, assistantMessage},
	{meter.OpenAIChat, chat, messagesStart, userMessage, assistantMessage},
	{meter.OpenAIResponses, "/v1/responses", responsesStart, userMessage, assistantMessage},
	{
		dialect:   meter.Gemini,
		path:      "/v1beta/models/m:streamGenerateContent",
		start:     `{"generationConfig":{"maxOutputTokens":128000},"contents":[`,
		user:      `{"role":"user","parts":[{"text":%q}]}`,
		assistant: `{"role":"model","parts":[{"text":%q}]}`,
	},
}

func (a api) hello() string { return a.start + fmt.Sprintf(a.user, "hi") + "]}" }

// extend appends a reply and a message to a request.
func (a api) extend(body, message string) string {
	added := "," + fmt.Sprintf(a.assistant, "ok") + "," + fmt.Sprintf(a.user, message)
	return strings.TrimSuffix(body, "]}") + added + "]}"
}

func (a api) meter(t *testing.T, limit run.Money) *meter.Meter {
	t.Helper()
	m := freshMeter(t, a.path, limit)
	m.Dialect = a.dialect
	return m
}

func TestAnErrorInAStreamCostsItsReservationOnlyAfterOutput(t *testing.T) {
	t.Parallel()
	for _, a := range apis {
		m := a.meter(t, 100*run.Dollar)
		for at, estimated := range map[modeltest.Point]bool{modeltest.BeforeOutput: false, modeltest.AfterOutput: true} {
			for _, reply := range []modeltest.Reply{modeltest.Say("Half"), modeltest.Shell("ls"), {Thinking: "Hm."}} {
				reply.Error, reply.ErrorAt, reply.Usage = modeltest.Overloaded, at, &run.Tokens{Input: 7, Output: 1}
				got, err := post(t.Context(), m, serve(t, reply).URL+a.path, a.hello())
				testenv.Must(t, errors.Join(err, got.Err))
				if got.Bill.Estimated != estimated || !estimated && got.Bill.Tokens.Total() > 8 {
					t.Errorf("%s, %s, %+v: the bill is %+v", a.path, at, reply, got.Bill)
				}
			}
		}
	}
}

func TestCompatibleServersErrorsCostNothingBeforeOutput(t *testing.T) {
	t.Parallel()
	for _, event := range []string{
		`{"choices":[{"error":{"code":502},"delta":{"content":""}}]}`,
		`{"object":"error","message":"busy"}`,
	} {
		server := serve(t, modeltest.Reply{Status: http.StatusOK, Body: "data: " + event + "\n\n"})
		got, err := post(t.Context(), freshMeter(t, chat, run.Dollar), server.URL+chat, hello)
		if got.Bill != (run.Bill{}) || err != nil {
			t.Errorf("%s: the bill is %+v: %v", event, got.Bill, err)
		}
	}
}

func TestTheOutputLimitDependsOnHowTheLastCallEnded(t *testing.T) {
	t.Parallel()
	const limit = 100_000_000 // This pays for about 100,000 tokens of output.
	for _, a := range apis {
		cheap := &run.Tokens{Input: 1, Output: 1}
		server := serve(t, modeltest.Reply{ThinkFor: 30_000}, modeltest.Reply{Text: "ok", Usage: cheap},
			modeltest.Reply{Text: "Half", Cut: true}, modeltest.Say("ok"))
		m := a.meter(t, limit)
		for range 4 {
			_, err := post(t.Context(), m, server.URL+a.path, a.hello())
			testenv.Must(t, err)
		}
		// The calls get a quarter, then all that is left, then a quarter, and after the broken stream a sixteenth.
		for i, want := range []int64{25_000, 75_000, 18_750, 3_500} {
			if got := server.Requests()[i].MaxOutput(); got > want*105/100 || got < want*85/100 {
				t.Errorf("%s: call %d has a limit of %d, want about %d", a.path, i+1, got, want)
			}
		}
	}
}

func TestALargeBudgetAllowsTheFullOutputLimit(t *testing.T) {
	t.Parallel()
	for _, a := range apis {
		server := serve(t, modeltest.Say("ok"))
		got, err := post(t.Context(), a.meter(t, run.Dollar), server.URL+a.path, a.hello())
		if sent := server.Requests()[0].MaxOutput(); sent != 128_000 || got.Lowered || err != nil {
			t.Errorf("%s: the limit is %d: %v", a.path, sent, err)
		}
	}
}

func TestPingsKeepACallAliveWhileTheModelThinks(t *testing.T) {
	t.Parallel()
	const pings = 30
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		send := func(event string) {
			fmt.Fprintf(w, "data: %s\n\n", event)
			_ = http.NewResponseController(w).Flush() // The meter may have hung up.
		}
		send(`{"type":"message_start","message":{"usage":{"input_tokens":1}}}`)
		send(`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`)
		for range pings {
			time.Sleep(50 * time.Millisecond)
			send(`{"type":"ping"}`)
		}
		send(`{"type":"content_block_stop","index":0}`)
		send(`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":9}}`)
	}))
	defer server.Close()
	m := freshMeter(t, messages, run.Dollar)
	m.IdleTimeout = time.Second
	if got, err := post(t.Context(), m, server.URL+messages, helloTo(messages)); err != nil || got.Bill.Estimated {
		t.Errorf("the bill is %+v: %v", got.Bill, err)
	}
}

func TestAnEndlessReplyIsCutSoonAfterItsLimit(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 4000)
	for name, piece := range map[string]string{
		"text":     `data: {"choices":[{"delta":{"content":"` + long + `"}}]}` + "\n\n",
		"blocks":   `data: {"type":"content_block_start","content_block":{"type":"text","text":"` + long + `"}}` + "\n\n",
		"items":    `data: {"type":"response.output_item.done","item":{"content":[{"text":"` + long + `"}]}}` + "\n\n",
		"one line": long,
		"comments": strings.Repeat(": wait\n", 500),
	} {
		sent := make(chan int, 1)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			size := 0
			for size < 100<<20 {
				n, err := fmt.Fprint(w, piece)
				size += n
				if err != nil {
					break
				}
			}
			sent <- size
		}))
		// With a limit of 128,000 tokens, only the bound on the text cuts a stream this early.
		a, ok := map[string]api{"blocks": apis[0], "items": apis[2]}[name]
		body := a.hello()
		if !ok {
			a, body = apis[1], hello
		}
		got, err := post(t.Context(), a.meter(t, run.Dollar), server.URL+a.path, body)
		_, overlong := errors.AsType[meter.OverlongError](err)
		if size := <-sent; !overlong || got.Err == nil || !got.Bill.Estimated || size > 40<<20 {
			t.Errorf("%s: after %d MiB the receipt is %+v: %v", name, size>>20, got, err)
		}
		server.Close()
	}
}

func TestCacheWritesOfUnknownLifetimeCostTheHighestRequestedRate(t *testing.T) {
	t.Parallel()
	m := freshMeter(t, messages, run.Dollar)
	m.Price.CacheWrite = 11e6 // An hour costs twice the input rate, which is 20.
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"type":"message","stop_reason":"end_turn",`+
			`"usage":{"input_tokens":0,"output_tokens":0,"cache_creation_input_tokens":10}}`)
	}))
	defer server.Close()
	for ttl, want := range map[string]run.Money{"": 110, `,"ttl":"1h"`: 200} {
		body := strings.Replace(helloTo(messages), "{", `{"cache_control":{"type":"ephemeral"`+ttl+`},`, 1)
		if got, err := post(t.Context(), m, server.URL+messages, body); got.Bill.Cost != want || err != nil {
			t.Errorf("with %q the bill is %+v, want %d: %v", ttl, got.Bill, want, err)
		}
	}
}
