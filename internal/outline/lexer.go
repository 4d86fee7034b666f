package outline

import (
	"bytes"
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// These are parts of a [Lexer]'s regexps that several languages share.
const (
	SlashComment = `//[^\n]*|/\*(?s:.*?)\*/`
	DoubleQuoted = `"(?:\\(?s:.)|[^"\\\n])*"`
	SingleQuoted = `'(?:\\.|[^'\\\n])*'`
	TripleQuoted = `"""(?s:.*?)"""`
)

// Layout says how a language separates statements.
type Layout int

// The layouts.
const (
	// Semicolons end statements, as in C.
	Semicolons Layout = iota
	// Newlines end statements too, as in JavaScript.
	Newlines
	// Indentation takes the place of braces, as in Python.
	Indentation
)

// Lexer describes a language well enough to read it without a parser. Its regexps must have no capturing group.
type Lexer struct {
	Layout Layout
	// Comments is a regexp for comments.
	Comments string
	// Strings is a regexp for strings and the like. What a match has before its first quote or slash is code.
	Strings string
	// Inert is a regexp for the code that no test could notice, apart from the usual calls that log. A match extends to
	// the end of each bracket that it opens.
	Inert string
	// Tests is a regexp for the start of a declaration that exists only for tests. It may be empty.
	Tests string
	// Words maps words and operators to their opposites. If it is nil, those of C apply.
	Words map[string]string
	// Keywords are the words after which an operator is unary, apart from the usual ones.
	Keywords []string
	// Typed is true if a function cannot do without its last return statement.
	Typed bool
	// Pointers is true if a star between two names is usually part of a declaration.
	Pointers bool

	compile                                     sync.Once
	nonCode, inert, tests, token, endsInKeyword *regexp.Regexp
}

// filler stands in for each byte of a string.
const filler = '~'

func (l *Lexer) init() {
	if l.Words == nil {
		l.Words = cWords
	}
	// The longest words come first, so that "is not" wins over "is".
	var tokens []string
	for _, word := range slices.SortedFunc(maps.Keys(l.Words), func(a, b string) int {
		return cmp.Or(len(b)-len(a), strings.Compare(a, b))
	}) {
		if isWordByte(word[0]) {
			tokens = append(tokens, `\b`+regexp.QuoteMeta(word)+`\b`)
		}
	}
	tokens = append(tokens, `\breturn +(?:\d+\b|["'])`, `[-+*/%<>=!&|]+`, `[\w.$]*\d[\w.]*`)
	l.token = regexp.MustCompile(strings.Join(tokens, "|"))
	l.nonCode = regexp.MustCompile("(" + l.Comments + ")|" + l.Strings)
	l.inert = regexp.MustCompile(`(?m)^[ \t]*` + logCall + "|" + logCheck + "|" + l.Inert)
	keywords := append([]string{"return", "case", "in", "if", "else"}, l.Keywords...)
	l.endsInKeyword = regexp.MustCompile(`\b\d[\d._]*[eE]$|\b(?:` + strings.Join(keywords, "|") + `)$`)
	if l.Tests != "" {
		l.tests = regexp.MustCompile(l.Tests)
	}
}

// Outline implements [Language].
func (l *Lexer) Outline(source string) Outline {
	l.compile.Do(l.init)
	s := &scan{builder: newBuilder(source), lexer: l, tokens: []byte(source)}
	s.hideCommentsAndStrings()
	s.hideTests()
	s.hideInert()
	code := string(s.tokens)
	s.findTokens(code)
	s.findConditions(code)
	s.findStatements(code)
	return s.finish()
}

// scan is the reading of one file.
type scan struct {
	*builder
	lexer *Lexer
	// tokens is the file's logic, with filler in place of all of a string but its opening quote.
	tokens []byte
}

func (s *scan) hideCommentsAndStrings() {
	depth, counted := 0, 0
	for _, match := range s.lexer.nonCode.FindAllStringSubmatchIndex(s.source, -1) {
		span := Span{match[0], match[1]}
		depth += bracketBalance(s.source[counted:span.Start])
		counted = span.End
		if isComment := match[2] >= 0; isComment || depth == 0 && s.isDocstring(span) {
			s.removeCode(span)
			blank(s.tokens, span)
			continue
		}
		s.strings = append(s.strings, span)
		for i := span.Start + strings.IndexAny(s.text(span), "\"'`/") + 1; i < span.End; i++ {
			if s.tokens[i-1] == '/' || s.tokens[i-1] == '`' {
				s.tokens[i-1] = filler
			}
			s.tokens[i] = filler
		}
	}
}

// isDocstring reports whether a string outside all brackets is the first statement of a file or of a block.
func (s *scan) isDocstring(span Span) bool {
	if text := s.text(span); s.lexer.Layout != Indentation || len(text) < 6 || text[0] != text[1] {
		return false
	}
	before := bytes.TrimRight(s.tokens[:span.Start], " \t\n")
	startsLine := bytes.ContainsRune(s.tokens[len(before):span.Start], '\n')
	return len(before) == 0 || startsLine && before[len(before)-1] == ':'
}

var itemKeyword = lazy(`\b(?:fn|impl|struct|enum|trait|type|const|static|let)\b`)

func (s *scan) hideTests() {
	if s.lexer.tests == nil {
		return
	}
	code, end := string(s.tokens), 0
	for _, match := range s.lexer.tests.FindAllStringIndex(code, -1) {
		if match[0] < end {
			continue
		}
		end = find(code, match[0], ";{")
		// A field or an arm of a match ends at its comma. In the head of an item, a comma separates types.
		if comma := find(code[:end], match[0], ","); !itemKeyword().MatchString(code[match[0]:comma]) {
			end = comma
		}
		if end < len(code) && code[end] == '{' {
			end = find(code, end+1, "")
		}
		end = min(end+1, len(code))
		span := Span{match[0], end}
		if span.Start == lineStart(code, span.Start) {
			span.Start = startOfAttributes(s.source, span.Start)
			s.tests = append(s.tests, span)
		}
		s.removeCode(span)
		blank(s.tokens, span)
	}
}

// startOfAttributes returns the start of the attributes and doc comments directly above a line.
func startOfAttributes(source string, line int) int {
	for line > 0 {
		above := lineStart(source, line-1)
		if !strings.HasPrefix(source[above:], "#[") && !strings.HasPrefix(source[above:], "///") {
			break
		}
		line = above
	}
	return line
}

func (s *scan) hideInert() {
	code, end := string(s.tokens), 0
	for _, match := range s.lexer.inert.FindAllStringIndex(code, -1) {
		if match[0] < end {
			continue
		}
		end = match[1]
		for open := bracketBalance(code[match[0]:end]); open > 0 && end < len(code); open-- {
			end = min(find(code, end, "")+1, len(code))
		}
		if end < len(code) && code[end] == ';' {
			end++
		}
		s.removeLogic(Span{match[0], end})
		blank(s.tokens, Span{match[0], end})
	}
}

// find returns the offset of the first byte from an offset on that is one of stops, or that closes a bracket which was
// opened earlier. It skips what is inside brackets, and returns the length of the code if there is no such byte.
func find(code string, from int, stops string) int {
	depth := 0
	for i := from; i < len(code); i++ {
		if depth == 0 && strings.IndexByte(stops, code[i]) >= 0 {
			return i
		}
		if depth += bracketBalance(code[i : i+1]); depth < 0 {
			return i
		}
	}
	return len(code)
}

// bracketBalance returns how many more brackets some code opens than it closes.
func bracketBalance(code string) (balance int) {
	for i := range len(code) {
		switch code[i] {
		case '(', '[', '{':
			balance++
		case ')', ']', '}':
			balance--
		}
	}
	return balance
}

func lineStart(code string, offset int) int { return strings.LastIndexByte(code[:offset], '\n') + 1 }

func isWordByte(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
