// Package outline finds the parts of a source file that matter for seeding faults: its comments, its tests, the code
// that no test could notice, and the small edits that would make the rest wrong.
//
// [Go] and [Shell] use real parsers. No maintained parser for the other languages works without cgo, so a [Lexer] reads
// those by their tokens and brackets. An edit may therefore give code that does not compile.
package outline

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
)

// A Language outlines source files. Their lines must end in LF.
type Language interface {
	Outline(source string) Outline
}

// Outline describes one source file.
type Outline struct {
	// Code is the source with spaces in place of its comments and its tests. Every offset and line is as in the source.
	Code string
	// Logic is Code with spaces in place of what no test could notice, such as imports, types and logging.
	Logic string
	// Tests are the tests at the top level of the file, in order.
	Tests []Span
	// LongStrings are the strings that span several lines, in order. Blank space in them is not mere layout.
	LongStrings []string
	// Edits are sorted by their position.
	Edits []Edit
}

// Span is a range of bytes.
type Span struct{ Start, End int }

func (s Span) contains(other Span) bool { return s.Start <= other.Start && other.End <= s.End }

// Edit replaces a span with some text.
type Edit struct {
	Span
	Kind Kind
	Text string
}

// Kind is the kind of an edit.
type Kind int

// The kinds of edit, starting with those that tests are most likely to notice.
const (
	// Swap replaces an operator or a truth value with its opposite.
	Swap Kind = iota
	// Result changes a number or a string that is returned.
	Result
	// Negate inverts the condition of an if statement.
	Negate
	// Drop removes a statement.
	Drop
	// Shift moves a bound by one, as from < to <=.
	Shift
	// Increment adds one to any other number.
	Increment
)

var (
	// comparisons maps each comparison to its inverse.
	comparisons = map[string]string{
		"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<",
	}
	// arithmetic maps each arithmetic operator to another.
	arithmetic = map[string]string{"+": "-", "-": "+", "*": "+", "/": "*", "%": "*", "+=": "-=", "-=": "+="}
	// bounds maps each comparison that has a bound to the one that differs only at that bound.
	bounds = map[string]string{"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
	// cWords are the other swaps of the languages that descend from C.
	cWords = map[string]string{"&&": "||", "||": "&&", "true": "false", "false": "true", "++": "--", "--": "++"}
)

// logCall is a regexp for the start of a call that only logs. console.log is left out, because it is often a program's
// real output.
const logCall = `(?:(?:\w+\.)*(?i:_?(?:[sk]|get_?)?log(?:ger|ging)?)(?:\([^()\n]*\))?\.` +
	`(?i:trace|debug|info|warn|error|exception|critical|fine|severe|log|print)\w*` +
	`|console\.(?:trace|debug|warn|error)|warnings\.warn)\(`

// logCheck is a regexp for the start of a condition that only asks whether to log.
const logCheck = `\bif \(?[\w.]+\.(?:isEnabledFor|isLoggable|is(?:Trace|Debug|Info|Warn)Enabled)\(`

// builder collects the parts of an outline.
type builder struct {
	source      string
	code, logic []byte
	tests       []Span
	strings     []Span
	edits       []Edit
}

func newBuilder(source string) *builder {
	return &builder{source: source, code: []byte(source), logic: []byte(source)}
}

// removeCode marks a span as a comment or a test.
func (b *builder) removeCode(s Span) {
	blank(b.code, s)
	blank(b.logic, s)
}

// removeLogic marks a span as code that no test could notice.
func (b *builder) removeLogic(s Span) { blank(b.logic, s) }

func blank(text []byte, s Span) {
	for i := s.Start; i < s.End; i++ {
		if text[i] != '\n' {
			text[i] = ' '
		}
	}
}

func (b *builder) text(s Span) string { return b.source[s.Start:s.End] }

// add adds an edit, unless it has no text.
func (b *builder) add(kind Kind, s Span, text string) {
	if text != "" {
		b.edits = append(b.edits, Edit{s, kind, text})
	}
}

// addOperator adds the edits of a binary operator.
func (b *builder) addOperator(s Span) {
	operator := b.text(s)
	b.add(Swap, s, cmp.Or(comparisons[operator], arithmetic[operator]))
	b.add(Shift, s, bounds[operator])
}

// addNumber adds the edit of a decimal integer. One that is added, subtracted or used as an index is a bound.
func (b *builder) addNumber(s Span) {
	n, err := strconv.Atoi(b.text(s))
	if err != nil || strconv.Itoa(n) != b.text(s) {
		return
	}
	kind := Increment
	if before := bytes.TrimRight(b.logic[:s.Start], " "); len(before) > 0 {
		if strings.IndexByte("+-[", before[len(before)-1]) >= 0 {
			kind = Shift
		}
	}
	b.add(kind, s, strconv.Itoa(n+1))
}

func (b *builder) finish() Outline {
	slices.SortStableFunc(b.edits, func(x, y Edit) int { return cmp.Or(x.Start-y.Start, int(x.Kind-y.Kind)) })
	var edits []Edit
	for i, edit := range b.edits {
		if edit.Kind != Negate || !b.invertsComparison(edit.Span, b.edits[i+1:]) {
			edits = append(edits, edit)
		}
	}
	o := Outline{Code: string(b.code), Logic: string(b.logic), Tests: b.tests, Edits: edits}
	for _, s := range b.strings {
		// A string in a test has been removed from the code.
		if text := b.text(s); strings.Contains(text, "\n") && text == o.Code[s.Start:s.End] {
			o.LongStrings = append(o.LongStrings, text)
		}
	}
	return o
}

// invertsComparison reports whether one of the edits already inverts a comparison in a condition.
func (b *builder) invertsComparison(condition Span, following []Edit) bool {
	for _, edit := range following {
		if !condition.contains(edit.Span) {
			break
		}
		if edit.Kind == Swap && (comparisons[edit.Text] != "" || strings.HasPrefix(edit.Text, "is")) {
			return true
		}
	}
	return false
}
