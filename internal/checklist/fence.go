package checklist

import (
	"iter"
	"regexp"
	"strings"
)

// fenceLine matches a line that opens or closes a code block. It captures the fence and any language after it.
var fenceLine = regexp.MustCompile("^[ \t]*(`{3,}|~{3,})[ \t]*([^`\\s]*)[^`]*$")

// fences tracks the code blocks that are open at a line.
//
// Plans quote Markdown that has code blocks of its own, often without a longer fence around it. In CommonMark the
// first inner block would end the quotation, and the quotation's last fence would open a block that hides the next
// items. So a fence that names a language opens a nested block.
type fences struct {
	outer string
	depth int
}

// next reads a line, and reports whether it is the fence of a nested block.
func (f *fences) next(line string) (nested bool) {
	match := fenceLine.FindStringSubmatch(line)
	switch {
	case match == nil:
		return false
	case f.depth == 0:
		f.outer, f.depth = match[1], 1
		return false
	case !strings.HasPrefix(match[1], f.outer):
		return false
	case match[2] != "":
		f.depth++
		return true
	default:
		f.depth--
		return f.depth > 0
	}
}

// linesOf yields each line of s, and whether the line is in a code block.
func linesOf(s string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		var f fences
		for line := range strings.Lines(s) {
			f.next(line)
			if !yield(line, f.depth > 0) {
				return
			}
		}
	}
}

// hideNestedFences returns a text of the same length in which a Markdown parser sees no nested fence.
// It returns source itself if the fences do not pair up.
func hideNestedFences(source string) string {
	var (
		f      fences
		hidden strings.Builder
	)
	for line := range strings.Lines(source) {
		if f.next(line) {
			line = strings.Replace(line, f.outer[:1], "x", 1)
		}
		hidden.WriteString(line)
	}
	if f.depth > 0 {
		return source
	}
	return hidden.String()
}
