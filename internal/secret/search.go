package secret

import (
	"cmp"
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxReach bounds a match whose pattern does not. The longest credentials, private keys, take a few kilobytes.
	maxReach = 64 << 10
	// blockSize is the precision with which the places of literals are noted.
	blockSize = 32
	// minSpan is how much text is searched at once where literals are dense.
	minSpan = 16 << 10
	// maxLiterals bounds the spellings that are listed for a part of a pattern.
	maxLiterals = 32
)

// searcher runs a regular expression only on those parts of a text that can hold a match. A regular expression takes
// about a hundred times as long for a byte as the search for a literal does.
type searcher struct {
	re *regexp.Regexp
	// needs lists sets of lowercase literals, the rarest set first. Every match holds a literal of each set.
	needs []literals
	// reach is the length of the longest match, in bytes.
	reach int
}

// literals are alternatives.
type literals []string

func (l literals) shortest() int {
	return len(slices.MinFunc(l, func(a, b string) int { return len(a) - len(b) }))
}

func (l literals) occurIn(text string) bool {
	return slices.ContainsFunc(l, func(literal string) bool { return strings.Contains(text, literal) })
}

func newSearcher(source string) *searcher {
	re := regexp.MustCompile(source)
	tree, _ := syntax.Parse(source, syntax.Perl) // It has just been compiled.
	// The empty literal occurs everywhere, so a pattern with no other is run on all of the text.
	return &searcher{re: re, needs: append(required(tree), literals{""}), reach: width(tree)}
}

// matches yields the submatches of each match in text, some of them twice. lower is text as [lowerASCII] returns it.
// It yields nil after each part that it has searched, so that the caller can stop.
func (s *searcher) matches(text, lower string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for start, end := range s.windows(lower) {
			if !s.canMatch(lower[start:end]) {
				continue
			}
			window := text[start:end]
			for _, at := range s.re.FindAllStringSubmatchIndex(window, -1) {
				// The edge of a window looks like the end of the text. Another window has the whole of such a match.
				cut := at[0] == 0 && start > 0 || at[1] == len(window) && end < len(text)
				if (!cut || at[1]-at[0] >= maxReach) && !yield(submatches(window, at)) {
					return
				}
			}
			if !yield(nil) {
				return
			}
		}
	}
}

func (s *searcher) canMatch(lower string) bool {
	return !slices.ContainsFunc(s.needs, func(need literals) bool { return !need.occurIn(lower) })
}

func submatches(text string, at []int) []string {
	groups := make([]string, len(at)/2)
	for i := range groups {
		if at[2*i] >= 0 {
			groups[i] = text[at[2*i]:at[2*i+1]]
		}
	}
	return groups
}

// windows yields the start and the end of the text around the rarest literals. Every match lies inside a window.
// A window has a bounded size, and no byte is in more than three, so the search takes linear time.
func (s *searcher) windows(lower string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		blocks, margin := blocksWith(lower, s.needs[0]), s.reach+1
		for len(blocks) > 0 {
			n := 1
			for n < len(blocks) && blocks[n]-blocks[n-1] <= 2*margin+blockSize && blocks[n]-blocks[0] < max(4*margin, minSpan) {
				n++
			}
			if !yield(max(0, blocks[0]-margin), min(len(lower), blocks[n-1]+blockSize+margin)) {
				return
			}
			blocks = blocks[n:]
		}
	}
}

// blocksWith returns the offsets of the blocks in which one of some literals starts, in order.
func blocksWith(text string, set literals) (blocks []int) {
	for _, literal := range set {
		for from := 0; from < len(text); from += blockSize {
			i := strings.Index(text[from:], literal)
			if i < 0 {
				break
			}
			from += i - i%blockSize
			blocks = append(blocks, from)
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

// required returns sets of literals, the rarest set first, such that every match holds a literal of each set.
func required(re *syntax.Regexp) (needs []literals) {
	switch all := spellings(re); {
	case all != nil:
		needs = []literals{all}
	case re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		return required(re.Sub[0])
	case re.Op == syntax.OpAlternate:
		var either literals
		for _, sub := range re.Sub {
			inner := required(sub)
			if len(inner) == 0 {
				return nil
			}
			either = append(either, inner[0]...)
		}
		needs = []literals{either}
	case re.Op == syntax.OpConcat:
		sofar := literals{""}
		for _, sub := range re.Sub {
			next := spellings(sub)
			if longer := product(sofar, next); longer != nil {
				sofar = longer
				continue
			}
			needs = append(needs, sofar)
			if sofar = next; next == nil {
				needs, sofar = append(needs, required(sub)...), literals{""}
			}
		}
		needs = append(needs, sofar)
	}
	needs = slices.DeleteFunc(needs, func(l literals) bool { return l.shortest() == 0 })
	slices.SortStableFunc(needs, func(a, b literals) int { return cmp.Or(b.shortest()-a.shortest(), len(a)-len(b)) })
	return needs
}

// spellings returns all that a pattern matches, in lowercase, or nil if that is too much to list.
func spellings(re *syntax.Regexp) (all literals) {
	switch re.Op {
	case syntax.OpLiteral:
		return literals{lowerASCII(string(re.Rune))}
	case syntax.OpEmptyMatch, syntax.OpWordBoundary, syntax.OpNoWordBoundary, syntax.OpBeginText, syntax.OpEndText:
		return literals{""}
	case syntax.OpCapture:
		return spellings(re.Sub[0])
	case syntax.OpCharClass:
		const few = 4
		for i := 0; i < len(re.Rune); i += 2 {
			for r := re.Rune[i]; r <= re.Rune[i+1]; r++ {
				if all = append(all, lowerASCII(string(r))); len(all) > few {
					return nil
				}
			}
		}
	case syntax.OpConcat:
		all = literals{""}
		for _, sub := range re.Sub {
			all = product(all, spellings(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			some := spellings(sub)
			if all = append(all, some...); some == nil || len(all) > maxLiterals {
				return nil
			}
		}
	default:
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// product returns each of a followed by each of b, or nil if there are too many.
func product(a, b literals) (all literals) {
	if len(a)*len(b) > maxLiterals {
		return nil
	}
	for _, first := range a {
		for _, second := range b {
			all = append(all, first+second)
		}
	}
	return all
}

// width returns the length in bytes of the longest match of a pattern, up to maxReach.
func width(re *syntax.Regexp) (n int) {
	switch re.Op {
	case syntax.OpLiteral:
		n = len(string(re.Rune))
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		if n = 1; len(re.Rune) == 0 || re.Rune[len(re.Rune)-1] > unicode.MaxASCII {
			n = utf8.UTFMax
		}
	case syntax.OpStar, syntax.OpPlus:
		n = maxReach
	case syntax.OpRepeat:
		if n = re.Max * width(re.Sub[0]); re.Max < 0 {
			n = maxReach
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			n = max(n, width(sub))
		}
	default:
		for _, sub := range re.Sub {
			n += width(sub)
		}
	}
	return min(n, maxReach)
}

// lowerASCII returns text with its ASCII letters in lowercase. Unlike [strings.ToLower], it moves no byte.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		lower[i] = lowercase[b]
	}
	return string(lower)
}

var lowercase = func() (table [256]byte) {
	for i := range table {
		if table[i] = byte(i); 'A' <= i && i <= 'Z' {
			table[i] += 'a' - 'A'
		}
	}
	return table
}()
