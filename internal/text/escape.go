package text

import (
	"bytes"
	"io"
	"regexp"
	"slices"
)

// maxEscape is the length of the longest escape sequence that an [EscapeFilter] removes.
const maxEscape = 2048

var (
	// escapeSequence matches a sequence that sets a colour, moves the cursor, makes a link or selects a character set.
	escapeSequence = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|\([0-B])`)
	// unfinishedEscape matches the start of such a sequence at the end of a text.
	unfinishedEscape = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*|\][^\a\x1b\n]*\x1b?|\()?$`)
)

// StripEscapes removes the escape sequences from a command's output. Unlike [StripControl], it keeps every other byte,
// because a model may need to see a carriage return.
func StripEscapes(s string) string { return escapeSequence.ReplaceAllString(s, "") }

// EscapeFilter is [StripEscapes] for a stream, in which a sequence may be split between writes.
type EscapeFilter struct {
	w io.Writer
	// held is the start of a sequence whose end has not been written yet.
	held []byte
}

// NewEscapeFilter returns a filter that writes to w. The caller must call [EscapeFilter.Flush] after the last write.
func NewEscapeFilter(w io.Writer) *EscapeFilter { return &EscapeFilter{w: w} }

func (f *EscapeFilter) Write(p []byte) (int, error) {
	if len(f.held) == 0 && bytes.IndexByte(p, 0x1b) < 0 {
		return f.w.Write(p)
	}
	data := slices.Concat(f.held, p)
	end := len(data)
	tail := max(0, end-maxEscape)
	if at := unfinishedEscape.FindIndex(data[tail:]); at != nil {
		end = tail + at[0]
	}
	f.held = bytes.Clone(data[end:])
	_, err := f.w.Write(escapeSequence.ReplaceAll(data[:end], nil))
	return len(p), err
}

// Flush writes what has turned out not to be a sequence.
func (f *EscapeFilter) Flush() error {
	_, err := f.w.Write(f.held)
	f.held = nil
	return err
}
