// Package text formats text for terminals and forges. It limits the size of untrusted text from users, models and
// tools, and makes that text safe to display.
package text

import (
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

// Decode converts the content of a text file to UTF-8 with Unix line endings. The file is UTF-8, unless its byte order
// mark says otherwise.
func Decode(data []byte) (string, error) {
	decoded, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), data)
	return strings.ReplaceAll(string(decoded), "\r\n", "\n"), err
}

// StripControl removes whatever a terminal would obey rather than show: escape
// sequences, control characters other than newline and tab, and the marks
// that reorder text.
func StripControl(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, ansi.Strip(strings.ToValidUTF8(s, "\uFFFD")))
}

// FirstLine returns the first line of s that is not blank, without control characters or repeated spaces. It truncates
// the line to width terminal cells.
func FirstLine(s string, width int) string {
	first, _, _ := strings.Cut(strings.TrimSpace(StripControl(s)), "\n")
	return ansi.Truncate(strings.Join(strings.Fields(first), " "), width, "…")
}

// List joins the first few items with commas, and says how many more there are.
func List(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Count formats a number with its noun: "1 step", "2 steps".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Duration formats a duration without trailing zero units: "30m" rather than "30m0s".
func Duration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// Slug turns the first words of s into a name for a branch or a directory. The result may be empty.
func Slug(s string) string {
	const longest = 40
	name := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(s), "-"), "-")
	if len(name) > longest {
		name = name[:longest]
		if dash := strings.LastIndexByte(name, '-'); dash > 0 {
			name = name[:dash]
		}
	}
	return name
}

// DidYouMean returns a question that suggests the known name for which word is most likely a typo. It returns "" if no
// name is close enough.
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
