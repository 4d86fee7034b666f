// Package cilog cuts the log of a failed CI job down to what explains the failure.
//
// A log may be of any size, and is read once in constant memory. It is the output of code that nobody has reviewed,
// so the excerpt has no control characters and nothing that looks like a credential.
package cilog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/text"
)

const (
	// maxLog is how much of a log is read, in bytes.
	maxLog = 1 << 30
	// maxLine is how much of a line is kept, in bytes.
	maxLine = 400
	// linesBefore and linesAfter are kept around each line that reports a failure.
	linesBefore, linesAfter = 3, 8
	// maxRepeats is how many lines that differ only in their numbers count as reports of a failure.
	maxRepeats = 3
	// maxShapes bounds the memory in which those are counted.
	maxShapes = 10_000
)

var (
	// failureHints are much quicker to look for than failureLine, which needs one of them.
	failureHints = bytes.Fields([]byte("rror RROR ERR ail AIL anic xception atal ATAL raceback ssert ✗ ✘ ×"))
	failureLine  = regexp.MustCompile(`(?i:(^|[^\w/.-])(errors?|err!|fail(s|ed|ures?)?|panic(ked)?|fatal|traceback|` +
		`assert\w*)($|[^\w/.-]|\.( |$)))|\w(Error|Exception)\b|[✗✘×]`)
	passingLine = regexp.MustCompile(`(?i)\b(0|no) (errors?|fail\w*)\b|^\W*(ok|pass(ed)?|✓)\b|\bPASSED\b`)
	// timestamp matches what the forges put before each line.
	timestamp = regexp.MustCompile(`^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?(\d\d[OE]\+? )?`)
	digits    = regexp.MustCompile(`\d+`)
)

// line is a line of the log, with its position.
type line struct {
	number int
	text   string
}

// window holds the last lines that were added to it, up to a total size.
type window struct {
	lines       []line
	size, limit int
}

func (w *window) add(l line) {
	w.lines, w.size = append(w.lines, l), w.size+len(l.text)+1
	for w.size > w.limit && len(w.lines) > 1 {
		w.lines, w.size = w.lines[1:], w.size-len(w.lines[0].text)-1
	}
}

// selector keeps the first failures, which have the cause, the last ones, which have the summary, and the log's end.
type selector struct {
	first, last, end window
	// kept is the number of the last line that was kept for a failure, and until that of the last one to keep.
	kept, until int
	shapes      map[string]int
	// inKey is true between the first and the last line of a private key.
	inKey bool
}

// Excerpt returns the parts of a log that matter, in about limit bytes.
func Excerpt(log io.Reader, limit int) (string, error) {
	part := window{limit: limit / 3}
	s := selector{first: part, last: part, end: part, shapes: map[string]int{}}
	reader := bufio.NewReaderSize(io.LimitReader(log, maxLog), 64<<10)
	for number := 1; ; number++ {
		raw, more, err := reader.ReadLine()
		if err == nil {
			s.add(number, raw)
		}
		for more && err == nil {
			_, more, err = reader.ReadLine()
		}
		if errors.Is(err, io.EOF) {
			return s.String(), nil
		} else if err != nil {
			return "", err
		}
	}
}

func (s *selector) add(number int, raw []byte) {
	// A part of a key could not be recognized later.
	if bytes.Contains(raw, []byte("PRIVATE KEY")) {
		s.inKey = bytes.Contains(raw, []byte("-----BEGIN")) && !bytes.Contains(raw, []byte("-----END"))
		raw = []byte("(a private key)")
	} else if s.inKey = s.inKey && bytes.Count(bytes.TrimSpace(raw), []byte(" ")) <= 2; s.inKey {
		return
	}
	if len(raw) > maxLine { // A secret that is cut in two could not be recognized either.
		raw = append(raw[:max(0, bytes.LastIndexAny(raw[:maxLine], " \t"))], " …"...)
	}
	l := line{number, string(raw)}
	s.end.add(l)
	if s.reportsFailure(raw) {
		s.until = number + linesAfter
		for _, before := range s.end.lines[max(0, len(s.end.lines)-1-linesBefore):] {
			s.keep(before)
		}
	} else if number <= s.until {
		s.keep(l)
	}
}

func (s *selector) reportsFailure(raw []byte) bool {
	if !slices.ContainsFunc(failureHints, func(hint []byte) bool { return bytes.Contains(raw, hint) }) {
		return false
	}
	shape := string(digits.ReplaceAll(raw, nil))
	if len(s.shapes) == maxShapes {
		clear(s.shapes)
	}
	if s.shapes[shape]++; s.shapes[shape] > maxRepeats {
		return false
	}
	cleaned := clean(string(raw))
	return failureLine.MatchString(cleaned) && !passingLine.MatchString(cleaned)
}

func (s *selector) keep(l line) {
	switch {
	case l.number <= s.kept:
		return
	case s.last.lines == nil && s.first.size+len(l.text) < s.first.limit:
		s.first.add(l)
	default:
		s.last.add(l)
	}
	s.kept = l.number
}

func clean(raw string) string {
	return strings.TrimRight(timestamp.ReplaceAllString(text.StripInvisible(raw), ""), " \t")
}

func (s *selector) String() string {
	lines := slices.Concat(s.first.lines, s.last.lines, s.end.lines)
	slices.SortFunc(lines, func(a, b line) int { return a.number - b.number })
	var excerpt strings.Builder
	previous := 0
	for _, l := range slices.Compact(lines) {
		if gap := l.number - previous - 1; gap > 0 {
			fmt.Fprintf(&excerpt, "(%s left out)\n", text.Count(gap, "line"))
		}
		excerpt.WriteString(clean(l.text) + "\n")
		previous = l.number
	}
	return strings.TrimSpace(excerpt.String())
}
