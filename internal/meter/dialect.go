package meter

import (
	"slices"

	"github.com/tidwall/gjson"
)

// Dialect is what the meter knows of one API: which requests have a bounded
// cost, and where a stream reports usage. It works on raw JSON, because a
// field that no SDK knows yet can still cost money.
type Dialect struct {
	path string
	// fields, tools and blocks list what a request may hold. Anything else is refused.
	fields, tools, blocks []string
	// limits are the names of the output limit.
	limits []string
	// regional says that an account's settings may add a tenth to every price.
	regional bool
	// observe reads one event of a stream.
	observe func(t *tally, event gjson.Result)
}

// tally is what a stream has reported so far.
type tally struct {
	usage
	// stopped means that the reply is whole, and final that its usage is too.
	stopped, final bool
}

// billed reports whether the usage can be believed. Servers that do not count send zeros.
func (t *tally) billed() bool {
	counts := []int64{t.Input, t.Output, t.CacheRead, t.CacheWrite, t.hourWrite, t.CacheWrite - t.hourWrite}
	return t.final && t.Prompt() > 0 && slices.Min(counts) >= 0
}

// take overwrites a count if the event has it. Streamed counts are running totals, never increments.
func take(count *int64, value gjson.Result) bool {
	const absurd = 1 << 40 // Keeps sums of counts from overflowing.
	if value.Type == gjson.Number {
		*count = int64(max(-1, min(value.Float(), absurd)))
	}
	return value.Type == gjson.Number
}

// AnthropicMessages is the dialect of Anthropic's Messages API.
var AnthropicMessages = Dialect{
	path:     "/v1/messages",
	fields:   []string{"model", "messages", "system", "tools", "tool_choice", "stream", "max_tokens", "cache_control"},
	tools:    []string{"", "custom"},
	blocks:   []string{"text", "tool_use", "tool_result", "thinking", "redacted_thinking"},
	limits:   []string{"max_tokens"},
	regional: true,
	observe: func(t *tally, event gjson.Result) {
		u := event.Get("usage")
		switch event.Get("type").Str {
		case "message_start":
			u = event.Get("message.usage")
		case "message_delta":
			t.stopped = t.stopped || event.Get("delta.stop_reason").Str != ""
		default:
			return
		}
		take(&t.Input, u.Get("input_tokens"))
		take(&t.CacheRead, u.Get("cache_read_input_tokens"))
		take(&t.CacheWrite, u.Get("cache_creation_input_tokens"))
		take(&t.hourWrite, u.Get("cache_creation.ephemeral_1h_input_tokens"))
		t.regional = t.regional || u.Get("inference_geo").Str == "us"
		if take(&t.Output, u.Get("output_tokens")) {
			t.final = t.stopped
		}
	},
}

// OpenAIChat is the dialect of OpenAI's Chat Completions API, and of the servers that copy it.
var OpenAIChat = Dialect{
	path:   "/chat/completions",
	fields: []string{"model", "messages", "tools", "tool_choice", "stream", "stream_options", "max_tokens", "max_completion_tokens", "service_tier"},
	tools:  []string{"function"},
	blocks: []string{"text"},
	limits: []string{"max_completion_tokens", "max_tokens"},
	observe: func(t *tally, event gjson.Result) {
		t.stopped = t.stopped || event.Get("choices.0.finish_reason").Str != ""
		u := event.Get("usage")
		var prompt, all int64
		if !take(&prompt, u.Get("prompt_tokens")) || !take(&t.Output, u.Get("completion_tokens")) {
			return
		}
		take(&t.CacheRead, u.Get("prompt_tokens_details.cached_tokens"))
		take(&t.CacheWrite, u.Get("prompt_tokens_details.cache_write_tokens"))
		t.Input = prompt - t.CacheRead - t.CacheWrite
		if take(&all, u.Get("total_tokens")) {
			// Some servers count reasoning in the total alone.
			t.Output = max(t.Output, all-prompt)
		}
		t.final = t.stopped
	},
}
