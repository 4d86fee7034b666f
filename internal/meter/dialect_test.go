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

// dialects has the smallest request of each, with no output limit, and changes to that whose cost has no bound.
var dialects = map[string]struct {
	*meter.Dialect
	body      string
	unbounded [][2]string
}{
	messages: {meter.AnthropicMessages, `{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`, [][2]string{
		{`true`, `true,"speed":"fast"`},
		{`true`, `true,"fallbacks":"default"`},
		{`true`, `true,"mcp_servers":[]`},
		{`true`, `true,"container":"c"`},
		{`true`, `true,"tools":[{"type":"web_search_20250305"}]`},
		{`true`, `true,"tools":[{"type":"custom","type":"web_search_20250305"}]`},
		{`true`, `true,"context_management":{"edits":[{"type":"compact_20260112"}]}`},
		{`true`, `true,"\u006dodel":"dearer"`},
		{`"hi"`, `[{"type":"tool_result","content":[{"type":"document"}]}]`},
		{`"hi"`, `"hi","content":[{"type":"document"}]`},
		{`true`, `true,"system":[{"type":"document"}]`},
	}},
	chat: {meter.OpenAIChat, `{"model":"m","stream":true,"messages":[{"role":"user","content":"hi"}]}`, [][2]string{
		{`true`, `true,"web_search_options":{}`}, {`true`, `true,"n":2`}, {`"hi"`, `"hi","audio":{"id":"a"}`},
	}},
	"/v1/responses": {meter.OpenAIResponses, `{"model":"m","stream":true,"input":[{"role":"user","content":"hi"}]}`, [][2]string{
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
	"/v1beta/models/m:streamGenerateContent": {meter.Gemini, `{"contents":[{"role":"user","parts":[{"text":"hi"}]}]}`, [][2]string{
		{`]}]`, `]}],"cachedContent":"c"`},
		{`]}]`, `]}],"tools":[{"googleSearch":{}}]`},
		{`]}]`, `]}],"generationConfig":{"candidateCount":2}`},
		{`]}]`, `]}],"generationConfig":{"max_output_tokens":99999}`},
		{`]}]`, `]}],"serviceTier":"priority"`},
		{`"text":"hi"`, `"fileData":{}`},
		{`"text":"hi"`, `"functionResponse":{"parts":[]}`},
	}},
}

func TestEachDialectIsBoundAndBilledStreamedOrNot(t *testing.T) {
	for path, d := range dialects {
		for _, whole := range []*strings.Replacer{strings.NewReplacer(), strings.NewReplacer(`"stream":true,`, ``, "streamG", "g")} {
			path, body := whole.Replace(path), whole.Replace(d.body)
			usage := run.Tokens{Input: 1, CacheRead: 2, Output: 5}
			server, m := serve(t, modeltest.Reply{Text: "ok", Usage: &usage}, modeltest.Reply{Text: "ok", Cut: true}), freshMeter(t, path, run.Dollar)
			m.Dialect, m.MaxOutput = d.Dialect, 2000
			got, err := post(t.Context(), m, server.URL+path, body)
			sent := server.Requests()[0]
			if err != nil || got.Bill != (run.Bill{Cost: 5012, Tokens: usage}) || sent.MaxOutput() != 2000 || sent.Messages()[0].Raw != d.Messages([]byte(body))[0].Raw {
				t.Errorf("%s: %v, %+v after %s", path, err, got, sent.Body)
			}
			if got, _ = post(t.Context(), m, server.URL+path, body); !got.Bill.Estimated || got.Bill.Cost < 2000*1000 {
				t.Errorf("%s: a reply that was cut costs %+v", path, got.Bill)
			}
		}
	}
}

func TestEachDialectRefusesWhatItCannotBound(t *testing.T) {
	server := serve(t, modeltest.Say("hi"))
	for path, d := range dialects {
		m := freshMeter(t, path, run.Dollar)
		m.Dialect, m.MaxOutput = d.Dialect, 2000
		for _, change := range d.unbounded {
			body := strings.Replace(d.body, change[0], change[1], 1)
			_, err := post(t.Context(), m, server.URL+path, body)
			if _, refused := errors.AsType[meter.UnboundedError](err); !refused || !gjson.Valid(body) || len(server.Requests()) > 0 {
				t.Fatalf("%s: %v, and %d requests", body, err, len(server.Requests()))
			}
		}
	}
}

func TestWhatCostsMoreIsReservedAtItsWorst(t *testing.T) {
	reserved := func(content string) run.Money {
		m := freshMeter(t, messages, 100*run.Dollar)
		m.Price.CacheWrite = 0
		got, _ := post(t.Context(), m, serve(t, modeltest.Reply{Cut: true, NoUsage: true}).URL+messages, `{"model":"m","stream":true,"max_tokens":1,"messages":[{"role":"user","content":[`+content+`]}]}`)
		return got.Bill.Cost
	}
	usual := reserved(`{"type":"text","text":"a"}`)
	if hour := reserved(`{"type":"text","text":"a","cache_control":{"ttl":"1h"}}`); hour < usual*3/2 {
		t.Errorf("an hour's cache reserves %d, beside %d", hour, usual)
	}
	if image := reserved(`{"type":"image","source":{"data":"` + strings.Repeat("A", 1<<20) + `"}}`); image < usual+4784*10 || image > usual+6000*10 {
		t.Errorf("an image reserves %d, beside %d", image, usual)
	}
}

func TestAVendorIsAskedForItsListedTier(t *testing.T) {
	server, m := serve(t, modeltest.Say("hi")), freshMeter(t, chat, run.Dollar)
	m.MaxOutput, m.Vendor = 2000, true
	_, err := post(t.Context(), m, server.URL+chat, dialects[chat].body)
	testenv.Must(t, err)
	if got := server.Requests()[0].Get("[service_tier,max_completion_tokens,stream_options.include_usage]").Raw; got != `["default",2000,true]` {
		t.Error(got)
	}
}

func TestAnAnnouncedPriceHoldsFromItsDay(t *testing.T) {
	listing := meter.Prices().Models["gemini/gemini-3.8-flash"]
	from, err := time.Parse(time.DateOnly, listing.LaterFrom)
	if err != nil || listing.PriceAt(from.AddDate(0, 0, -2)) != listing.Price || listing.PriceAt(from.Add(-time.Hour)) != *listing.Later {
		t.Error(listing, err)
	}
}
