package verify

import (
	"bytes"
	"slices"
	"strings"

	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// These limits keep an excerpt to about 10 KB.
const (
	// maxFailureBytes limits the lines that are kept around signs of failure.
	maxFailureBytes = 6000
	// maxTailBytes limits the size of the last lines.
	maxTailBytes = 4000
	// maxTailLines limits the number of the last lines.
	maxTailLines = 40
	// maxLineBytes is where a long line is cut.
	maxLineBytes = 400
)

// This many lines are kept before and after a sign of failure.
const (
	linesBefore = 5
	linesAfter  = 12
)

var (
	failureLine = toolchain.Regexp(`%s`, func(t *toolchain.Toolchain) []string { return t.Tests.FailureLines })
	passLine    = toolchain.Regexp(`%s`, func(t *toolchain.Toolchain) []string { return t.Tests.PassLines })
)

// excerpt is a writer that keeps the part of a gate's output that locates its failure, in bounded memory.
// The end of the output is not enough, because the one failing test is often followed by thousands that pass.
// Lines are numbered from 1.
type excerpt struct {
	// partial is the start of the current line.
	partial []byte
	// count is the number of complete lines.
	count int
	// recent holds the last complete lines.
	recent []string

	// failures holds the lines around the signs of failure.
	failures strings.Builder
	// lastKept is the number of the last line in failures.
	lastKept int
	// keepUntil is the number of the last line that belongs to the latest sign of failure.
	keepUntil int
}

func (e *excerpt) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		// One byte beyond the limit shows that the line must be cut.
		room := max(0, maxLineBytes+1-len(e.partial))
		e.partial = append(e.partial, part[:min(len(part), room)]...)
		if part[len(part)-1] == '\n' {
			e.endLine()
		}
	}
	return len(p), nil
}

func (e *excerpt) endLine() {
	line := strings.TrimRight(string(e.partial), "\r\n")
	if len(line) > maxLineBytes {
		line = line[:maxLineBytes] + text.TruncationMark
	}
	e.partial = e.partial[:0]
	e.count++
	e.recent = append(e.recent, line)
	if len(e.recent) > 2*maxTailLines {
		e.recent = slices.Delete(e.recent, 0, maxTailLines)
	}

	if e.failures.Len() > maxFailureBytes {
		return
	}
	// Matching is slow, and a flood of very short lines is common.
	if len(line) < len("FAIL") && e.count > e.keepUntil {
		return
	}
	if plain := text.StripControl(line); failureLine().MatchString(plain) && !passLine().MatchString(plain) {
		e.keepUntil = e.count + linesAfter
	}
	if e.count <= e.keepUntil {
		e.writeLines(&e.failures, e.count-linesBefore)
		e.lastKept = e.count
	}
}

// writeLines writes the lines from the given number to the last, except those that are kept already. It marks a gap.
func (e *excerpt) writeLines(w *strings.Builder, first int) {
	first = max(first, e.lastKept+1)
	if first > e.lastKept+1 {
		w.WriteString(text.TruncationMark + "\n")
	}
	n := e.count - first + 1
	for _, line := range e.recent[len(e.recent)-n:] {
		w.WriteString(text.StripControl(line) + "\n")
	}
}

// String returns the lines around the signs of failure, followed by the last lines.
func (e *excerpt) String() string {
	if len(e.partial) > 0 {
		e.endLine()
	}
	tailStart := e.count + 1
	size := 0
	for _, line := range slices.Backward(e.recent[max(0, len(e.recent)-maxTailLines):]) {
		size += len(line) + 1
		if size > maxTailBytes {
			break
		}
		tailStart--
	}
	var all strings.Builder
	all.WriteString(e.failures.String())
	e.writeLines(&all, tailStart)
	return all.String()
}
