package meter

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Allowances, in tokens, for text that a server adds to what it is sent.
const (
	preambleAllowance = 1024 // Its instructions on tool use.
	turnAllowance     = 64   // The markers around new messages.
)

// request is a request body, taken apart.
type request struct {
	// frame is all but the messages and the output limit.
	frame    string
	messages []gjson.Result
	// limitField names the output limit, and limit is its value.
	limitField string
	limit      int64
}

// exchange is the last request that was answered, and the size of both in tokens.
type exchange struct {
	request
	tokens int64
}

// parse takes a request apart, or says why its cost has no bound.
func (d Dialect) parse(body []byte, model string) (request, error) {
	root := gjson.ParseBytes(body)
	var (
		r     request
		frame strings.Builder
		seen  []string
	)
	for key, value := range root.ForEach {
		switch name := key.Str; {
		case !slices.Contains(d.fields, name), slices.Contains(seen, name):
			return r, fmt.Errorf("it sets %q", name)
		case name == "messages":
			r.messages = value.Array()
		case slices.Contains(d.limits, name):
			if r.limitField != "" {
				return r, errors.New("it has two output limits")
			}
			r.limitField, r.limit = name, value.Int()
		default:
			if err := d.checkField(name, value, model); err != nil {
				return r, err
			}
			frame.WriteString(key.Raw + value.Raw)
		}
		seen = append(seen, key.Str)
	}
	if r.limit <= 0 {
		return r, errors.New("it has no output limit")
	}
	r.frame = frame.String()
	return r, nil
}

func (d Dialect) checkField(name string, value gjson.Result, model string) error {
	switch name {
	case "model":
		if value.Str != model {
			return fmt.Errorf("it names the model %q, and the price is for %q", value.Str, model)
		}
	case "service_tier":
		if value.Str != "default" {
			return fmt.Errorf("it asks for the service tier %q", value.Str)
		}
	case "cache_control":
		if value.Get("ttl").Exists() {
			return errors.New("it sets a cache lifetime")
		}
	case "tools":
		for _, tool := range value.Array() {
			if kind := tool.Get("type").Str; !slices.Contains(d.tools, kind) {
				return fmt.Errorf("it offers the hosted tool %q", kind)
			}
		}
	}
	return nil
}

// checkContent refuses content, such as an image, whose bytes do not bound its tokens.
func (d Dialect) checkContent(holder gjson.Result) error {
	content := holder.Get("content")
	if !content.IsArray() {
		return nil
	}
	for _, block := range content.Array() {
		if kind := block.Get("type").Str; !slices.Contains(d.blocks, kind) {
			return fmt.Errorf("it holds content of type %q", kind)
		}
		if err := d.checkContent(block); err != nil {
			return err
		}
	}
	return nil
}

// inputBound returns the most tokens that r's input can be billed as: one for
// each byte, except for the part that the server has counted already.
func (d Dialect) inputBound(r request, last *exchange, replayed int64) (int64, error) {
	bound, fresh := int64(len(r.frame))+preambleAllowance+replayed, r.messages
	if last != nil && r.extends(last.request) {
		bound, fresh = last.tokens+turnAllowance, r.messages[len(last.messages):]
	}
	for _, message := range fresh {
		if err := d.checkContent(message); err != nil {
			return 0, err
		}
		bound += int64(len(message.Raw))
	}
	return bound, nil
}

func (r request) extends(prefix request) bool {
	return r.frame == prefix.frame && len(r.messages) >= len(prefix.messages) &&
		slices.EqualFunc(r.messages[:len(prefix.messages)], prefix.messages, func(a, b gjson.Result) bool { return a.Raw == b.Raw })
}
