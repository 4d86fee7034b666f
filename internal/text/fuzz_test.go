package text

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/yuin/goldmark/ast"
	textunicode "golang.org/x/text/encoding/unicode"
)

var markdownSeeds = []string{
	"", "plain words", "@a closes #1 [skip ci]\n/merge",
	"<b>x</b> ![a](b) [c](d) <https://example.com>",
	"```go\n@a <b>\n```\n~~~\nopen",
	"# a\n> *b* _c_ `d` ``e`f``\n- g\n\n    h", "| a |\n|-|\n| `x|@a` |",
	"\x1b[31mred\x1b]0;title\a\r\n\u202e\xff", "a\n===\n&#64;b \\<c>",
}

// firstOf returns the first node in the Markdown that has one of the given kinds, or nil.
func firstOf(markdown string, kinds ...ast.NodeKind) (found ast.Node) {
	_ = ast.Walk(parse(markdown), func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if slices.Contains(kinds, node.Kind()) {
			found = node
			return ast.WalkStop, nil
		}
		return ast.WalkContinue, nil
	})
	return found
}

func addMarkdown(f *testing.F, more ...string) {
	for _, s := range slices.Concat(markdownSeeds, more) {
		f.Add(s)
	}
}

func FuzzDecode(f *testing.F) {
	addMarkdown(f)
	f.Fuzz(func(t *testing.T, s string) {
		clean := strings.NewReplacer("\r", "", "\ufeff", "").Replace(strings.ToValidUTF8(s, "?"))
		windows := strings.ReplaceAll(clean, "\n", "\r\n")
		wide, _ := textunicode.UTF16(textunicode.LittleEndian, textunicode.UseBOM).NewEncoder().String(windows)
		for _, saved := range []string{clean, windows, "\ufeff" + windows, wide} {
			if got, err := Decode([]byte(saved)); got != clean || err != nil {
				t.Errorf("%q reads as %q, %v", saved, got, err)
			}
		}
	})
}

func FuzzStripControl(f *testing.F) {
	addMarkdown(f)
	f.Fuzz(func(t *testing.T, s string) {
		got := StripControl(s)
		obeyed := func(r rune) bool { return r != '\n' && r != '\t' && unicode.IsControl(r) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, obeyed) || StripControl(got) != got {
			t.Errorf("%q gave %q, and then %q", s, got, StripControl(got))
		}
		if line := FirstLine(s, 20); !utf8.ValidString(line) || strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("%q gave the line %q", s, line)
		}
	})
}

func FuzzTruncateMiddle(f *testing.F) {
	f.Add("short", uint8(100), uint8(1))
	f.Add("жжжжжжжжжж and a tail", uint8(7), uint8(3))
	f.Fuzz(func(t *testing.T, s string, limit, chunk uint8) {
		c := NewHeadTailBuffer(int(limit))
		for part := range slices.Chunk([]byte(s), int(chunk)+1) {
			_, _ = c.Write(part)
		}
		const longestNotice = 40
		got := c.String()
		switch {
		case got != TruncateMiddle(s, int(limit)):
			t.Errorf("in pieces it is %q, and at once %q", got, TruncateMiddle(s, int(limit)))
		case !utf8.ValidString(got), utf8.RuneCountInString(got) > int(limit)+longestNotice:
			t.Errorf("a limit of %d gave %q", limit, got)
		case !c.Truncated() && got != strings.ToValidUTF8(s, "\uFFFD"):
			t.Errorf("nothing is said to be missing from %q", got)
		}
	})
}

func FuzzSanitize(f *testing.F) {
	addMarkdown(f)
	command := regexp.MustCompile(`(?im)\b(closes|fixes|resolves):? +#\d|^ */\w+( |$)`)
	inTitle := regexp.MustCompile(`(?i)(^|\s)@\w|\[skip ci\]`)
	visible := strings.NewReplacer(zeroWidthSpace, "").Replace
	f.Fuzz(func(t *testing.T, s string) {
		title, post := SanitizePlainText(s), SanitizeMarkdown(s)
		if visible(title) != visible(StripControl(s)) || command.MatchString(title) || inTitle.MatchString(title) {
			t.Errorf("%q gave the title %q", s, title)
		}
		if command.MatchString(post) || firstOf(post, ast.KindRawHTML, ast.KindHTMLBlock, ast.KindImage) != nil {
			t.Errorf("%q gave the post %q", s, post)
		}
	})
}

func FuzzTruncateMarkdown(f *testing.F) {
	for _, s := range markdownSeeds {
		f.Add(s, uint8(20))
	}
	f.Fuzz(func(t *testing.T, s string, limit uint8) {
		got := TruncateMarkdown(SanitizeMarkdown(s), int(limit))
		if last := parse(got + "\n\n# end").LastChild(); !utf8.ValidString(got) || last.Kind() != ast.KindHeading {
			t.Errorf("%q gave %q, which leaves a code block open", s, got)
		}
	})
}

func FuzzEscapeMarkdown(f *testing.F) {
	addMarkdown(f, "a\n-", "> a\n> =", "1. - # a", "<<img src=a>", "__init__")
	f.Fuzz(func(t *testing.T, s string) {
		got := EscapeMarkdown(s)
		node := firstOf(got, ast.KindLink, ast.KindImage, ast.KindRawHTML, ast.KindHTMLBlock,
			ast.KindHeading, ast.KindEmphasis, ast.KindFencedCodeBlock)
		if node != nil {
			t.Errorf("%q gave %q, which has a %s", s, got, node.Kind())
		}
	})
}

func FuzzCodeSpan(f *testing.F) {
	addMarkdown(f)
	f.Fuzz(func(t *testing.T, s string) {
		if block := parse(CodeBlock(s)); block.ChildCount() != 1 || block.FirstChild().Kind() != ast.KindFencedCodeBlock {
			t.Errorf("%q is not one block", CodeBlock(s))
		}
		line := parse("a " + CodeSpan(s)).FirstChild()
		if StripControl(s) != "" && (line.ChildCount() != 2 || line.LastChild().Kind() != ast.KindCodeSpan) {
			t.Errorf("%q is not one span", CodeSpan(s))
		}
	})
}
