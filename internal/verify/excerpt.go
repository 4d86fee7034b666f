package verify

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/text"
)

// An excerpt is at most about 10 KB: this much around the signs of failure, and the last lines.
const (
	aroundLimit = 6000
	tailLimit   = 4000
	tailLines   = 40
	lineLimit   = 400

	linesBefore, linesAfter = 5, 12
)

var (
	failureSign = regexp.MustCompile(`\bFAIL|^\s*not ok\b|\bpanic(ked at|:)|^E {3}|^Traceback|(^|\s|[a-z])(Error|Exception)\b.*:|\bERROR\b|\berror(\[\w+\]| \w+)?:` +
		`|^\S+:\d+:\d+: |\b[Aa]ssertion\b|^\s*[✕✖✗●×]|\d+ failing|DATA RACE|^--- `)
	passingSign = regexp.MustCompile(`^\s*(--- (PASS|SKIP)|=== |# Subtest|ok\b|[✓✔]|PASS\b)|\bPASSED\b|\.\.\. ok$|: warning`)
)

// excerpt is a writer that keeps the part of a gate's output that locates its
// failure, in bounded memory. The end alone would not do: the one failing test
// is often followed by thousands that pass.
type excerpt struct {
	partial []byte
	// count is how many lines there have been, and recent are the last of them.
	count  int
	recent []string

	around strings.Builder
	// taken is the number of the last line in around, and wanted that of the last that should be.
	taken, wanted int
}

func (e *excerpt) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		e.partial = append(e.partial, part[:min(len(part), max(0, lineLimit+1-len(e.partial)))]...)
		if part[len(part)-1] == '\n' {
			e.endLine()
		}
	}
	return len(p), nil
}

func (e *excerpt) endLine() {
	line := strings.TrimRight(string(e.partial), "\r\n")
	if len(line) > lineLimit {
		line = line[:lineLimit] + text.CutMark
	}
	e.partial = e.partial[:0]
	e.count++
	if e.recent = append(e.recent, line); len(e.recent) > 2*tailLines {
		e.recent = slices.Delete(e.recent, 0, tailLines)
	}
	if e.around.Len() > aroundLimit || len(line) < len("FAIL") && e.count > e.wanted {
		return
	}
	if plain := text.Plain(line); failureSign.MatchString(plain) && !passingSign.MatchString(plain) {
		e.wanted = e.count + linesAfter
	}
	if e.count <= e.wanted {
		e.writeFrom(&e.around, e.count-linesBefore)
		e.taken = e.count
	}
}

// writeFrom writes the lines from a number on, without those that are taken already.
func (e *excerpt) writeFrom(w *strings.Builder, first int) {
	if first = max(first, e.taken+1); first > e.taken+1 {
		w.WriteString(text.CutMark + "\n")
	}
	for _, line := range e.recent[len(e.recent)-(e.count-first+1):] {
		w.WriteString(text.Plain(line) + "\n")
	}
}

func (e *excerpt) String() string {
	if len(e.partial) > 0 {
		e.endLine()
	}
	first, size := e.count+1, 0
	for _, line := range slices.Backward(e.recent[max(0, len(e.recent)-tailLines):]) {
		if size += len(line) + 1; size > tailLimit {
			break
		}
		first--
	}
	var all strings.Builder
	all.WriteString(e.around.String())
	e.writeFrom(&all, first)
	return all.String()
}
