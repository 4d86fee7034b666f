package anthropic

import (
	"encoding/json"
	"fmt"
	"slices"

	"pawl/internal/model"
	"pawl/internal/run"
)

// history encodes a conversation, each turn that has its reply only once. The SDK's own types encode all
// of it for each call, and each level again for the one above, which soon takes longer than the rest of a step.
type history struct {
	// encoded is the start of a JSON array, with the turns that have these replies.
	encoded []byte
	replies []*run.Reply
}

// encode returns turns as a JSON array, which holds until the next call. Any mark goes on the last block.
func (h *history) encode(turns []model.Turn, mark *cacheMark) []byte {
	answered, last := turns[:len(turns)-1], turns[len(turns)-1]
	same := func(turn model.Turn, reply *run.Reply) bool { return turn.Reply == reply }
	if known := len(h.replies); known == 0 || known > len(answered) || !slices.EqualFunc(answered[:known], h.replies, same) {
		*h = history{encoded: []byte("[")}
	}
	for _, turn := range answered[len(h.replies):] {
		answer := turn.Reply.Native
		if answer == nil {
			answer = message("assistant", text(model.Placeholder))
		}
		h.encoded, h.replies = fmt.Appendf(h.encoded, "%s,%s,", asked(turn, nil), answer), append(h.replies, turn.Reply)
	}
	return fmt.Appendf(h.encoded, "%s]", asked(last, mark))
}

func asked(turn model.Turn, mark *cacheMark) []byte {
	var blocks []block
	for _, result := range turn.Results {
		blocks = append(blocks, block{Type: "tool_result", ToolUseID: result.CallID, Content: []block{text(result.Output)}, IsError: result.Failed})
	}
	if turn.Text != "" {
		blocks = append(blocks, text(turn.Text))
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

func text(s string) block { return block{Type: "text", Text: &s} }
