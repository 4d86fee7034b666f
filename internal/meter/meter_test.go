package meter_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const (
	messages = "/v1/messages"
	chat     = "/v1/chat/completions"
	hello    = `{"model":"m","max_tokens":10000,"stream":true,"stream_options":{"include_usage":true},` +
		`"messages":[{"role":"user","content":"hi"}]}`
)

// helloTo returns the smallest request of the dialect at a path.
func helloTo(path string) string {
	if path == messages {
		return strings.Replace(hello, `"stream_options":{"include_usage":true},`, "", 1)
	}
	return hello
}

// price makes a token cost 1, 10, 100 or 1000, depending on its class, so that each digit of a sum shows one class.
var price = meter.Price{Rates: meter.Rates{CacheRead: 1e6, Input: 10e6, CacheWrite: 100e6, Output: 1000e6}}

func newMeter(writer *ledger.RunWriter, path string, caps ...run.Cap) *meter.Meter {
	return &meter.Meter{
		RunWriter:   writer,
		Caps:        caps,
		Dialect:     map[string]*meter.Dialect{messages: meter.AnthropicMessages, chat: meter.OpenAIChat}[path],
		Model:       "m",
		Price:       price,
		Window:      200_000,
		Timeout:     time.Minute,
		IdleTimeout: time.Minute,
		Transport:   http.DefaultTransport,
	}
}

func runCap(amount run.Money) run.Cap {
	return run.Cap{Scope: run.ScopeLoop, Period: run.PerRun, Amount: amount}
}

// post makes one call through a meter, and reads its reply to the end.
func post(ctx context.Context, m *meter.Meter, url, body string) (meter.Receipt, error) {
	return postAfter(ctx, m, meter.History{}, url, body)
}

func postAfter(ctx context.Context, m *meter.Meter, history meter.History, url, body string) (meter.Receipt, error) {
	ctx, receipt := meter.WithReceipt(ctx, history)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return *receipt, err
	}
	resp, err := m.RoundTrip(req)
	if err == nil {
		_, err = io.Copy(io.Discard, resp.Body)
		err = errors.Join(err, resp.Body.Close())
	}
	return *receipt, err
}

func freshMeter(t *testing.T, path string, limit run.Money) *meter.Meter {
	t.Helper()
	_, writer := testenv.Begin(t, testenv.Ledger(t, time.Now), "repo", "")
	return newMeter(writer, path, runCap(limit))
}

func serve(t *testing.T, replies ...modeltest.Reply) *modeltest.Server {
	t.Helper()
	server := modeltest.Start(modeltest.Sequence(replies...))
	t.Cleanup(server.Close)
	return server
}

func TestUsageIsPricedByClass(t *testing.T) {
	t.Parallel()
	const (
		start = `{"type":"message_start","message":{"usage":{"input_tokens":1,"output_tokens":1,` +
			`"cache_read_input_tokens":2,"cache_creation_input_tokens":3%s}}}`
		delta           = `{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{%s}}`
		finish          = `{"choices":[{"finish_reason":"stop"}]}`
		usage           = `{"choices":[],"usage":{"prompt_tokens":6,"completion_tokens":4%s}}`
		fullReservation = run.Money(-1)
	)
	_, writer := testenv.Begin(t, testenv.Ledger(t, time.Now), "repo", "")
	f := fmt.Sprintf
	for name, c := range map[string]struct {
		path   string
		events []string
		want   run.Money
	}{
		"running totals are not added": {
			messages,
			[]string{f(start, ""), f(delta, `"output_tokens":2`), f(delta, `"input_tokens":1,"output_tokens":4`)},
			4312,
		},
		"null overwrites nothing": {
			messages, []string{f(start, ""), f(delta, `"input_tokens":null,"output_tokens":4`)}, 4312,
		},
		"regional inference": {messages, []string{f(start, `,"inference_geo":"us"`), f(delta, `"output_tokens":4`)}, 4744},
		"no final output":    {messages, []string{f(start, ""), f(delta, "")}, fullReservation},
		"cached tokens are part of the input": {
			chat, []string{finish, f(usage, `,"prompt_tokens_details":{"cached_tokens":2,"cache_write_tokens":3}`)}, 4312,
		},
		"reasoning only in the total": {chat, []string{finish, f(usage, `,"total_tokens":15`)}, 9060},
		"usage before the end":        {chat, []string{f(usage, ""), finish}, fullReservation},
		"no usage":                    {chat, []string{finish}, fullReservation},

		"zeros": {chat, []string{finish, `{"usage":{"prompt_tokens":0,"completion_tokens":0}}`}, fullReservation},
		"a negative count": {
			chat, []string{finish, `{"usage":{"prompt_tokens":6,"completion_tokens":-400}}`}, fullReservation,
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, "data: "+strings.Join(c.events, "\r\n\r\ndata:")+"\n\n")
			}))
			defer server.Close()
			got, err := post(t.Context(), newMeter(writer, c.path, runCap(run.Dollar)), server.URL+c.path, helloTo(c.path))
			testenv.Must(t, errors.Join(err, got.Err))
			ok := !got.Bill.Estimated && got.Bill.Cost == c.want
			if c.want == fullReservation {
				ok = got.Bill.Estimated && got.Bill.Cost >= 10_000_000
			}
			if !ok {
				t.Errorf("the bill is %+v, want a cost of %d", got.Bill, c.want)
			}
		})
	}
}

func TestALongPromptRepricesTheWholeCall(t *testing.T) {
	t.Parallel()
	m := freshMeter(t, chat, run.Dollar)
	m.Price.LongAbove, m.Price.Long = 100, &meter.Rates{Input: 50e6, Output: 5000e6}
	for input, want := range map[int64]run.Money{100: 2000, 101: 10_050} {
		server := serve(t, modeltest.Reply{Usage: &run.Tokens{Input: input, Output: 1}})
		got, err := post(t.Context(), m, server.URL+chat, hello)
		if got.Bill.Cost != want || err != nil {
			t.Errorf("%d tokens cost %d, %v; want %d", input, got.Bill.Cost, err, want)
		}
	}
}

func TestOnlyACallThatNeverReachedAModelIsFree(t *testing.T) {
	t.Parallel()
	closed := serve(t)
	closed.Close()
	endless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil && http.NewResponseController(w).Flush() == nil {
			fmt.Fprint(w, "data: {}\n\n")
			time.Sleep(10 * time.Millisecond)
		}
	}))
	t.Cleanup(endless.Close)
	for name, c := range map[string]struct {
		url     string
		charged bool
		wantErr string
	}{
		"no connection": {closed.URL, false, "refused"},
		"rejection":     {serve(t, modeltest.Reply{Status: 529}).URL, false, ""},
		"no answer":     {serve(t, modeltest.Reply{Delay: time.Hour}).URL, true, "sent nothing for"},
		"silence":       {serve(t, modeltest.Reply{Hang: true}).URL, true, "sent nothing for"},
		"only pings":    {serve(t, modeltest.Reply{Hang: true, Ping: true}).URL, true, "sent nothing for"},
		"no end":        {endless.URL, true, "not finished after"},
		"cut":           {serve(t, modeltest.Reply{Cut: true}).URL, true, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := freshMeter(t, messages, run.Dollar)
			m.IdleTimeout, m.Timeout = time.Second, 3*time.Second
			got, err := post(t.Context(), m, c.url+messages, helloTo(messages))
			charged := got.Bill.Cost > 0
			if got.Bill.Estimated != c.charged || charged != c.charged || !strings.Contains(fmt.Sprint(err), c.wantErr) {
				t.Errorf("the bill is %+v, and the error %v", got.Bill, err)
			}
		})
	}
}

func TestARequestWithNoBoundIsNotSent(t *testing.T) {
	t.Parallel()
	m, server := freshMeter(t, chat, run.Dollar), serve(t, modeltest.Say("hi"))
	for _, change := range [][2]string{
		{`"max_tokens":10000,`, ``},
		{`"model":"m"`, `"model":"expensive"`},
		{`"model":"m"`, `"model":"m","n":8`},
		{`"model":"m"`, `"model":"m","max_tokens":1`},
		{`"model":"m"`, `"model":"m","max_completion_tokens":1`},
		{`"model":"m"`, `"model":"m","service_tier":"priority"`},
		{`"model":"m"`, `"model":"m","tools":[{"type":"web_search"}]`},
		{`"hi"`, `[{"type":"image_url"}]`},
	} {
		body := strings.Replace(hello, change[0], change[1], 1)
		got, err := post(t.Context(), m, server.URL+chat, body)
		if err == nil || got.Err == nil || len(server.Requests()) > 0 {
			t.Fatalf("with %s: %v, and %d requests", change[1], err, len(server.Requests()))
		}
	}
}

func TestARequestWhoseLimitCannotBeSetIsNotCharged(t *testing.T) {
	t.Parallel()
	const path = "/v1beta/models/m:generateContent"
	l := testenv.Ledger(t, time.Now)
	id, writer := testenv.Begin(t, l, "r", "")
	m, server := newMeter(writer, path, runCap(run.Dollar)), serve(t, modeltest.Say("hi"))
	m.Dialect, m.MaxOutput = meter.Gemini, 2000
	const body = `{"contents":[{"role":"user","parts":[{"text":"hi"}]}],"generationConfig":[]}`
	_, refusal := post(t.Context(), m, server.URL+path, body)
	if r, err := l.Find(t.Context(), id); refusal == nil || err != nil || r.Cost != 0 || len(server.Requests()) > 0 {
		t.Errorf("%v, and it cost %s: %v", refusal, r.Cost, err)
	}
}

func TestOneBrokenStreamTakesAtMostAQuarter(t *testing.T) {
	t.Parallel()
	const limit = 20_000_000
	server := serve(t, modeltest.Reply{Cut: true})
	got, err := post(t.Context(), freshMeter(t, chat, limit), server.URL+chat, hello)
	testenv.Must(t, err)
	sent := server.Requests()[0].MaxOutput()
	if !got.Lowered || sent != got.Bill.Tokens.Output || got.Bill.Cost > limit/4 || got.Bill.Cost < limit/5 {
		t.Errorf("the receipt is %+v, for an output limit of %d", got, sent)
	}
}

func TestInputThatTheServerCountedIsNotBoundedByItsBytes(t *testing.T) {
	t.Parallel()
	m := freshMeter(t, chat, run.Dollar)
	server := serve(t, modeltest.Reply{Usage: &run.Tokens{Input: 25_000, Output: 500}}, modeltest.Reply{Cut: true})
	first := strings.Replace(hello, "hi", strings.Repeat("x", 100_000), 1)
	longer := strings.Replace(first, "}]", `},{"role":"assistant","content":"a"},{"role":"user","content":"b"}]`, 1)
	var bounds []int64
	for _, body := range []string{first, longer, strings.Replace(longer, "xx", "yy", 1)} {
		got, err := post(t.Context(), m, server.URL+chat, body)
		testenv.Must(t, err)
		bounds = append(bounds, got.Bill.Tokens.Input)
	}
	if bounds[1] < 25_500 || bounds[1] > 26_000 || bounds[2] < 100_000 {
		t.Errorf("the input of an extended request is bound at %d, and that of an edited one at %d", bounds[1], bounds[2])
	}
}

func TestACallWaitsForOtherReservationsOnly(t *testing.T) {
	t.Parallel()
	l := testenv.Ledger(t, time.Now)
	daily := run.Cap{Scope: run.ScopeUser, Period: run.PerDay, Amount: run.Dollar}
	server := serve(t, modeltest.Say("hi"))
	for _, bill := range []run.Money{run.Cent, run.Dollar} {
		_, other := testenv.Begin(t, l, "other", "")
		reserveAll := func(room ledger.Headroom) (run.Money, error) { return room.Free, nil }
		held, err := other.Reserve(t.Context(), []run.Cap{daily}, time.Hour, reserveAll)
		testenv.Must(t, err)

		_, writer := testenv.Begin(t, l, "repo", "")
		m, waited := newMeter(writer, chat, daily), false
		m.OnWait = func(ctx context.Context) error {
			waited = true
			return other.Settle(ctx, held, run.Bill{Cost: min(bill, held.Amount)})
		}
		_, err = post(t.Context(), m, server.URL+chat, hello)
		_, halted := errors.AsType[*meter.CapError](err)
		if !waited || halted != (bill == run.Dollar) || len(server.Requests()) != 1 {
			t.Errorf("after a bill of %s: waited %t, error %v, %d requests in all", bill, waited, err, len(server.Requests()))
		}
	}
}

func TestEveryListedModelHasACompletePrice(t *testing.T) {
	t.Parallel()
	table := meter.Prices()
	if _, err := time.Parse(time.DateOnly, table.Checked); err != nil || len(table.Models) == 0 {
		t.Fatalf("the table of %q has %d models", table.Checked, len(table.Models))
	}
	for name, listing := range table.Models {
		p := listing.Price
		validLong := (p.Long != nil) == (p.LongAbove > 0) && (p.Long == nil || p.Long.Input > p.Input)
		if min(p.Input, p.Output, p.CacheRead, p.CacheWrite) <= 0 || listing.Source == "" || !validLong {
			t.Errorf("%s: %+v", name, listing)
		}
	}
}
