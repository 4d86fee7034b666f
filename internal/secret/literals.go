package secret

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file analyzes regular expressions for a [searcher].

const (
	// maxMatchLen is the assumed length of the longest match of a pattern that has no limit.
	// The longest credentials, private keys, have a few kilobytes.
	maxMatchLen = 64 << 10
	// maxLiterals is the largest number of strings that a part of a pattern is expanded into.
	maxLiterals = 32
	// maxClassSize is the size of the largest character class that is expanded.
	maxClassSize = 4
)

// literals is a set of alternative strings.
type literals []string

// minLen returns the length of the shortest literal. The set must not be empty.
func (l literals) minLen() int {
	return len(slices.MinFunc(l, func(a, b string) int { return len(a) - len(b) }))
}

// occurIn reports whether text contains any of the literals.
func (l literals) occurIn(text string) bool {
	return slices.ContainsFunc(l, func(literal string) bool { return strings.Contains(text, literal) })
}

// requiredLiterals returns sets of lowercase literals such that every match of re contains a literal of each set.
// The rarest set comes first, which is taken to be the set with the longest literals, and then the fewest.
func requiredLiterals(re *syntax.Regexp) []literals {
	var sets []literals
	switch all := expand(re); {
	case all != nil:
		sets = []literals{all}
	case re.Op == syntax.OpCapture, re.Op == syntax.OpPlus, re.Op == syntax.OpRepeat && re.Min > 0:
		return requiredLiterals(re.Sub[0])
	case re.Op == syntax.OpAlternate:
		sets = requiredByAny(re.Sub)
	case re.Op == syntax.OpConcat:
		sets = requiredBySequence(re.Sub)
	}
	// A set with the empty literal occurs in every text.
	sets = slices.DeleteFunc(sets, func(set literals) bool { return set.minLen() == 0 })
	slices.SortStableFunc(sets, func(a, b literals) int { return cmp.Or(b.minLen()-a.minLen(), len(a)-len(b)) })
	return sets
}

// requiredByAny returns the union of the rarest set of each alternative, or nil if an alternative requires nothing.
func requiredByAny(alternatives []*syntax.Regexp) []literals {
	var union literals
	for _, alternative := range alternatives {
		sets := requiredLiterals(alternative)
		if len(sets) == 0 {
			return nil
		}
		union = append(union, sets[0]...)
	}
	return []literals{union}
}

// requiredBySequence returns the sets that consecutive parts of a pattern require.
// It joins neighboring parts for as long as possible, because longer literals are rarer.
func requiredBySequence(parts []*syntax.Regexp) []literals {
	var sets []literals
	current := literals{""}
	for _, part := range parts {
		next := expand(part)
		if joined := product(current, next); joined != nil {
			current = joined
			continue
		}
		sets = append(sets, current)
		if next != nil {
			current = next
			continue
		}
		sets = append(sets, requiredLiterals(part)...)
		current = literals{""}
	}
	return append(sets, current)
}

// expand returns all strings that re matches, in lowercase, or nil if there are too many.
func expand(re *syntax.Regexp) literals {
	var all literals
	switch re.Op {
	case syntax.OpLiteral:
		return literals{lowerASCII(string(re.Rune))}
	case syntax.OpEmptyMatch, syntax.OpWordBoundary, syntax.OpNoWordBoundary, syntax.OpBeginText, syntax.OpEndText:
		return literals{""}
	case syntax.OpCapture:
		return expand(re.Sub[0])
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			for r := bounds[0]; r <= bounds[1]; r++ {
				all = append(all, lowerASCII(string(r)))
				if len(all) > maxClassSize {
					return nil
				}
			}
		}
	case syntax.OpConcat:
		all = literals{""}
		for _, sub := range re.Sub {
			all = product(all, expand(sub))
		}
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			expanded := expand(sub)
			all = append(all, expanded...)
			if expanded == nil || len(all) > maxLiterals {
				return nil
			}
		}
	default:
		return nil
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// product returns each literal of a followed by each literal of b. It returns nil if there would be too many, or if
// either set is nil.
func product(a, b literals) literals {
	if len(a)*len(b) > maxLiterals {
		return nil
	}
	var all literals
	for _, first := range a {
		for _, second := range b {
			all = append(all, first+second)
		}
	}
	return all
}

// longestMatch returns the length in bytes of the longest match of re, up to maxMatchLen.
func longestMatch(re *syntax.Regexp) int {
	var n int
	switch re.Op {
	case syntax.OpLiteral:
		n = len(string(re.Rune))
	case syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		if onlyASCII := len(re.Rune) > 0 && re.Rune[len(re.Rune)-1] <= unicode.MaxASCII; onlyASCII {
			return 1
		}
		return utf8.UTFMax
	case syntax.OpStar, syntax.OpPlus:
		return maxMatchLen
	case syntax.OpRepeat:
		if re.Max < 0 {
			return maxMatchLen
		}
		n = re.Max * longestMatch(re.Sub[0])
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			n = max(n, longestMatch(sub))
		}
	default:
		for _, sub := range re.Sub {
			n += longestMatch(sub)
		}
	}
	return min(n, maxMatchLen)
}
