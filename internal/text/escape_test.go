package text

import (
	"slices"
	"strings"
	"testing"
)

func TestEscapesAreRemovedWhereverAStreamIsSplit(t *testing.T) {
	for input, want := range map[string]string{
		"\x1b[1;31mFAIL\x1b[0m é\r\n":                   "FAIL é\r\n",
		"\x1b[2K\x1b[1Aok\x1b(B\x1b[m":                  "ok",
		"\x1b]8;;file:///a\x1b\\a.go\x1b]8;;\x1b\\ end": "a.go end",
		"\x1b]0;title\atext":                            "text",
		"\x1b]never ended\nnext line":                   "\x1b]never ended\nnext line",
		"a lone \x1b":                                   "a lone \x1b",
	} {
		if got := StripEscapes(input); got != want {
			t.Errorf("StripEscapes(%q) = %q, want %q", input, got, want)
		}
		for size := 1; size <= len(input); size++ {
			var got strings.Builder
			filter := NewEscapeFilter(&got)
			for chunk := range slices.Chunk([]byte(input), size) {
				if n, err := filter.Write(chunk); n != len(chunk) || err != nil {
					t.Fatalf("Write = %d, %v", n, err)
				}
			}
			if err := filter.Flush(); err != nil || got.String() != want {
				t.Errorf("%q in writes of %d gives %q, %v, want %q", input, size, got.String(), err, want)
			}
		}
	}
}
