package external

import (
	"bytes"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

// maxEventBytes is the size of the largest JSON value that is parsed. Larger values are skipped.
const maxEventBytes = 4 << 20

// result is what a program has reported about its work.
type result struct {
	report string
	// final means that the program has printed its final result.
	final bool
	// failure is the message of a final result that is an error.
	failure string
	// status is the provider's HTTP status, if the failure specifies one.
	status int
	// denials counts the tool calls that the program itself denied.
	denials int
}

// output parses one of a program's output streams. It looks for JSON values that start at the beginning of a line,
// and ignores any other text.
type output struct {
	result
	adapter Adapter
	// onWrite is called after each write.
	onWrite func(final bool)
	// all keeps the start and the end of the stream.
	all *text.HeadTailBuffer

	// value holds the text since the last line that started with a brace.
	value []byte
	// lineStart is the offset of the last line in value.
	lineStart int
	// skipping means that the rest of the current line is ignored.
	skipping bool
}

func (o *output) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if o.lineStart == len(o.value) && part[0] == '{' && !o.skipping {
			o.resetValue()
		}
		if o.skipping || len(o.value)+len(part) > maxEventBytes {
			o.skipping = true
			o.resetValue()
		} else {
			o.value = append(o.value, part...)
		}
		if part[len(part)-1] == '\n' {
			o.endLine()
		}
	}
	o.onWrite(o.final)
	return o.all.Write(p)
}

func (o *output) resetValue() {
	o.value = o.value[:0]
	o.lineStart = 0
}

func (o *output) endLine() {
	// A value ends either on its first line, or with a brace at the start of a later line.
	mayBeComplete := o.lineStart == 0 || bytes.HasPrefix(o.value[o.lineStart:], []byte("}"))
	if mayBeComplete && o.adapter.parse != nil && gjson.ValidBytes(o.value) {
		o.adapter.parse(&o.result, gjson.Parse(string(o.value)))
	}
	o.lineStart = len(o.value)
	o.skipping = false
}
