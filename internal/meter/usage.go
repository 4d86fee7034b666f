package meter

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// tally is what a reply has reported so far.
type tally struct {
	usage
	// stopped means that the reply is whole, and final that its usage is too.
	stopped, final bool
	// cutOff means that the reply reached its output limit, and failed that the provider reported an error in the stream.
	cutOff, failed bool
	// writing means that the model has begun its output, and thinking that it is in the middle of a thought.
	writing, thinking bool
	// splitsWrites means that the usage says how long each cache write is kept.
	splitsWrites bool
	// written is the size in bytes of the output so far, and inItems the size of the finished items of the Responses API.
	written, inItems int
}

// blockOverhead is what a block of output counts beside its text, so that empty blocks are bounded too.
const blockOverhead = 64

// failedEarly reports whether the provider gave up before any output. It then bills at most the usage that it has reported.
func (t *tally) failedEarly() bool { return t.failed && !t.writing && t.plausible() }

// write takes account of a piece of output.
func (t *tally) write(size int) { t.writing, t.written = true, t.written+size }

// billed reports whether the usage can be believed. Servers that do not count send zeros.
func (t *tally) billed() bool { return t.final && t.Prompt() > 0 && t.plausible() }

func (t *tally) plausible() bool {
	return min(t.Input, t.Output, t.CacheRead, t.CacheWrite, t.hourWrite, t.CacheWrite-t.hourWrite) >= 0
}

// textSize returns the total length of the strings in a value.
func textSize(value gjson.Result) (size int) {
	if value.Type != gjson.JSON {
		return len(value.Str)
	}
	for _, inner := range value.ForEach {
		size += textSize(inner)
	}
	return size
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
		t.stop(event.Get("delta.stop_reason").Str+event.Get("stop_reason").Str, "max_tokens")
	default:
		observeAnthropicContent(t, event)
		return
	}
	take(&t.Input, u.Get("input_tokens"))
	take(&t.CacheRead, u.Get("cache_read_input_tokens"))
	take(&t.CacheWrite, u.Get("cache_creation_input_tokens"))
	t.splitsWrites = take(&t.hourWrite, u.Get("cache_creation.ephemeral_1h_input_tokens")) || t.splitsWrites
	t.regional = t.regional || u.Get("inference_geo").Str == "us"
	if take(&t.Output, u.Get("output_tokens")) {
		t.final = t.stopped
	}
}

func observeAnthropicContent(t *tally, event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_start":
		t.write(blockOverhead + textSize(event.Get("content_block")))
		t.thinking = event.Get("content_block.type").Str == "thinking"
	case "content_block_delta":
		t.write(textSize(event.Get("delta")))
	case "content_block_stop":
		t.thinking = false
	case "error":
		t.failed = true
	}
}

// stop takes account of an event's stop reason, if it has one. atLimit is the dialect's reason for a reply that was cut off.
func (t *tally) stop(reason, atLimit string) {
	if reason != "" {
		t.stopped, t.cutOff = true, reason == atLimit
	}
}

func observeChat(t *tally, event gjson.Result) {
	choice := event.Get("choices.0")
	t.stop(choice.Get("finish_reason").Str, "length")
	t.failed = t.failed || hasError(event)
	delta := choice.Get("[delta,message]|0")
	// The first chunk has only the role, and is sent before the model has written anything.
	if size := textSize(delta) - len(delta.Get("role").Str); size > 0 {
		t.write(size)
	}
	t.takeOpenAI(event.Get("usage"), "prompt_tokens", "completion_tokens")
}

func observeResponses(t *tally, event gjson.Result) {
	switch kind, inner := event.Get("type").Str, event.Get("response"); {
	case inner.IsObject():
		event = inner
	case kind == "error":
		t.failed = true
		return
	case strings.HasPrefix(kind, "response.output_item."):
		t.writing, t.thinking = true, kind == "response.output_item.added" && event.Get("item.type").Str == "reasoning"
		if kind == "response.output_item.done" {
			// An item repeats its deltas, if it had any.
			t.inItems += blockOverhead + textSize(event.Get("item"))
			t.written = max(t.written, t.inItems)
		}
		return
	case strings.HasSuffix(kind, ".delta"):
		t.write(len(event.Get("delta").Str))
		return
	case kind != "":
		return
	}
	status := event.Get("status").Str
	t.stopped = t.stopped || slices.Contains(words("completed incomplete failed"), status)
	t.failed = t.failed || status == "failed" || hasError(event)
	t.cutOff = t.cutOff || event.Get("incomplete_details.reason").Str == "max_output_tokens"
	t.writing = t.writing || event.Get("output.0").Exists()
	t.takeOpenAI(event.Get("usage"), "input_tokens", "output_tokens")
}

// hasError reports whether an event is an error. Servers that copy Chat Completions put it in one of three places.
func hasError(event gjson.Result) bool {
	return event.Get("error").Type != gjson.Null || event.Get("choices.0.error").Type != gjson.Null || event.Get("object").Str == "error"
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
	t.stop(event.Get("candidates.0.finishReason").Str+event.Get("promptFeedback.blockReason").Str, "MAX_TOKENS")
	t.failed = t.failed || hasError(event)
	if parts := event.Get("candidates.0.content.parts"); parts.Exists() {
		t.write(textSize(parts))
	}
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
