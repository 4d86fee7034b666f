package main

import (
	"encoding/json"
	"strings"
	"testing"

	"pawl/internal/meter"
	"pawl/internal/testenv"
)

const usable = `"tool_call":true,"modalities":{"output":["text"]},"limit":{"context":100,"input":90,"output":10}`

func parse(t *testing.T, overrides string) (s sources) {
	t.Helper()
	testenv.Must(t, json.Unmarshal([]byte(`{
"anthropic": {"models": {"a": {`+usable+`, "cost": {"input": 1, "output": 5, "cache_read": 0.1, "cache_write": 1.25},
	"reasoning_options": [{"type": "toggle"}, {"type": "effort", "values": ["low", "max"]}]}}},
"openai": {"models": {
	"o": {`+usable+`, "cost": {"input": 2, "output": 8, "tiers": [{"tier": {"size": 50}, "input": 4, "output": 12}]}},
	"o-latest": {`+usable+`, "cost": {"input": 1, "output": 1}},
	"retired": {`+usable+`, "cost": {"input": 1, "output": 1}, "status": "deprecated"},
	"unpriced": {`+usable+`}}},
"google": {"models": {"g": {`+usable+`, "cost": {"input": 1, "output": 4}}}}}`), &s.catalog))
	testenv.Must(t, json.Unmarshal([]byte(`[
{"id": "openai", "models": [
	{"id": "o", "prices": {"input_mtok": {"base": 1, "tiers": [{"start": 40, "price": 5}]}, "output_mtok": 9}},
	{"id": "new", "prices": {"input_mtok": 3, "output_mtok": 6}}]},
{"id": "google", "models": [{"id": "g", "prices": [
	{"prices": {"input_mtok": 9, "output_mtok": 9}},
	{"constraint": {"start_date": "2030-01-01"}, "prices": {"input_mtok": 2, "output_mtok": 4}},
	{"constraint": {"start_date": "2030-01-02"}, "prices": {"input_mtok": 3, "output_mtok": 7}}]}]}]`), &s.history))
	testenv.Must(t, json.Unmarshal([]byte(overrides), &s.overrides))
	return s
}

func TestTheSourcesAreMergedAtTheHigherPrice(t *testing.T) {
	table, err := parse(t, `{"openai/new": {"context": 7, "max_output": 3, "source": "docs"}}`).table("2030-01-01")
	testenv.Must(t, err)
	encoded, err := encode(table)
	testenv.Must(t, err)
	var read meter.Table
	testenv.Must(t, json.Unmarshal(encoded, &read))
	want := map[string]string{
		"anthropic/a": `{"price":{"input":1,"output":5,"cache_read":0.1,"cache_write":1.25},"context":90,"max_output":10,` +
			`"efforts":["low","max"],"adaptive_thinking":true,"source":"models.dev"}`,
		"openai/o": `{"price":{"input":2,"output":9,"cache_read":2,"cache_write":2,` +
			`"long":{"input":5,"output":12,"cache_read":5,"cache_write":5},"long_above":40},` +
			`"context":90,"max_output":10,"source":"models.dev, genai-prices"}`,
		"openai/new": `{"price":{"input":3,"output":6,"cache_read":3,"cache_write":3},` +
			`"context":7,"max_output":3,"source":"docs, genai-prices"}`,
		"gemini/g": `{"price":{"input":2,"output":4,"cache_read":2,"cache_write":2},` +
			`"later":{"input":3,"output":7,"cache_read":3,"cache_write":3},"later_from":"2030-01-02",` +
			`"context":90,"max_output":10,"source":"models.dev, genai-prices"}`,
	}
	for name, listing := range read.Models {
		if got, _ := json.Marshal(listing); string(got) != want[name] {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want[name])
		}
	}
	if len(read.Models) != len(want) {
		t.Errorf("got %d models, want %d", len(read.Models), len(want))
	}
}

func TestAnIncompleteModelIsAnError(t *testing.T) {
	for overrides, want := range map[string]string{
		`{"openai/newer": {"context": 7, "max_output": 3}}`: "openai/newer: no source has its price",
		`{"openai/new": {}}`: "openai/new: no source has its limits",
	} {
		if _, err := parse(t, overrides).table("2030-01-01"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", overrides, err, want)
		}
	}
}
