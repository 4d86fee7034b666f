package mutation

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/toolchain"
)

// operatorSwaps apply to every language. A comparison is inverted and not shifted, as from < to <=, because a test can
// seldom tell the two apart at the edge of a range.
var operatorSwaps = map[string]string{
	"==": "!=", "!=": "==", "===": "!==", "!==": "===",
	"<": ">=", ">": "<=", "<=": ">", ">=": "<",
	"+": "-", "-": "+", "*": "+", "/": "*", "%": "*",
	"+=": "-=", "-=": "+=",
}

const (
	// filler stands in for each byte that is not code.
	filler = "~"
	// lookaround is the number of bytes on each side of an operator that decide whether it can be swapped.
	lookaround = 20
)

var (
	startsWithZero = regexp.MustCompile(`^0($|[^\w.])`)
	// endsWithoutOperand matches text that ends in a keyword, or in the start of a number's exponent.
	endsWithoutOperand = toolchain.Regexp(`\b\d[\d._]*[eE]$|\b%s ?$`,
		func(t *toolchain.Toolchain) []string { return t.Source.Keywords })
)

// lexer knows just enough about a language to find the operators in its code.
type lexer struct {
	nonCode *regexp.Regexp
	// token matches the words that have a swap, the start of a returned number or string, and every operator.
	token *regexp.Regexp
	swaps map[string]string
}

// lexers holds a lexer for each toolchain that describes its syntax.
var lexers = sync.OnceValue(func() map[*toolchain.Toolchain]*lexer {
	all := map[*toolchain.Toolchain]*lexer{}
	for _, t := range toolchain.All() {
		if t.Source.NonCode != "" {
			all[t] = newLexer(t.Source)
		}
	}
	return all
})

func newLexer(rules toolchain.SourceRules) *lexer {
	// The longest words come first, so that "is not" wins over "is".
	words := slices.SortedFunc(maps.Keys(rules.Swaps), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	})
	var tokens []string
	for _, word := range words {
		if strings.ToLower(word) != strings.ToUpper(word) { // It has a letter, and so is not an operator.
			tokens = append(tokens, `\b`+regexp.QuoteMeta(word)+`\b`)
		}
	}
	tokens = append(tokens, `\breturn +(?:\d+\b|["'])`, `[-+*/%<>=!&|]+`)
	return &lexer{
		nonCode: regexp.MustCompile(rules.NonCode),
		token:   regexp.MustCompile(strings.Join(tokens, "|")),
		swaps:   rules.Swaps,
	}
}

// Find returns every mutant of a file, in order. A file in a language whose syntax is not known has one mutant, which
// empties it.
func Find(file, source string) []Mutant {
	l := lexers()[toolchain.ForSource(file)]
	if l == nil {
		return []Mutant{emptied(file, source)}
	}
	code := l.blankNonCode(source)
	var mutants []Mutant
	line := 1
	countedTo := 0
	for _, match := range l.token.FindAllStringIndex(code, -1) {
		start, end := match[0], match[1]
		replacement := l.replacement(code, start, end)
		if replacement == "" {
			continue
		}
		line += strings.Count(source[countedTo:start], "\n")
		countedTo = start
		before := source[strings.LastIndexByte(source[:start], '\n')+1 : start]
		after, _, _ := strings.Cut(source[end:], "\n")
		mutants = append(mutants, Mutant{
			File:        file,
			Line:        line,
			Original:    strings.TrimSpace(before + source[start:end] + after),
			Mutated:     strings.TrimSpace(before + replacement + after),
			start:       start,
			end:         end,
			replacement: replacement,
		})
	}
	return mutants
}

// blankNonCode overwrites comments and strings, and keeps every offset. A string keeps its opening quote, so that it
// can still be recognized as an operand.
func (l *lexer) blankNonCode(source string) string {
	return l.nonCode.ReplaceAllStringFunc(source, func(s string) string {
		if s[0] == '"' || s[0] == '\'' {
			return s[:1] + strings.Repeat(filler, len(s)-1)
		}
		return strings.Repeat(filler, len(s))
	})
}

// replacement returns what replaces the token between two offsets, or "" if the token is no place for a fault.
func (l *lexer) replacement(code string, start, end int) string {
	token := code[start:end]
	if value, ok := strings.CutPrefix(token, "return "); ok {
		if strings.ContainsAny(value, `"'`) {
			return token + "X"
		}
		return "return 1+" + value
	}
	if swapped, ok := l.swaps[token]; ok {
		return swapped
	}
	before := code[max(0, start-lookaround):start]
	after := code[end:min(len(code), end+lookaround)]
	if !isBinaryOperator(before, token, after) || !isWorthSwapping(before, token, after) {
		return ""
	}
	return operatorSwaps[token]
}

// isBinaryOperator reports whether a token has an operand on each side, and the same spacing on both.
func isBinaryOperator(before, token, after string) bool {
	left := strings.TrimRight(before, " ")
	right := strings.TrimLeft(after, " ")
	if left == "" || right == "" {
		return false
	}
	spaced := left != before
	if spaced != (right != after) {
		return false
	}
	// Without spaces, < and > may be brackets, and a * after a ] may be part of a type.
	if !spaced && (token == "<" || token == ">" || token == "*" && strings.HasSuffix(left, "]")) {
		return false
	}
	hasLeft := !strings.ContainsAny(left[len(left)-1:], "\n\t,([{=:;") && !endsWithoutOperand().MatchString(left)
	hasRight := !strings.ContainsAny(right[:1], ",)]}")
	return hasLeft && hasRight
}

// isWorthSwapping reports whether swapping a binary operator gives a fault that can run and can be noticed.
func isWorthSwapping(before, token, after string) bool {
	left := strings.TrimRight(before, " ")
	right := strings.TrimLeft(after, " ")
	// No other operator would compile in place of one that joins or formats strings.
	touchesString := strings.HasSuffix(left, filler) || strings.ContainsAny(right[:1], `"'`+filler)
	if touchesString && strings.ContainsAny(token[:1], "+%") {
		return false
	}
	// No test can tell adding zero from subtracting zero.
	addsZero := strings.ContainsAny(token[:1], "+-") && startsWithZero.MatchString(right)
	return !addsZero
}
