package external

import (
	"bytes"

	"github.com/tidwall/gjson"

	"pawl/internal/text"
)

// maxEvent is the size of the largest JSON value that is read. A larger one is passed over.
const maxEvent = 4 << 20

// reading is what a program has said of its work.
type reading struct {
	report string
	// final means that it has given its result. failure is set if that is an error, and status if it names the provider's.
	final   bool
	failure string
	status  int
	denials int
}

// output reads a program's standard output: JSON values, each of which starts a line, among anything else.
type output struct {
	reading
	adapter Adapter
	// wrote is told of each write.
	wrote func(final bool)
	all   *text.Clipper

	value []byte
	// line is where the last line of value starts. skipping means that the rest of this line is passed over.
	line     int
	skipping bool
}

func (o *output) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		if o.line == len(o.value) && part[0] == '{' && !o.skipping {
			o.value, o.line = o.value[:0], 0
		}
		if o.skipping = o.skipping || len(o.value)+len(part) > maxEvent; o.skipping {
			o.value, o.line = o.value[:0], 0
		} else {
			o.value = append(o.value, part...)
		}
		if part[len(part)-1] == '\n' {
			o.endLine()
		}
	}
	o.wrote(o.final)
	return o.all.Write(p)
}

func (o *output) endLine() {
	// A value ends on the line that it starts on, or else with a brace at the start of one.
	if ends := o.line == 0 || bytes.HasPrefix(o.value[o.line:], []byte("}")); ends && o.adapter.read != nil && gjson.ValidBytes(o.value) {
		o.adapter.read(&o.reading, gjson.Parse(string(o.value)))
	}
	o.line, o.skipping = len(o.value), false
}
