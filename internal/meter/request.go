package meter

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// These allowances, in tokens, cover text that a server adds to a request.
const (
	// preambleAllowance covers the server's instructions on using tools.
	preambleAllowance = 1024
	// turnAllowance covers the markers around new messages.
	turnAllowance = 64
)

// request is a parsed request body.
type request struct {
	root gjson.Result
	// preamble is everything that the model reads except the messages, such as the system prompt and the tools.
	preamble string
	messages []gjson.Result
	// limitField is the path of the output limit, or "" if the request has none.
	limitField string
	// limit is the output limit, or zero if the request has none.
	limit int64
	// hasThinkingBudget means that the request gives thinking a number of tokens.
	hasThinkingBudget bool
	// hourCache means that the request may write to the one-hour cache, which is more expensive.
	hourCache bool
	// imageAdjustment is the token allowance for the request's images minus their bytes. It may be negative.
	imageAdjustment int64
}

// noteCacheMark sets hourCache if a cache mark specifies any lifetime, because that lifetime may be an hour.
func (r *request) noteCacheMark(mark gjson.Result) {
	r.hourCache = r.hourCache || mark.Get("ttl").Exists()
}

// exchange is a request that got a reply.
type exchange struct {
	request
	// tokens is the size of the request and its reply together.
	tokens int64
}

// parse parses a request. An error says why the request's cost has no bound.
// The messages are checked later, by inputBound, which can skip those that an earlier request already had.
func (d *Dialect) parse(body []byte) (request, error) {
	r := request{root: gjson.ParseBytes(body)}
	if !r.root.IsObject() {
		return r, errors.New("it is not a JSON object")
	}
	if err := checkKeys(r.root, slices.Concat(d.fields, d.unbilledFields, []string{d.conversation})...); err != nil {
		return r, err
	}
	var preamble strings.Builder
	for key, value := range r.root.ForEach {
		if key.Str == d.conversation {
			r.messages = value.Array()
		} else if slices.Contains(d.fields, key.Str) {
			if err := d.checkField(&r, key.Str, value); err != nil {
				return r, err
			}
			preamble.WriteString(key.Raw + value.Raw)
		}
	}
	r.preamble = preamble.String()
	for _, path := range d.limits {
		limit := r.root.Get(path)
		if !limit.Exists() {
			continue
		}
		if r.limitField != "" {
			return r, errors.New("it has two output limits")
		}
		r.limitField, r.limit = path, max(0, limit.Int())
	}
	return r, nil
}

// inputBound returns the most tokens that a request's input can be billed for. That is one token for each byte, except
// for the part of the conversation that the server has already counted.
func (d *Dialect) inputBound(r *request, answered []exchange, history History) (int64, error) {
	preamble := int64(len(r.preamble)) + preambleAllowance
	bound := preamble + history.Output
	uncounted := r.messages
	for _, earlier := range slices.Backward(answered) {
		if addedBytes, ok := r.extends(earlier.request); ok {
			bound = earlier.tokens + turnAllowance + addedBytes
			uncounted = r.messages[len(earlier.messages):]
			r.hourCache = r.hourCache || earlier.hourCache
			break
		}
	}
	if err := d.checkParts(r, uncounted, 0); err != nil {
		return 0, err
	}
	for _, message := range uncounted {
		bound += int64(len(message.Raw))
	}
	bound += r.imageAdjustment
	if history.Counted > 0 {
		// The preamble counts again, because the tools may have changed since the provider's count.
		bound = min(bound, history.Counted+history.Added+preamble)
	}
	return bound, nil
}

// cacheMark matches the mark that some agents move from one message to the next.
var cacheMark = regexp.MustCompile(`,"cache_control":\{"type":"ephemeral"(,"ttl":"1h")?\}`)

// extends reports whether the request starts with an earlier request, ignoring cache marks.
// It also returns the size of the marks that the request has added to the earlier messages.
func (r *request) extends(earlier request) (addedBytes int64, ok bool) {
	if r.preamble != earlier.preamble || len(r.messages) < len(earlier.messages) {
		return 0, false
	}
	for i, old := range earlier.messages {
		message := r.messages[i].Raw
		if message != old.Raw && cacheMark.ReplaceAllString(message, "") != cacheMark.ReplaceAllString(old.Raw, "") {
			return 0, false
		}
		addedBytes += int64(max(0, len(message)-len(old.Raw)))
	}
	return addedBytes, true
}

// applyLimit returns a request's body with the given output limit, and with every other setting that the reservation
// relies on. It does not change the conversation.
func (m *Meter) applyLimit(body []byte, r request, limit int64) ([]byte, error) {
	type edit struct{ path, json string }
	var edits []edit
	d := m.Dialect

	defaultField := d.limits[len(d.limits)-1]
	if m.Vendor {
		defaultField = d.limits[0]
	}
	field, value := cmp.Or(r.limitField, defaultField), strconv.FormatInt(limit, 10)
	if r.root.Get(field).Raw != value {
		edits = append(edits, edit{field, value})
	}
	// The API rejects a request whose thinking could fill the output limit.
	if d == AnthropicMessages && r.root.Get("thinking.budget_tokens").Int() >= limit {
		edits = append(edits, edit{"thinking.budget_tokens", strconv.FormatInt(max(limit/2, outputFloor), 10)})
	}
	// Without this field, the project's settings choose the tier, which may cost several times the listed price.
	if d.tiered && m.Vendor && !r.root.Get("service_tier").Exists() {
		edits = append(edits, edit{"service_tier", `"default"`})
	}
	// A stream that reports no usage is billed at its worst case.
	if d == OpenAIChat && r.root.Get("stream").Bool() && !r.root.Get("stream_options.include_usage").Bool() {
		edits = append(edits, edit{"stream_options.include_usage", "true"})
	}

	for _, e := range edits {
		var err error
		if body, err = sjson.SetRawBytes(body, e.path, []byte(e.json)); err != nil {
			return nil, err
		}
	}
	return body, nil
}
