package text

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"
)

// CodeBlock puts s in a Markdown code block that nothing in s can close.
func CodeBlock(s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(s, "\n") + "\n" + fence
}

// CodeSpan puts s, as one line, in a Markdown code span that nothing in s can close.
func CodeSpan(s string) string {
	s = strings.ReplaceAll(StripControl(s), "\n", " ")
	mark := "`"
	if !strings.Contains(s, mark) {
		return mark + s + mark
	}
	for strings.Contains(s, mark) {
		mark += "`"
	}
	return mark + " " + s + " " + mark
}

// markup matches either a code span, which needs no escaping, or characters that have a meaning in Markdown. It does
// not match an underscore inside a word.
var markup = regexp.MustCompile("`[^`\n]+`|[`" + `\\*~\[]|<[^\s=\d]|&#?\w+;|\b_+|_+\b|(?m:^ *[#=|])`)

// EscapeMarkdown escapes s so that Markdown shows it literally. The result cannot start a link, an image, HTML, a
// heading or emphasis. Code spans are kept.
func EscapeMarkdown(s string) string {
	lines := strings.Split(escapeMarkup(StripControl(s)), "\n")
	for i, line := range lines {
		// A "#" after the marker of a list or a quotation also starts a heading, and a row of dashes turns the line
		// above it into a heading.
		rest := strings.TrimLeft(line, " \t>+-.)0123456789")
		word, _, _ := strings.Cut(strings.ReplaceAll(rest, "\t", " "), " ")
		if word != "" && strings.Trim(word, "#") == "" {
			lines[i] = line[:len(line)-len(rest)] + `\` + rest
		} else if row := strings.TrimLeft(line, " \t>"); i > 0 && row != "" && strings.Trim(row, "-= \t") == "" {
			lines[i] = line[:len(line)-len(row)] + `\` + row
		}
	}
	return strings.Join(lines, "\n")
}

func escapeMarkup(s string) string {
	return markup.ReplaceAllStringFunc(s, func(found string) string {
		found = strings.TrimLeft(found, " ")
		switch {
		case len(found) > 1 && found[0] == '`':
			return found
		case found == "<<": // The second "<" could open a tag.
			return `\<\<`
		case found[0] == '_':
			return strings.Repeat(`\_`, len(found))
		case found[0] == '<':
			return `\<` + escapeMarkup(found[1:])
		default:
			return `\` + found
		}
	})
}

// BlockQuote formats s as a Markdown block quote that shows s literally.
func BlockQuote(s string) string { return "> " + strings.ReplaceAll(EscapeMarkdown(s), "\n", "\n> ") }

func parse(s string) ast.Node { return goldmark.DefaultParser().Parse(source.NewReader([]byte(s))) }

var fenceLine = regexp.MustCompile("(?m)^ {0,3}(`{3,}|~{3,})")

// TruncateMarkdown shortens Markdown to about limit characters, and adds a notice if it cut anything. It also closes
// any code block that is left open.
func TruncateMarkdown(s string, limit int) string {
	notice := ""
	s = strings.TrimSpace(s)
	if utf8.RuneCountInString(s) > limit {
		s = string([]rune(s)[:limit])
		notice = "\n\n*The rest is cut off.*"
	}
	// A code block is open if text that is appended becomes part of it.
	if last := parse(s + "\n\nend").LastChild(); last.Kind() == ast.KindFencedCodeBlock {
		fences := fenceLine.FindAllStringSubmatch(s[:min(len(s), last.Lines().At(0).Start)], -1)
		s += "\n" + fences[len(fences)-1][1]
	}
	return s + notice
}

// Link returns a Markdown link that neither its label nor its URL can break out of.
func Link(label, url string) string {
	escapeURL := strings.NewReplacer(" ", "%20", "(", "%28", ")", "%29", "<", "%3C", ">", "%3E", `\`, "%5C", "`", "%60",
		"\n", "%0A", "\t", "%09")
	label = strings.ReplaceAll(EscapeMarkdown(FirstLine(strings.ReplaceAll(label, "`", "'"), 200)), "]", `\]`)
	return "[" + label + "](" + escapeURL.Replace(StripControl(url)) + ")"
}
