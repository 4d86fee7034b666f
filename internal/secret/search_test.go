package secret

import (
	"context"
	"encoding/base64"
	"errors"
	"maps"
	"math/rand/v2"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"
	"time"
)

// token is made up. It is split in two so that secret scanners do not report this file.
const token = "ghp_" + "Zq7Rk2Lm9Xw4Tb8Vn3Hc6Jd1Fs5Gy0PeUaOi"

func base64Text(size int) string {
	data := make([]byte, size*3/4)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // This reader never fails.
	return base64.StdEncoding.EncodeToString(data)
}

func repeated(text string, size int) string { return strings.Repeat(text, size/len(text)) }

func prose(size int) string {
	return repeated("It was a bright cold day, and the old man walked to the harbour to look at the boats.\n", size)
}

// keywords returns the worst input, which makes every rule search all of the text.
func keywords(size int) string {
	var all []string
	for _, r := range rules().Rules {
		all = append(all, r.Keywords...)
	}
	return repeated(strings.Join(all, " = ")+"\n", size)
}

// example returns a random text that a pattern is likely to match.
func example(random *rand.Rand, re *syntax.Regexp) string {
	var out strings.Builder
	times := func(n int) {
		for range n {
			out.WriteString(example(random, re.Sub[0]))
		}
	}
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 && random.IntN(2) == 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpCharClass:
		for {
			i := 2 * random.IntN(len(re.Rune)/2)
			if low, high := re.Rune[i], min(re.Rune[i+1], '~'); low <= high {
				return string(low + random.Int32N(high-low+1))
			}
		}
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpAlternate:
		return example(random, re.Sub[random.IntN(len(re.Sub))])
	case syntax.OpQuest:
		times(random.IntN(2))
	case syntax.OpStar, syntax.OpPlus:
		times(1 + random.IntN(40))
	case syntax.OpRepeat:
		times(re.Min + random.IntN(2)*max(0, re.Max-re.Min))
	default:
		for _, sub := range re.Sub {
			out.WriteString(example(random, sub))
		}
	}
	return out.String()
}

func TestSearcherFindsTheSameMatchesAsItsRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, r := range rules().Rules {
		tree, err := syntax.Parse(r.Regex, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		var lines []string
		for range 8 {
			lines = append(lines, strings.Repeat("\xffİ, ", random.IntN(150)), example(random, tree))
		}
		text := strings.Join(lines, "\n")
		s := newSearcher(r.Regex)
		got, want := map[string]bool{}, map[string]bool{}
		for match := range s.matches(text, lowerASCII(text)) {
			if match != nil {
				got[match[0]] = true
			}
		}
		for _, match := range s.re.FindAllString(text, -1) {
			want[match] = true
		}
		if len(want) == 0 || !maps.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", r.ID, got, want)
		}
	}
}

// The time of a scan depends on how much text the regular expressions read.
// On base64, all of them together must read less than the text's length.
func TestRegexpsReadLittleOfBase64(t *testing.T) {
	lower := lowerASCII(base64Text(2 << 20))
	searched := 0
	for _, r := range rules().Rules {
		if !r.Keywords.occurIn(lower) {
			continue
		}
		s := newSearcher(r.Regex)
		for start, end := range s.windows(lower) {
			if s.canMatch(lower[start:end]) {
				searched += end - start
			}
		}
	}
	if searched > len(lower) {
		t.Errorf("regular expressions read %d bytes of %d", searched, len(lower))
	}
}

func TestTokenIsFoundAnywhereInBase64(t *testing.T) {
	text := base64Text(320 << 10)
	for _, at := range []int{0, 1, denseSpan - 9, 300_001, len(text)} {
		found, err := Find(t.Context(), "blob.txt", text[:at]+token+text[at:])
		if err != nil || !slices.Contains(found, Finding{"github-pat", token}) {
			t.Errorf("at %d: found %v, %v", at, found, err)
		}
	}
}

func TestFindStopsWhenCanceled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Find(ctx, "a", keywords(64<<10)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkFind reports the time for each kind of text as a multiple of that for as much prose.
func BenchmarkFind(b *testing.B) {
	for _, input := range []struct {
		name string
		text func(int) string
		size int
	}{
		{"base64 2MB", base64Text, 2 << 20},
		{"base64 8MB", base64Text, 8 << 20},
		{"keywords 256KB", keywords, 256 << 10},
		{"keywords 1MB", keywords, 1 << 20},
	} {
		b.Run(input.name, func(b *testing.B) {
			texts := [2]string{input.text(input.size), prose(input.size)}
			var spent [2]time.Duration
			for b.Loop() {
				for i, text := range texts {
					start := time.Now()
					if _, err := Find(b.Context(), "a", text); err != nil {
						b.Fatal(err)
					}
					spent[i] += time.Since(start)
				}
			}
			b.ReportMetric(float64(spent[0])/float64(spent[1]), "x-prose")
		})
	}
}
