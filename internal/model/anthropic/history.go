package anthropic

import (
	"encoding/json"
	"fmt"
	"slices"

	"pawl/internal/model"
	"pawl/internal/run"
)

// history encodes a conversation, and caches the turns that already have a reply. The SDK's types encode the entire
// conversation for each call, and again at each level of nesting, which soon takes longer than the rest of a step.
type history struct {
	// encoded is the start of a JSON array, and holds the cached turns.
	encoded []byte
	// replies identify the cached turns.
	replies []*run.Reply
}

// encode returns turns as a JSON array, which is valid until the next call. A mark is added to the last block.
func (h *history) encode(turns []model.Turn, mark *cacheMark) []byte {
	answered, last := turns[:len(turns)-1], turns[len(turns)-1]
	if !h.isPrefixOf(answered) {
		*h = history{encoded: []byte("[")}
	}
	for _, turn := range answered[len(h.replies):] {
		answer := turn.Reply.Native
		if answer == nil {
			answer = message("assistant", textBlock(model.Placeholder))
		}
		h.encoded = fmt.Appendf(h.encoded, "%s,%s,", userMessage(turn, nil), answer)
		h.replies = append(h.replies, turn.Reply)
	}
	return fmt.Appendf(h.encoded, "%s]", userMessage(last, mark))
}

// isPrefixOf reports whether there are cached turns and turns starts with them.
func (h *history) isPrefixOf(turns []model.Turn) bool {
	n := len(h.replies)
	same := func(turn model.Turn, reply *run.Reply) bool { return turn.Reply == reply }
	return n > 0 && n <= len(turns) && slices.EqualFunc(turns[:n], h.replies, same)
}

func userMessage(turn model.Turn, mark *cacheMark) []byte {
	var blocks []block
	for _, result := range turn.Results {
		blocks = append(blocks, block{
			Type:      "tool_result",
			ToolUseID: result.CallID,
			Content:   []block{textBlock(result.Output)},
			IsError:   result.Failed,
		})
	}
	if turn.Text != "" {
		blocks = append(blocks, textBlock(turn.Text))
	}
	if len(blocks) > 0 {
		blocks[len(blocks)-1].CacheControl = mark
	}
	return message("user", blocks...)
}

func message(role string, blocks ...block) []byte {
	encoded, _ := json.Marshal(struct { // Strings always marshal.
		Role    string  `json:"role"`
		Content []block `json:"content"`
	}{role, blocks})
	return encoded
}

type block struct {
	Type         string     `json:"type"`
	Text         *string    `json:"text,omitempty"`
	ToolUseID    string     `json:"tool_use_id,omitempty"`
	Content      []block    `json:"content,omitempty"`
	IsError      bool       `json:"is_error,omitempty"`
	CacheControl *cacheMark `json:"cache_control,omitempty"`
}

type cacheMark struct {
	Type string `json:"type"`
	TTL  string `json:"ttl,omitempty"`
}

func textBlock(s string) block { return block{Type: "text", Text: &s} }
