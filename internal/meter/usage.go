package meter

import (
	"slices"

	"github.com/tidwall/gjson"
)

// tally is what a reply has reported so far.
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

func observeAnthropic(t *tally, event gjson.Result) {
	u := event.Get("usage")
	switch event.Get("type").Str {
	case "message_start":
		u = event.Get("message.usage")
	case "message_delta", "message":
		t.stopped = t.stopped || event.Get("delta.stop_reason").Str+event.Get("stop_reason").Str != ""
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
}

func observeChat(t *tally, event gjson.Result) {
	t.stopped = t.stopped || event.Get("choices.0.finish_reason").Str != ""
	t.takeOpenAI(event.Get("usage"), "prompt_tokens", "completion_tokens")
}

func observeResponses(t *tally, event gjson.Result) {
	if inner := event.Get("response"); inner.IsObject() {
		event = inner
	} else if event.Get("type").Exists() {
		return
	}
	t.stopped = t.stopped || slices.Contains(words("completed incomplete failed"), event.Get("status").Str)
	t.takeOpenAI(event.Get("usage"), "input_tokens", "output_tokens")
}

// takeOpenAI reads usage in which the cached tokens are part of the input.
func (t *tally) takeOpenAI(u gjson.Result, input, output string) {
	var prompt, all int64
	if !take(&prompt, u.Get(input)) || !take(&t.Output, u.Get(output)) {
		return
	}
	take(&t.CacheRead, u.Get(input+"_details.cached_tokens"))
	take(&t.CacheWrite, u.Get(input+"_details.cache_write_tokens"))
	t.Input = prompt - t.CacheRead - t.CacheWrite
	if take(&all, u.Get("total_tokens")) {
		// Some servers count reasoning in the total alone.
		t.Output = max(t.Output, all-prompt)
	}
	t.final = t.stopped
}

func observeGemini(t *tally, event gjson.Result) {
	t.stopped = t.stopped || event.Get("candidates.0.finishReason").Str+event.Get("promptFeedback.blockReason").Str != ""
	// A count of zero is left out.
	u := event.Get("usageMetadata")
	var prompt, tools, said, thought, all int64
	if !take(&prompt, u.Get("promptTokenCount")) {
		return
	}
	take(&tools, u.Get("toolUsePromptTokenCount"))
	take(&said, u.Get("candidatesTokenCount"))
	take(&thought, u.Get("thoughtsTokenCount"))
	take(&all, u.Get("totalTokenCount"))
	take(&t.CacheRead, u.Get("cachedContentTokenCount"))
	t.Input, t.Output, t.final = prompt+tools-t.CacheRead, max(said+thought, all-prompt-tools), t.stopped
}
