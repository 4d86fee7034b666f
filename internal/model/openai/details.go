package openai

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// details merges OpenRouter's reasoning_details. They are streamed as fragments, and a signature is valid only for
// the complete text.
type details struct {
	all []*detail
	// open holds, for each index, the detail that a later fragment may continue.
	open map[int64]*detail
}

type detail struct {
	kind   string
	fields map[string]json.RawMessage
	text   strings.Builder
}

// textFields holds the field that is streamed in pieces, for each type of detail that has such a field.
var textFields = map[string]string{"reasoning.text": "text", "reasoning.summary": "summary"}

func (ds *details) add(fragment gjson.Result) {
	if !fragment.IsObject() {
		return
	}
	kind, index := fragment.Get("type").Str, fragment.Get("index").Int()
	textField, d := textFields[kind], ds.open[index]
	piece := fragment.Get(textField).Str
	// Some models give every detail the index 0, so text that follows a signature starts a new detail.
	if d == nil || d.kind != kind || textField == "" || piece != "" && d.signed() {
		d = &detail{kind: kind, fields: map[string]json.RawMessage{}}
		if ds.open == nil {
			ds.open = map[int64]*detail{}
		}
		ds.all = append(ds.all, d)
		ds.open[index] = d
	}
	d.text.WriteString(piece)
	for key, value := range fragment.ForEach {
		if _, seen := d.fields[key.Str]; !seen || value.String() != "" {
			d.fields[key.Str] = json.RawMessage(value.Raw)
		}
	}
}

func (d *detail) signed() bool { return gjson.ParseBytes(d.fields["signature"]).Str != "" }

// merged returns the details in the form in which they are sent back to the server.
func (ds *details) merged() (merged []map[string]json.RawMessage) {
	for _, d := range ds.all {
		if d.text.Len() > 0 {
			d.fields[textFields[d.kind]], _ = json.Marshal(d.text.String()) // A string always marshals.
		}
		merged = append(merged, d.fields)
	}
	return merged
}
