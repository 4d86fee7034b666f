package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"pawl/internal/text"
)

func TestPlainLeavesNothingForATerminalToObey(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[31mred\x1b[0m\tb\n": "ared\tb\n", "x\x1b]52;c;eA==\x07y": "xy", "over\rwrite\x08": "overwrite",
		"\u009b2J\u202eevil": "2Jevil", "Привет 世界": "Привет 世界", "bad\xff": "bad\uFFFD",
	} {
		if got := text.Plain(in); got != want {
			t.Errorf("Plain(%q) = %q, want %q", in, got, want)
		}
	}
}

func TestClipperKeepsHeadAndTailHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOf(rapid.StringMatching(`[a-z]{0,50}`)).Draw(t, "parts")
		c, whole := text.NewClipper(20), strings.Join(parts, "")
		for _, part := range parts {
			_, _ = c.Write([]byte(part))
		}
		got := c.String()
		if c.Clipped() != (len(whole) > 20) || !c.Clipped() && got != whole {
			t.Fatalf("%q came out as %q", whole, got)
		}
		if c.Clipped() && (!strings.HasPrefix(got, whole[:10]+"\n[") || !strings.HasSuffix(got, "]\n"+whole[len(whole)-10:])) {
			t.Fatalf("%q came out as %q", whole, got)
		}
	})
	if got := text.Clip(strings.Repeat("я", 100), 22); !utf8.ValidString(got) {
		t.Errorf("a cut left %q", got)
	}
}

func TestFenceCannotBeClosedFromInside(t *testing.T) {
	if got, want := text.Fence("```\nout\n"), "``````\n```\nout\n``````"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
