package text

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestSanitizedTextTriggersNothingOnAForge(t *testing.T) {
	live := regexp.MustCompile(
		`(?im)(^|\W)(@|&#64;)\w|(closes|fixes|resolved)[*:]* +(\S*#\d|http|GH-\d)|^ */merge|\[skip ci\]`)
	for _, s := range []string{
		"@someone", "see @scope/pkg", "_@a_ (@b) \\@c &#64;d", "closes other/repo#1", "Fixes: #2",
		"**Resolved** GH-3", "@@a",
		"fixes https://example.com/a/b/issues/4", "a\n/merge", "a\r/merge now", "  /merge", "```\n/merge\ncloses #1\n```",
		"<div>\n`x\n\n@a `y`", "| a |\n|-|\n| `x|@a` |",
	} {
		for _, got := range []string{SanitizePlainText(s), SanitizeMarkdown(s)} {
			visible := strings.NewReplacer(zeroWidthSpace, "", "\n", "").Replace(got)
			if live.MatchString(got) || visible != strings.NewReplacer("\r", "", "\n", "").Replace(s) {
				t.Errorf("%q gave %q", s, got)
			}
		}
	}
	got := SanitizePlainText("[skip ci]") + SanitizeMarkdown("<!-- x --> ![a](b) <img>")
	if strings.Count(got, zeroWidthSpace) != 4 {
		t.Errorf("got %q", got)
	}
	for _, s := range []string{
		"run `npm install @scope/pkg@1`", "```\n@decorator\n<a>\n```",
		"a@example.com, /usr/bin, see #1, a fix for it, 1 < 2",
		"Fixes UTF-8, see https://example.com/@scope/pkg",
	} {
		if got := SanitizeMarkdown(s); got != s {
			t.Errorf("%q became %q", s, got)
		}
	}
}

func TestTruncatedMarkdownLeavesNoCodeBlockOpen(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := []string{"```", "````go", "~~~", "\n", "\n", "ж", " ", "> ", "- ", "@a", "<b>", "`"}
		s := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "parts"), "")
		got := TruncateMarkdown(SanitizeMarkdown(s), rapid.IntRange(1, 30).Draw(t, "limit"))
		if last := parse(got + "\n\n# end").LastChild(); !utf8.ValidString(got) || last.Kind().String() != "Heading" {
			t.Fatalf("%q gave %q", s, got)
		}
	})
}

func TestEscapeMarkdown(t *testing.T) {
	got := EscapeMarkdown("# a_b _c_ *d* [e](f) <g> `<h>` `i")
	if want := "\\# a_b \\_c\\_ \\*d\\* \\[e](f) \\<g> `<h>` \\`i"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHiddenTextIsRemoved(t *testing.T) {
	got := StripHidden("Fix <!-- and `more` -->it\U000E0041.\n\n[//]: # (x)\n`<!-- a -->`\n\n<!-- the rest")
	if want := "Fix it.\n\n\n`<!-- a -->`"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
