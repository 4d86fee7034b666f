package modeltest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

func signature(thinking string) string { return text.Digest(thinking) }

// checkHistory rejects the conversations that the real APIs reject: a call with no result, a result with no call,
// empty text, and thinking that has been altered.
func checkHistory(req Request) error {
	checks := []func(Request) error{checkItems, checkContents, checkChatReasoning, checkChatOrder, checkMessages}
	for _, check := range checks {
		if err := check(req); err != nil {
			return err
		}
	}
	return nil
}

// checkMessages checks a conversation in the Messages or the Chat Completions dialect.
func checkMessages(req Request) error {
	var open []string
	answer := func(id gjson.Result) error {
		if !slices.Contains(open, id.Str) {
			return fmt.Errorf("the result %q answers no call", id.Str)
		}
		open = slices.DeleteFunc(open, func(call string) bool { return call == id.Str })
		return nil
	}
	chat := req.dialect() == chat
	for _, message := range req.Get("messages").Array() {
		role := message.Get("role").Str
		if len(open) > 0 && (role == "assistant" || chat && role != "tool") {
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
		if !chat && len(blocks) == 0 && role != "system" {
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

// checkContents checks a conversation in Gemini's dialect.
func checkContents(req Request) error {
	calls := "[]"
	for _, content := range req.Get("contents").Array() {
		parts := content.Get("parts").Array()
		has := func(field string) func(gjson.Result) bool {
			return func(part gjson.Result) bool { return part.Get(field).Exists() }
		}
		call, response := slices.IndexFunc(parts, has("functionCall")), slices.IndexFunc(parts, has("functionResponse"))
		thought := content.Get("parts.#(thought=true).text")
		switch answers := content.Get("parts.#.functionResponse.name").Raw; {
		case answers != calls:
			return fmt.Errorf("the calls %s have the results %s", calls, answers)
		case thought.Exists() && content.Get(`parts.#(text=="").thoughtSignature`).Str != signature(thought.Str):
			return errors.New("a thought's signature is missing")
		case call >= 0 && strings.HasPrefix(req.Model(), "gemini-") && !parts[call].Get("thoughtSignature").Exists():
			return errors.New("a function call is missing a thought_signature")
		case response >= 0 && slices.ContainsFunc(parts[response:], has("text")):
			return errors.New("text follows a function response")
		}
		calls = content.Get("parts.#.functionCall.name").Raw
	}
	return nil
}

// checkChatReasoning rejects reasoning that is sent back to a compatible server incomplete.
func checkChatReasoning(req Request) error {
	if req.dialect() != chat {
		return nil
	}
	for _, message := range req.Get("messages").Array() {
		for _, detail := range message.Get("reasoning_details").Array() {
			if detail.Get("signature").Str != signature(detail.Get("text").Str) {
				return errors.New("invalid signature in thinking block")
			}
		}
		if call := message.Get("tool_calls.0"); call.Exists() && req.chatServer() == google &&
			call.Get("extra_content.google.thought_signature").Str != signature(call.Get("function.name").Str) {
			return errors.New("a function call is missing a thought_signature")
		}
	}
	return nil
}

// checkChatOrder rejects the order of roles that Mistral rejects.
func checkChatOrder(req Request) error {
	if req.chatServer() == mistral && strings.Contains(req.Get("messages.#.role").Raw, `"tool","user"`) {
		return errors.New("unexpected role 'user' after role 'tool'")
	}
	return nil
}

// checkItems checks a conversation in the Responses dialect.
func checkItems(req Request) error {
	var calls, results []string
	for _, item := range req.Get("input").Array() {
		switch kind := item.Get("type").Str; {
		case kind == "reasoning" && item.Get("encrypted_content").Str != signature(item.Get("summary.0.text").Str):
			return errors.New("a reasoning item was altered")
		case strings.HasSuffix(kind, "_call"):
			calls = append(calls, item.Get("call_id").Str)
		case strings.HasSuffix(kind, "_call_output"):
			results = append(results, item.Get("call_id").Str)
		}
	}
	if !slices.Equal(calls, results) {
		return fmt.Errorf("the calls %q have the results %q", calls, results)
	}
	return nil
}
