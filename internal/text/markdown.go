package text

import (
	"regexp"
	"strings"
)

// Fence puts s in a Markdown code block that nothing in s can close.
func Fence(s string) string {
	fence := "```"
	for strings.Contains(s, fence) {
		fence += fence
	}
	return fence + "\n" + strings.TrimRight(s, "\n") + "\n" + fence
}

// Code puts s, as one line, in a Markdown code span that nothing in s can close.
func Code(s string) string {
	s, mark := strings.ReplaceAll(Plain(s), "\n", " "), "`"
	if !strings.Contains(s, mark) {
		return mark + s + mark
	}
	for strings.Contains(s, mark) {
		mark += "`"
	}
	return mark + " " + s + " " + mark
}

// markup matches a code span, which is inert, or else what Markdown would act on. An underscore within a word is not that.
var markup = regexp.MustCompile("`[^`\n]+`|[`" + `\\*~\[]|<[^\s=\d]|&#?\w+;|\b_+|_+\b|(?m:^ *[#=|])`)

// Escape makes s read as itself in Markdown: it can start no link, image, HTML, heading or emphasis. Its code spans stay.
func Escape(s string) string {
	lines := strings.Split(escapeMarkup(Plain(s)), "\n")
	for i, line := range lines {
		// A heading may follow the marks of lists and quotations, and a row of dashes makes one of the line above.
		rest := strings.TrimLeft(line, " \t>+-.)0123456789")
		if word, _, _ := strings.Cut(strings.ReplaceAll(rest, "\t", " "), " "); word != "" && strings.Trim(word, "#") == "" {
			lines[i] = line[:len(line)-len(rest)] + `\` + rest
		} else if row := strings.TrimLeft(line, " \t>"); i > 0 && row != "" && strings.Trim(row, "-= \t") == "" {
			lines[i] = line[:len(line)-len(row)] + `\` + row
		}
	}
	return strings.Join(lines, "\n")
}

func escapeMarkup(s string) string {
	return markup.ReplaceAllStringFunc(s, func(found string) string {
		switch found = strings.TrimLeft(found, " "); {
		case len(found) > 1 && found[0] == '`':
			return found
		case found == "<<": // The second may open a tag.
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

// Quote makes s a Markdown quotation that reads as itself.
func Quote(s string) string { return "> " + strings.ReplaceAll(Escape(s), "\n", "\n> ") }
