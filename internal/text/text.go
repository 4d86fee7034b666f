// Package text keeps text from users, models and tools bounded and inert.
package text

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"github.com/charmbracelet/x/ansi"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads a file as editors save it: UTF-8, or whatever its byte order
// mark says, with either kind of line ending.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), data)
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), err
}

// Plain removes whatever a terminal would obey rather than show: escape
// sequences, control characters other than newline and tab, and the marks
// that reorder text.
func Plain(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(s, "\uFFFD")))
}

// Line returns the first line of s that is not blank, plain, and at most width cells wide.
func Line(s string, width int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(Plain(s)), "\n")
	return ansi.Truncate(strings.Join(strings.Fields(first), " "), width, "…")
}

// List joins the first few items and counts the rest.
func List(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Count writes a number with its noun: "1 step", "2 steps".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Duration writes a duration as people do: 30m, not 30m0s.
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug makes the first words of s into a name that is fit for a branch or a folder. It may be empty.
func Slug(s string) string {
	const longest = 40
	name := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(s), "-"), "-")
	if len(name) > longest {
		name = name[:cmp.Or(max(0, strings.LastIndexByte(name[:longest], '-')), longest)]
	}
	return name
}

// DidYouMean asks after the nearest known name that a word may be a slip for. It is empty if there is none.
func DidYouMean(word string, known []string) string {
	if len(known) == 0 || len(word) >= 50 {
		return ""
	}
	distance := func(name string) int { return levenshtein.ComputeDistance(word, name) }
	name := slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
	if name == word || distance(name) > 1+len(name)/5 {
		return ""
	}
	return fmt.Sprintf("Did you mean %q?", name)
}
