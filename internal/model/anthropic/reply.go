package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"pawl/internal/model"
	"pawl/internal/run"
)

// replyBuilder builds a reply from its events. The SDK's accumulator is unsuitable: it copies all of a block's text at
// every delta, and replaces input that is not JSON with {}, which would hide that a call was cut off.
type replyBuilder struct {
	blocks []*blockBuilder
	stop   string
}

// blockBuilder holds a content block as it started, and the text that its deltas have added since.
type blockBuilder struct {
	start                            gjson.Result
	text, thinking, signature, input strings.Builder
}

func (d *replyBuilder) add(event gjson.Result) error {
	index := event.Get("index").Int()
	switch event.Get("type").Str {
	case "message_start":
		*d = replyBuilder{stop: event.Get("message.stop_reason").Str}
		for _, block := range event.Get("message.content").Array() {
			d.blocks = append(d.blocks, &blockBuilder{start: block})
		}
	case "message_delta":
		d.stop = cmp.Or(event.Get("delta.stop_reason").Str, d.stop)
	case "content_block_start":
		if index != int64(len(d.blocks)) {
			return fmt.Errorf("content block %d started where block %d was expected", index, len(d.blocks))
		}
		d.blocks = append(d.blocks, &blockBuilder{start: event.Get("content_block")})
	case "content_block_delta":
		if index < 0 || index >= int64(len(d.blocks)) {
			return fmt.Errorf("a delta came for content block %d, which has not started", index)
		}
		block, delta := d.blocks[index], event.Get("delta")
		block.text.WriteString(delta.Get("text").Str)
		block.thinking.WriteString(delta.Get("thinking").Str)
		block.signature.WriteString(delta.Get("signature").Str)
		block.input.WriteString(delta.Get("partial_json").Str)
	}
	return nil
}

// encode returns the complete block. Fields that no delta added to stay as the API sent them.
func (b *blockBuilder) encode() (raw []byte, err error) {
	raw = []byte(b.start.Raw)
	for _, field := range []struct{ name, added string }{
		{"text", b.text.String()}, {"thinking", b.thinking.String()}, {"signature", b.signature.String()},
	} {
		if field.added == "" {
			continue
		}
		if raw, err = sjson.SetBytes(raw, field.name, b.start.Get(field.name).Str+field.added); err != nil {
			return nil, err
		}
	}
	if input := b.input.String(); gjson.Valid(input) {
		return sjson.SetRawBytes(raw, "input", []byte(input))
	}
	return raw, nil
}

// nativeMessage is an assistant message whose blocks stay as the API sent them.
type nativeMessage struct {
	Role    string            `json:"role"`
	Content []json.RawMessage `json:"content"`
}

func (d *replyBuilder) reply() (run.Reply, error) {
	r := run.Reply{RawStop: d.stop}
	kept := nativeMessage{Role: "assistant"}
	callsComplete := true
	var replyText strings.Builder
	for _, block := range d.blocks {
		switch start := block.start; start.Get("type").Str {
		case "text":
			text := start.Get("text").Str + block.text.String()
			if text == "" {
				continue // The API sends empty text blocks, but rejects them in a request.
			}
			replyText.WriteString(text)
		case "tool_use":
			input := json.RawMessage(cmp.Or(block.input.String(), start.Get("input").Raw, "{}"))
			callsComplete = callsComplete && json.Valid(input)
			r.Calls = append(r.Calls, run.ToolCall{ID: start.Get("id").Str, Name: start.Get("name").Str, Input: input})
		}
		raw, err := block.encode()
		if err != nil {
			return run.Reply{}, model.TransportError(err)
		}
		kept.Content = append(kept.Content, raw)
	}
	r.Text = replyText.String()
	var err error
	if r.Native, err = json.Marshal(kept); err != nil {
		return run.Reply{}, model.TransportError(err)
	}
	return model.Finalize(r, stopReason(d.stop), callsComplete), nil
}

func stopReason(reason string) run.StopReason {
	switch reason {
	case "end_turn", "stop_sequence":
		return run.StopEndTurn
	case "tool_use":
		return run.StopToolUse
	case "max_tokens":
		return run.StopMaxTokens
	case "model_context_window_exceeded":
		return run.StopContextFull
	case "refusal":
		return run.StopRefusal
	default:
		return run.StopUnknown
	}
}
