package modeltest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

func signature(thinking string) string { return text.Digest(thinking) }

// checkHistory refuses what the real APIs refuse: a call with no result, a
// result with no call, empty text, and thinking that has been altered.
func checkHistory(req Request) error {
	var open []string
	answer := func(id gjson.Result) error {
		if !slices.Contains(open, id.Str) {
			return fmt.Errorf("the result %q answers no call", id.Str)
		}
		open = slices.DeleteFunc(open, func(call string) bool { return call == id.Str })
		return nil
	}
	for _, message := range req.Get("messages").Array() {
		role := message.Get("role").Str
		if len(open) > 0 && (role == "assistant" || req.Chat && role != "tool") {
			break
		}
		var errs []error
		if role == "tool" {
			errs = append(errs, answer(message.Get("tool_call_id")))
		}
		for _, id := range message.Get("tool_calls.#.id").Array() {
			open = append(open, id.Str)
		}
		blocks := message.Get("content").Array()
		if !req.Chat && len(blocks) == 0 {
			errs = append(errs, errors.New("a message is empty"))
		}
		for _, block := range blocks {
			switch block.Get("type").Str {
			case "tool_use":
				open = append(open, block.Get("id").Str)
			case "tool_result":
				errs = append(errs, answer(block.Get("tool_use_id")))
			case "text":
				if block.Get("text").Str == "" {
					errs = append(errs, errors.New("a text block is empty"))
				}
			case "thinking":
				if block.Get("signature").Str != signature(block.Get("thinking").Str) {
					errs = append(errs, errors.New("a thinking block was altered"))
				}
			}
		}
		if err := errors.Join(errs...); err != nil {
			return err
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("the calls %q have no result", open)
	}
	return nil
}
