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

// draft gathers a reply from its events. The SDK's accumulator copies all of a block's text at
// every delta, and replaces input that is not JSON with {}, which would hide that a call was cut off.
type draft struct {
	blocks []*draftBlock
	stop   string
}

// draftBlock is a content block as it started, and what its deltas have added since.
type draftBlock struct {
	start                            gjson.Result
	text, thinking, signature, input strings.Builder
}

func (d *draft) add(event gjson.Result) error {
	index := event.Get("index").Int()
	switch event.Get("type").Str {
	case "message_start":
		*d = draft{stop: event.Get("message.stop_reason").Str}
		for _, block := range event.Get("message.content").Array() {
			d.blocks = append(d.blocks, &draftBlock{start: block})
		}
	case "message_delta":
		d.stop = cmp.Or(event.Get("delta.stop_reason").Str, d.stop)
	case "content_block_start":
		if index != int64(len(d.blocks)) {
			return fmt.Errorf("content block %d started where %d was due", index, len(d.blocks))
		}
		d.blocks = append(d.blocks, &draftBlock{start: event.Get("content_block")})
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

// encode returns the whole block. Fields that no delta added to stay as the API sent them.
func (b *draftBlock) encode() (raw []byte, err error) {
	raw = []byte(b.start.Raw)
	for _, field := range []struct{ name, added string }{
		{"text", b.text.String()}, {"thinking", b.thinking.String()}, {"signature", b.signature.String()},
	} {
		if field.added != "" && err == nil {
			raw, err = sjson.SetBytes(raw, field.name, b.start.Get(field.name).Str+field.added)
		}
	}
	if input := b.input.String(); err == nil && gjson.Valid(input) {
		raw, err = sjson.SetRawBytes(raw, "input", []byte(input))
	}
	return raw, err
}

// native is an assistant message whose blocks stay as the API sent them.
type native struct {
	Role    string            `json:"role"`
	Content []json.RawMessage `json:"content"`
}

func (d *draft) reply() (run.Reply, error) {
	r, kept, callsWhole := run.Reply{RawStop: d.stop}, native{Role: "assistant"}, true
	var said strings.Builder
	for _, block := range d.blocks {
		switch start := block.start; start.Get("type").Str {
		case "text":
			text := start.Get("text").Str + block.text.String()
			if text == "" {
				continue // The API sends empty text blocks, and refuses to take them back.
			}
			said.WriteString(text)
		case "tool_use":
			input := json.RawMessage(cmp.Or(block.input.String(), start.Get("input").Raw, "{}"))
			callsWhole = callsWhole && json.Valid(input)
			r.Calls = append(r.Calls, run.ToolCall{ID: start.Get("id").Str, Name: start.Get("name").Str, Input: input})
		}
		raw, err := block.encode()
		if err != nil {
			return run.Reply{}, model.Broken(err)
		}
		kept.Content = append(kept.Content, raw)
	}
	r.Text = said.String()
	var err error
	if r.Native, err = json.Marshal(kept); err != nil {
		return run.Reply{}, model.Broken(err)
	}
	return model.Conclude(r, stop(d.stop), callsWhole), nil
}

func stop(reason string) run.StopReason {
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
