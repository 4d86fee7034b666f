package secret

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

const (
	// blockSize is the precision, in bytes, with which the positions of literals are recorded.
	blockSize = 32
	// denseSpan is the least amount of text that one window covers where literals are dense.
	denseSpan = 16 << 10
)

// searcher runs a regular expression only on the windows of a text that can contain a match, which it finds by
// searching for literals. For each byte, a regular expression takes about a hundred times as long as such a search.
type searcher struct {
	re *regexp.Regexp
	// required lists sets of lowercase literals, the rarest set first. Every match contains a literal of each set.
	required []literals
	// maxLen is the length of the longest match, in bytes.
	maxLen int
}

func newSearcher(source string) *searcher {
	re := regexp.MustCompile(source)
	tree, _ := syntax.Parse(source, syntax.Perl) // The source has just compiled, so it parses.
	// The empty literal occurs everywhere, so a pattern without any other required literal runs on all of the text.
	required := append(requiredLiterals(tree), literals{""})
	return &searcher{re: re, required: required, maxLen: longestMatch(tree)}
}

// matches yields the groups of each match in text. It may yield a match twice. lower must be lowerASCII(text).
// It also yields nil after each window, so that the caller can stop a long search.
func (s *searcher) matches(text, lower string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		for start, end := range s.windows(lower) {
			if !s.canMatch(lower[start:end]) {
				continue
			}
			window := text[start:end]
			for _, indexes := range s.re.FindAllStringSubmatchIndex(window, -1) {
				// The edge of a window looks like the end of the text, so a match there may be incomplete.
				// Another window contains all of it, unless it is too long for any window.
				from, to := indexes[0], indexes[1]
				atEdge := from == 0 && start > 0 || to == len(window) && end < len(text)
				if atEdge && to-from < maxMatchLen {
					continue
				}
				if !yield(submatches(window, indexes)) {
					return
				}
			}
			if !yield(nil) {
				return
			}
		}
	}
}

// canMatch reports whether a lowercase text contains a literal of each required set.
func (s *searcher) canMatch(lower string) bool {
	for _, set := range s.required {
		if !set.occurIn(lower) {
			return false
		}
	}
	return true
}

// submatches returns the text of each group, given the indexes that [regexp.Regexp.FindStringSubmatchIndex] returns.
func submatches(text string, indexes []int) []string {
	groups := make([]string, len(indexes)/2)
	for i := range groups {
		if start, end := indexes[2*i], indexes[2*i+1]; start >= 0 {
			groups[i] = text[start:end]
		}
	}
	return groups
}

// windows yields the start and the end of the text around the rarest literals. Every match lies inside a window.
// A window has a bounded size, and no byte is in more than three windows, so the search takes linear time.
func (s *searcher) windows(lower string) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		margin := s.maxLen + 1
		maxGap := 2*margin + blockSize
		maxSpan := max(4*margin, denseSpan)
		blocks := blocksWith(lower, s.required[0])
		for len(blocks) > 0 {
			// Blocks whose margins overlap share a window.
			n := 1
			for n < len(blocks) && blocks[n]-blocks[n-1] <= maxGap && blocks[n]-blocks[0] < maxSpan {
				n++
			}
			if !yield(max(0, blocks[0]-margin), min(len(lower), blocks[n-1]+blockSize+margin)) {
				return
			}
			blocks = blocks[n:]
		}
	}
}

// blocksWith returns the sorted offsets of the blocks in which a literal of the set starts.
func blocksWith(text string, set literals) []int {
	var blocks []int
	for _, literal := range set {
		for offset := 0; offset < len(text); offset += blockSize {
			i := strings.Index(text[offset:], literal)
			if i < 0 {
				break
			}
			offset += i - i%blockSize
			blocks = append(blocks, offset)
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

// lowerASCII returns text with its ASCII letters in lowercase. Unlike [strings.ToLower], it preserves byte offsets.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		lower[i] = lowercaseTable[b]
	}
	return string(lower)
}

// lowercaseTable maps each byte to its ASCII lowercase. On random text, a lookup is faster than a branch.
var lowercaseTable = func() (table [256]byte) {
	for i := range table {
		table[i] = byte(i)
		if 'A' <= i && i <= 'Z' {
			table[i] += 'a' - 'A'
		}
	}
	return table
}()
