package meter

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Allowances, in tokens, for text that a server adds to what it is sent.
const (
	preambleAllowance = 1024 // Its instructions on tool use.
	turnAllowance     = 64   // The markers around new messages.
)

// request is a request body, taken apart.
type request struct {
	root gjson.Result
	// frame is all that a model reads, but the messages.
	frame    string
	messages []gjson.Result
	// limitField is the path of the output limit, and limit is its value, or zero if it has none.
	limitField string
	limit      int64
	// thinks means that it gives thinking a number of tokens.
	thinks bool
	// hourCache means that it may write to the dearer cache. beyondBytes is what its images add to its bytes, or take away.
	hourCache   bool
	beyondBytes int64
}

// exchange is a request that was answered, and the size of both in tokens.
type exchange struct {
	request
	tokens int64
}

// parse takes a request apart, or says why its cost has no bound.
func (d *Dialect) parse(body []byte) (r request, err error) {
	root := gjson.ParseBytes(body)
	if r.root = root; !root.IsObject() {
		return r, errors.New("it is not a JSON object")
	} else if err := only(root, slices.Concat(d.fields, d.labels, []string{d.conversation})...); err != nil {
		return r, err
	}
	var frame strings.Builder
	for key, value := range root.ForEach {
		if key.Str == d.conversation {
			r.messages = value.Array()
		} else if slices.Contains(d.fields, key.Str) {
			if err := d.checkField(&r, key.Str, value); err != nil {
				return r, err
			}
			frame.WriteString(key.Raw + value.Raw)
		}
	}
	for _, path := range d.limits {
		switch limit := root.Get(path); {
		case !limit.Exists():
		case r.limitField != "":
			return r, errors.New("it has two output limits")
		default:
			r.limitField, r.limit = path, max(0, limit.Int())
		}
	}
	r.frame = frame.String()
	return r, nil
}

// inputBound returns the most tokens that r's input can be billed as: one for
// each byte, except for the part that the server has counted already.
func (d *Dialect) inputBound(r *request, answered []exchange, history History) (int64, error) {
	preamble := int64(len(r.frame)) + preambleAllowance
	bound, fresh := preamble+history.Output, r.messages
	for _, last := range slices.Backward(answered) {
		if marks, ok := r.extends(last.request); ok {
			bound, fresh, r.hourCache = last.tokens+turnAllowance+marks, r.messages[len(last.messages):], r.hourCache || last.hourCache
			break
		}
	}
	for _, message := range fresh {
		bound += int64(len(message.Raw))
	}
	err := d.checkParts(r, fresh, 0)
	if bound += r.beyondBytes; history.Counted > 0 {
		// The frame counts again, because the tools may have changed since the provider's count.
		bound = min(bound, history.Counted+history.Added+preamble)
	}
	return bound, err
}

// cacheMark is what some agents move from one message to the next.
var cacheMark = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"(,"ttl":"1h")?\}`)

// extends reports whether a request begins with another, apart from its marks. It returns the bytes of any that it has added.
func (r request) extends(prefix request) (marks int64, ok bool) {
	ok = r.frame == prefix.frame && len(r.messages) >= len(prefix.messages) &&
		slices.EqualFunc(r.messages[:len(prefix.messages)], prefix.messages, func(a, b gjson.Result) bool {
			marks += int64(max(0, len(a.Raw)-len(b.Raw)))
			return a.Raw == b.Raw || cacheMark.ReplaceAllString(a.Raw, "") == cacheMark.ReplaceAllString(b.Raw, "")
		})
	return marks, ok
}

// bind returns a request's body with an output limit, and with whatever else its reservation counts on. The conversation stays as it is.
func (m *Meter) bind(body []byte, r request, limit int64) (bound []byte, err error) {
	d, root := m.Dialect, r.root
	set := func(needed bool, path, value string) {
		if needed && err == nil {
			body, err = sjson.SetRawBytes(body, path, []byte(value))
		}
	}
	field := d.limits[len(d.limits)-1]
	if m.Vendor {
		field = d.limits[0]
	}
	field = cmp.Or(r.limitField, field)
	set(root.Get(field).Raw != fmt.Sprint(limit), field, fmt.Sprint(limit))
	// The API refuses a request whose thinking could fill its limit.
	set(d == AnthropicMessages && root.Get("thinking.budget_tokens").Int() >= limit, "thinking.budget_tokens", fmt.Sprint(max(limit/2, outputFloor)))
	// Left out, the tier is the project's setting, which may cost several times the listed price.
	set(d.tiered && m.Vendor && !root.Get("service_tier").Exists(), "service_tier", `"default"`)
	set(d == OpenAIChat && root.Get("stream").Bool() && !root.Get("stream_options.include_usage").Bool(), "stream_options.include_usage", "true")
	return body, err
}
