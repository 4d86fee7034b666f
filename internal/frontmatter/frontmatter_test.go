package frontmatter_test

import (
	"strings"
	"testing"

	"pawl/internal/frontmatter"
)

func TestString(t *testing.T) {
	for header, want := range map[string]string{
		"a-b: plain":                    "plain",
		"A_B: >\n  Two\n  lines":        "Two lines",
		"aB: Use when: it fails":        "Use when: it fails",
		"a-b: [version] [channel]":      "[version] [channel]",
		`a-b: "Say "hi" first"`:         `Say "hi" first`,
		"a-b:tight\nc: d":               "tight",
		"a-b: first\na-b: second":       "second",
		"c: &n named\na-b: *n":          "named",
		"c: [open\na-b: 'after' # note": "after",
		"a-b: \x1b[31mred\x1b[0m":       "red",
		"a-b: null":                     "",
		"c:\n  a-b: nested":             "",
	} {
		if got := frontmatter.Parse(header).String("a-b"); got != want {
			t.Errorf("%q: got %q, want %q", header, got, want)
		}
	}
}

func TestList(t *testing.T) {
	for value, want := range map[string]string{
		"Read, Bash(a, b)":        "Read|Bash(a, b)",
		"[a, 'b, c']":             "a|b|c",
		"*.go,**/*.{js,ts}":       "*.go|**/*.{js,ts}",
		"[*.go, \"b\"]":           "*.go|b",
		`"a", "b"`:                "a|b",
		"\n  - **/*.go\n  - 'b'":  "**/*.go|b",
		"\n  - src/**\n  - doc/*": "src/**|doc/*",
		"[]":                      "",
	} {
		fields := frontmatter.Parse("key: " + value + "\nother: x")
		if got := strings.Join(fields.List("key"), "|"); got != want || !fields.Has("key") {
			t.Errorf("%q: got %q, want %q", value, got, want)
		}
	}
}

func TestAMistakeDoesNotHideARestriction(t *testing.T) {
	fields := frontmatter.Parse("hint: [a] [b]\nlocked: True\nopen: false\n\tstray")
	if !fields.Bool("locked") || fields.Bool("open") || !fields.Malformed("hint") || fields.Malformed("locked") {
		t.Errorf("got %+v", fields)
	}
}
