package tool

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// blanks are the characters that a loose match ignores at the end of a line.
const blanks = " \t"

// span is a range of bytes.
type span struct{ start, end int }

// findExact returns up to limit occurrences of old. If overlap is set, occurrences may share bytes.
func findExact(content, old string, overlap bool, limit int) []span {
	var spans []span
	for from := 0; len(spans) < limit; {
		at := strings.Index(content[from:], old)
		if at < 0 {
			break
		}
		found := span{from + at, from + at + len(old)}
		spans = append(spans, found)
		from = found.end
		if overlap {
			from = found.start + 1
		}
	}
	return spans
}

// findLoose is like findExact, but ignores the differences that a model cannot see or tends not to copy:
// blanks at the end of a line, and the typographic forms of quotes, dashes and spaces.
func findLoose(content, old string, overlap bool, limit int) []span {
	foldedOld, _ := fold(old)
	if strings.TrimSpace(foldedOld) == "" {
		return nil
	}
	folded, offsets := fold(content)
	spans := findExact(folded, foldedOld, overlap, limit)
	for i, found := range spans {
		last := offsets[found.end-1]
		_, size := utf8.DecodeRuneInString(content[last:])
		spans[i] = span{offsets[found.start], last + size}
	}
	return spans
}

// fold returns s without the differences that a loose match ignores. For each byte of the result, offsets holds the
// offset in s of the character that the byte came from.
func fold(s string) (folded string, offsets []int) {
	out := make([]byte, 0, len(s))
	offsets = make([]int, 0, len(s))
	for at := 0; at < len(s); {
		r, size := utf8.DecodeRuneInString(s[at:])
		for r == '\n' && len(out) > 0 && strings.IndexByte(blanks, s[offsets[len(out)-1]]) >= 0 {
			out, offsets = out[:len(out)-1], offsets[:len(out)-1]
		}
		if ascii := asciiForm(r); ascii != 0 {
			out = append(out, ascii)
		} else {
			out = append(out, s[at:at+size]...)
		}
		for len(offsets) < len(out) {
			offsets = append(offsets, at)
		}
		at += size
	}
	return string(out), offsets
}

// asciiForm returns the ASCII equivalent of a typographic character, or 0.
func asciiForm(r rune) byte {
	switch {
	case '\u2018' <= r && r <= '\u201b':
		return '\''
	case '\u201c' <= r && r <= '\u201f':
		return '"'
	case '\u2010' <= r && r <= '\u2015', r == '\u2212':
		return '-'
	case '\u2002' <= r && r <= '\u200a', r == '\u00a0', r == '\u202f', r == '\u205f', r == '\u3000':
		return ' '
	default:
		return 0
	}
}

// keepTypography applies the change from old to replacement to matched, which is old as the file spells it.
// Whatever the model did not change keeps the file's quotes, dashes and blanks.
func keepTypography(matched, old, replacement string) string {
	actual, olds, news := strings.Split(matched, "\n"), strings.Split(old, "\n"), strings.Split(replacement, "\n")
	lines := slices.Clone(news)
	for i, line := range news {
		at := slices.Index(olds, line)
		if at < 0 && len(olds) > 0 && !slices.Contains(news[i+1:], olds[0]) {
			at = 0 // The line replaces a line that was removed.
		}
		if at >= 0 {
			lines[i] = keepLineTypography(actual[at], olds[at], line)
			actual, olds = actual[at+1:], olds[at+1:]
		}
	}
	return strings.Join(lines, "\n")
}

// keepLineTypography returns replacement, with the prefix and suffix that it shares with old taken from actual.
func keepLineTypography(actual, old, replacement string) string {
	split := func(line string) ([]rune, string) {
		body := strings.TrimRight(line, blanks)
		return []rune(body), line[len(body):]
	}
	a, actualBlanks := split(actual)
	o, oldBlanks := split(old)
	n, newBlanks := split(replacement)
	if len(a) != len(o) {
		return replacement // One of the two lines ends in a typographic space.
	}
	start := 0
	for ; start < min(len(o), len(n)) && o[start] == n[start]; start++ {
		n[start] = a[start]
	}
	for i, j := len(o)-1, len(n)-1; i >= start && j >= start && o[i] == n[j]; i, j = i-1, j-1 {
		n[j] = a[i]
	}
	if oldBlanks == newBlanks {
		newBlanks = actualBlanks
	}
	return string(n) + newBlanks
}
