package cli

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// unbreakableSpace stands for a space at which wrap must not break a line, so that a command can be copied in one
// piece. It is a control character, so it cannot occur in sanitized text.
const unbreakableSpace = "\x1f"

// wrap breaks painted text into lines of the given width. It breaks only at spaces, so an ID or a path is never cut.
// A word that is longer than the width gets a line to itself.
func wrap(painted string, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(painted, "\n") {
		lines = append(lines, fillLines(strings.Split(paragraph, " "), " ", width)...)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), unbreakableSpace, " ")
}

// fillLines joins items with a separator, and starts a new line whenever the next item would exceed the width.
func fillLines(items []string, separator string, width int) []string {
	var lines []string
	used := 0
	for i, item := range items {
		size := ansi.StringWidth(item) + strings.Count(item, unbreakableSpace)
		if i == 0 || used+len(separator)+size > width {
			lines = append(lines, item)
			used = size
			continue
		}
		lines[len(lines)-1] += separator + item
		used += len(separator) + size
	}
	return lines
}

// indent puts one prefix before the first line of block, and another before each of the rest.
func indent(first, rest, block string) string {
	return first + strings.ReplaceAll(block, "\n", "\n"+rest)
}
