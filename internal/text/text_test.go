package text_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"pawl/internal/text"
)

func TestControlCharactersAreRemoved(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[31mred\x1b[0m\tb\n": "ared\tb\n", "x\x1b]52;c;eA==\x07y": "xy", "over\rwrite\x08": "overwrite",
		"\u009b2J\u202eevil": "2Jevil", "Привет 世界": "Привет 世界", "bad\xff": "bad\uFFFD",
	} {
		if got := text.StripControl(in); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
}

func TestHeadAndTailAreKeptHoweverTheInputIsSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,50}`)).Draw(t, "parts")
		c := text.NewHeadTailBuffer(20)
		whole := strings.Join(parts, "")
		for _, part := range parts {
			_, _ = c.Write([]byte(part))
		}
		got := c.String()
		if c.Truncated() != (len(whole) > 20) || !c.Truncated() && got != whole {
			t.Fatalf("%q came out as %q", whole, got)
		}
		if c.Truncated() && (!strings.HasPrefix(got, whole[:10]+"\n[") ||
			!strings.HasSuffix(got, "]\n"+whole[len(whole)-10:])) {
			t.Fatalf("%q came out as %q", whole, got)
		}
	})
	if got := text.TruncateMiddle(strings.Repeat("я", 100), 22); !utf8.ValidString(got) {
		t.Errorf("a cut left %q", got)
	}
}

func TestCodeBlockCannotBeClosedFromInside(t *testing.T) {
	if got, want := text.CodeBlock("```\nout\n"), "``````\n```\nout\n``````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFormatting(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{text.FirstLine("\n  one   two three\nfour", 9), "one two …"},
		{text.List(strings.Split("abcdefghij", "")), "a, b, c, d, e, f, g, h and 2 more"},
		{text.Count(1, "step") + ", " + text.Count(0, "step"), "1 step, 0 steps"},
		{text.Duration(2*time.Hour) + ", " + text.Duration(90*time.Minute), "2h, 1h30m"},
		{text.Slug("Does it change only what the task really asks for?"), "does-it-change-only-what-the-task"},
		{text.Slug(strings.Repeat("a", 50)), strings.Repeat("a", 40)},
		{text.DidYouMean("budgte", []string{"base", "budget"}), `Did you mean "budget"?`},
		{text.DidYouMean("other", []string{"base", "budget"}), ""},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
