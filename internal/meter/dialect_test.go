package meter_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/meter"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const (
	hiMessages = `{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`
	hiInput    = `{"model":"m","stream":true,"input":[{"role":"user","content":"hi"}]}`
	hiContents = `{"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`
)

// dialects holds each dialect's smallest request, which has no output limit. It also holds replacements in that
// request that make the cost unbounded.
var dialects = map[string]struct {
	*meter.Dialect
	body      string
	unbounded [][2]string
}{
	messages: {meter.AnthropicMessages, hiMessages, [][2]string{
		{`true`, `true,"speed":"fast"`},
		{`true`, `true,"fallbacks":"default"`},
		{`true`, `true,"mcp_servers":[]`},
		{`true`, `true,"container":"c"`},
		{`true`, `true,"tools":[{"type":"web_search_20250305"}]`},
		{`true`, `true,"tools":[{"type":"custom","type":"web_search_20250305"}]`},
		{`true`, `true,"context_management":{"edits":[{"type":"compact_20260112"}]}`},
		{`true`, `true,"\u006dodel":"expensive"`},
		{`"hi"`, `[{"type":"tool_result","content":[{"type":"document"}]}]`},
		{`"hi"`, `"hi","content":[{"type":"document"}]`},
		{`true`, `true,"system":[{"type":"document"}]`},
	}},
	chat: {meter.OpenAIChat, hiMessages, [][2]string{
		{`true`, `true,"web_search_options":{}`}, {`true`, `true,"n":2`}, {`"hi"`, `"hi","audio":{"id":"a"}`},
	}},
	"/v1/responses": {meter.OpenAIResponses, hiInput, [][2]string{
		{`true`, `true,"previous_response_id":"r"`},
		{`true`, `true,"background":true`},
		{`true`, `true,"reasoning":{"mode":"pro"}`},
		{`true`, `true,"service_tier":"priority"`},
		{`true`, `true,"prompt_cache_options":{"ttl":"12h"}`},
		{`"hi"`, `[{"type":"input_text","prompt_cache_breakpoint":{"ttl":"12h"}}]`},
		{`"hi"}`, `"hi"},{"id":"held"}`},
		{`"hi"}`, `"hi"},{"type":"function_call_output","output":[{"type":"input_file"}]}`},
		{`"hi"}`, `"hi"},{"type":"additional_tools","tools":[{"type":"namespace","tools":[{"type":"web_search"}]}]}`},
	}},
	"/v1beta/models/m:streamGenerateContent": {meter.Gemini, hiContents, [][2]string{
		{`]}]`, `]}],"cachedContent":"c"`},
		{`]}]`, `]}],"tools":[{"googleSearch":{}}]`},
		{`]}]`, `]}],"generationConfig":{"candidateCount":2}`},
		{`]}]`, `]}],"generationConfig":{"max_output_tokens":99999}`},
		{`]}]`, `]}],"serviceTier":"priority"`},
		{`"text":"hi"`, `"fileData":{}`},
		{`"text":"hi"`, `"functionResponse":{"parts":[]}`},
	}},
}

func TestEachDialectIsLimitedAndBilledStreamedOrNot(t *testing.T) {
	t.Parallel()
	streamed, notStreamed := strings.NewReplacer(), strings.NewReplacer(`"stream":true,`, ``, "streamG", "g")
	for path, d := range dialects {
		for _, mode := range []*strings.Replacer{streamed, notStreamed} {
			path, body := mode.Replace(path), mode.Replace(d.body)
			usage := run.Tokens{Input: 1, CacheRead: 2, Output: 5}
			server := serve(t, modeltest.Reply{Text: "ok", Usage: &usage}, modeltest.Reply{Text: "ok", Cut: true})
			m := freshMeter(t, path, run.Dollar)
			m.Dialect, m.MaxOutput = d.Dialect, 2000
			got, err := post(t.Context(), m, server.URL+path, body)
			sent := server.Requests()[0]
			sameMessage := sent.Messages()[0].Raw == d.Messages([]byte(body))[0].Raw
			if err != nil || got.Bill != (run.Bill{Cost: 5012, Tokens: usage}) || sent.MaxOutput() != 2000 || !sameMessage {
				t.Errorf("%s: %v, %+v after %s", path, err, got, sent.Body)
			}
			if got, _ = post(t.Context(), m, server.URL+path, body); !got.Bill.Estimated || got.Bill.Cost < 2000*1000 {
				t.Errorf("%s: a reply that was cut costs %+v", path, got.Bill)
			}
		}
	}
}

func TestEachDialectRefusesWhatItCannotBound(t *testing.T) {
	t.Parallel()
	server := serve(t, modeltest.Say("hi"))
	for path, d := range dialects {
		m := freshMeter(t, path, run.Dollar)
		m.Dialect, m.MaxOutput = d.Dialect, 2000
		for _, change := range d.unbounded {
			body := strings.Replace(d.body, change[0], change[1], 1)
			_, err := post(t.Context(), m, server.URL+path, body)
			_, refused := errors.AsType[meter.UnboundedError](err)
			if !refused || !gjson.Valid(body) || len(server.Requests()) > 0 {
				t.Fatalf("%s: %v, and %d requests", body, err, len(server.Requests()))
			}
		}
	}
}

func TestExpensiveContentIsReservedAtItsWorstCase(t *testing.T) {
	t.Parallel()
	reserved := func(content string) run.Money {
		m := freshMeter(t, messages, 100*run.Dollar)
		m.Price.CacheWrite = 0
		body := `{"model":"m","stream":true,"max_tokens":1,"messages":[{"role":"user","content":[` + content + `]}]}`
		got, _ := post(t.Context(), m, serve(t, modeltest.Reply{Cut: true, NoUsage: true}).URL+messages, body)
		return got.Bill.Cost
	}
	usual := reserved(`{"type":"text","text":"a"}`)
	if hour := reserved(`{"type":"text","text":"a","cache_control":{"ttl":"1h"}}`); hour < usual*3/2 {
		t.Errorf("the one-hour cache reserves %d, and plain text %d", hour, usual)
	}
	image := reserved(`{"type":"image","source":{"data":"` + strings.Repeat("A", 1<<20) + `"}}`)
	if image < usual+4784*10 || image > usual+6000*10 {
		t.Errorf("an image reserves %d, and plain text %d", image, usual)
	}
}

func TestAVendorIsAskedForItsListedTier(t *testing.T) {
	t.Parallel()
	server, m := serve(t, modeltest.Say("hi")), freshMeter(t, chat, run.Dollar)
	m.MaxOutput, m.Vendor = 2000, true
	_, err := post(t.Context(), m, server.URL+chat, dialects[chat].body)
	testenv.Must(t, err)
	got := server.Requests()[0].Get("[service_tier,max_completion_tokens,stream_options.include_usage]").Raw
	if want := `["default",2000,true]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnAnnouncedPriceAppliesFromItsDay(t *testing.T) {
	t.Parallel()
	listing := meter.Prices().Models["gemini/gemini-3.8-flash"]
	from, err := time.Parse(time.DateOnly, listing.LaterFrom)
	testenv.Must(t, err)
	before, after := listing.PriceAt(from.AddDate(0, 0, -2)), listing.PriceAt(from.Add(-time.Hour))
	if before != listing.Price || after != *listing.Later {
		t.Errorf("the price does not change a day before its date: %+v", listing)
	}
}
