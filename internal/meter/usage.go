package meter

import (
	"strings"

	"github.com/tidwall/gjson"
)

// tally is what a reply has reported so far.
type tally struct {
	usage
	// stopped means that the reply has ended with a stop reason.
	stopped bool
	// final means that the usage was reported at or after the end of the reply.
	final bool
	// cutOff means that the reply reached its output limit.
	cutOff bool
	// failed means that the provider reported an error in the stream.
	failed bool
	// outputStarted means that the model has started its output.
	outputStarted bool
	// thinking means that the model is in the middle of a thought.
	thinking bool
	// reportsCacheLifetime means that the usage says how long each cache write is kept.
	reportsCacheLifetime bool
	// outputBytes is the size of the output so far.
	outputBytes int
	// itemBytes is the size of the finished output items of the Responses API.
	itemBytes int
}

// blockOverhead is added to the size of each block of output, so that the number of empty blocks is bounded too.
const blockOverhead = 64

// failedEarly reports whether the provider failed before any output. It then bills at most the usage that it reported.
func (t *tally) failedEarly() bool { return t.failed && !t.outputStarted && t.plausible() }

// addOutput counts size bytes of output.
func (t *tally) addOutput(size int) {
	t.outputStarted = true
	t.outputBytes += size
}

// hasFinalUsage reports whether the usage can be used for the bill. Servers that do not count tokens send zeros.
func (t *tally) hasFinalUsage() bool { return t.final && t.Prompt() > 0 && t.plausible() }

// plausible reports whether no count is negative.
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

// readCount sets count to value and reports true, if value is a number.
// Streamed counts are running totals, never increments.
func readCount(count *int64, value gjson.Result) bool {
	const maxCount = 1 << 40 // This keeps sums of counts from overflowing.
	if value.Type != gjson.Number {
		return false
	}
	*count = int64(max(-1, min(value.Float(), maxCount)))
	return true
}

func observeAnthropic(t *tally, event gjson.Result) {
	u := event.Get("usage")
	switch event.Get("type").Str {
	case "message_start":
		u = event.Get("message.usage")
	case "message_delta", "message":
		t.setStopReason(event.Get("delta.stop_reason").Str+event.Get("stop_reason").Str, "max_tokens")
	default:
		observeAnthropicContent(t, event)
		return
	}
	readCount(&t.Input, u.Get("input_tokens"))
	readCount(&t.CacheRead, u.Get("cache_read_input_tokens"))
	readCount(&t.CacheWrite, u.Get("cache_creation_input_tokens"))
	if readCount(&t.hourWrite, u.Get("cache_creation.ephemeral_1h_input_tokens")) {
		t.reportsCacheLifetime = true
	}
	t.regional = t.regional || u.Get("inference_geo").Str == "us"
	if readCount(&t.Output, u.Get("output_tokens")) {
		t.final = t.stopped
	}
}

func observeAnthropicContent(t *tally, event gjson.Result) {
	switch event.Get("type").Str {
	case "content_block_start":
		t.addOutput(blockOverhead + textSize(event.Get("content_block")))
		t.thinking = event.Get("content_block.type").Str == "thinking"
	case "content_block_delta":
		t.addOutput(textSize(event.Get("delta")))
	case "content_block_stop":
		t.thinking = false
	case "error":
		t.failed = true
	}
}

// setStopReason notes an event's stop reason, unless that is empty.
// atLimit is the dialect's reason for a reply that reached its output limit.
func (t *tally) setStopReason(reason, atLimit string) {
	if reason != "" {
		t.stopped, t.cutOff = true, reason == atLimit
	}
}

func observeChat(t *tally, event gjson.Result) {
	choice := event.Get("choices.0")
	t.setStopReason(choice.Get("finish_reason").Str, "length")
	t.failed = t.failed || hasError(event)
	delta := choice.Get("[delta,message]|0")
	// The first chunk has only the role, and is sent before the model has written anything.
	if size := textSize(delta) - len(delta.Get("role").Str); size > 0 {
		t.addOutput(size)
	}
	t.readOpenAIUsage(event.Get("usage"), "prompt_tokens", "completion_tokens")
}

func observeResponses(t *tally, event gjson.Result) {
	switch kind, inner := event.Get("type").Str, event.Get("response"); {
	case inner.IsObject():
		event = inner
	case kind == "error":
		t.failed = true
		return
	case strings.HasPrefix(kind, "response.output_item."):
		t.outputStarted = true
		t.thinking = kind == "response.output_item.added" && event.Get("item.type").Str == "reasoning"
		if kind == "response.output_item.done" {
			// An item repeats its deltas, if it had any.
			t.itemBytes += blockOverhead + textSize(event.Get("item"))
			t.outputBytes = max(t.outputBytes, t.itemBytes)
		}
		return
	case strings.HasSuffix(kind, ".delta"):
		t.addOutput(len(event.Get("delta").Str))
		return
	case kind != "":
		return
	}
	status := event.Get("status").Str
	t.stopped = t.stopped || status == "completed" || status == "incomplete" || status == "failed"
	t.failed = t.failed || status == "failed" || hasError(event)
	t.cutOff = t.cutOff || event.Get("incomplete_details.reason").Str == "max_output_tokens"
	t.outputStarted = t.outputStarted || event.Get("output.0").Exists()
	t.readOpenAIUsage(event.Get("usage"), "input_tokens", "output_tokens")
}

// hasError reports whether an event is an error. Servers that copy Chat Completions put it in one of three places.
func hasError(event gjson.Result) bool {
	return event.Get("error").Type != gjson.Null ||
		event.Get("choices.0.error").Type != gjson.Null ||
		event.Get("object").Str == "error"
}

// readOpenAIUsage reads usage in which the cached tokens are part of the input.
// input and output are the names of the two counts.
func (t *tally) readOpenAIUsage(u gjson.Result, input, output string) {
	var prompt, all int64
	if !readCount(&prompt, u.Get(input)) || !readCount(&t.Output, u.Get(output)) {
		return
	}
	readCount(&t.CacheRead, u.Get(input+"_details.cached_tokens"))
	readCount(&t.CacheWrite, u.Get(input+"_details.cache_write_tokens"))
	t.Input = prompt - t.CacheRead - t.CacheWrite
	if readCount(&all, u.Get("total_tokens")) {
		// Some servers count reasoning only in the total.
		t.Output = max(t.Output, all-prompt)
	}
	t.final = t.stopped
}

func observeGemini(t *tally, event gjson.Result) {
	t.setStopReason(event.Get("candidates.0.finishReason").Str+event.Get("promptFeedback.blockReason").Str, "MAX_TOKENS")
	t.failed = t.failed || hasError(event)
	if parts := event.Get("candidates.0.content.parts"); parts.Exists() {
		t.addOutput(textSize(parts))
	}
	// Gemini omits a count that is zero.
	u := event.Get("usageMetadata")
	var prompt, tools, visible, thought, all int64
	if !readCount(&prompt, u.Get("promptTokenCount")) {
		return
	}
	readCount(&tools, u.Get("toolUsePromptTokenCount"))
	readCount(&visible, u.Get("candidatesTokenCount"))
	readCount(&thought, u.Get("thoughtsTokenCount"))
	readCount(&all, u.Get("totalTokenCount"))
	readCount(&t.CacheRead, u.Get("cachedContentTokenCount"))
	t.Input = prompt + tools - t.CacheRead
	t.Output = max(visible+thought, all-prompt-tools)
	t.final = t.stopped
}
