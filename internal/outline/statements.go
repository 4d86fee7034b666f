package outline

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// This file finds the edits of conditions and of whole statements, for a [Lexer].

// maxStatement limits the bytes of a condition or a statement, which keeps the time linear.
const maxStatement = 2000

func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	ifKeyword = lazy(`(?m)(?:^[ \t]*|\belse )(?:el)?if\b *`)
	jump      = lazy(`^(?:return|throw|raise|break|continue|yield|del)\b`)
	// effect matches the start of a call, an assignment or an increment.
	effect = lazy(`^(?:await |delete )?(?:(?:\+\+|--)\w|\**[\w$]+(?:[\w$.!?]|::|->|\[[^\]\n]*\])*` +
		` *(?:\(|(?:[-+*/%|&^]|<<|>>|\?\?|\|\|)?=[^=>]|\+\+|--))`)
	// noEffect matches what looks like an effect and is not, and the checks that only a bug could make fail.
	noEffect = lazy(`^(?:if|elif|for|while|switch|when|match|case|catch|except|with|function|constructor|super|this\(` +
		`|\w*(?i:assert)\w*)\b`)
	binding    = lazy(`^(\w+) *=[^=]`)
	bareReturn = lazy(`^return(?: None| undefined)?;?$`)
	branch     = lazy(`^[} \t]*(?:if|elif|else|except|catch|case)\b`)
)

func (s *scan) findConditions(code string) {
	for _, match := range ifKeyword().FindAllStringIndex(code, -1) {
		start := match[1]
		window := code[:min(len(code), start+maxStatement)]
		stops, negation := "{", "!("
		switch rest := window[start:]; {
		case s.lexer.Layout == Indentation:
			stops, negation = ":\n", "not ("
		case strings.HasPrefix(rest, "let "), strings.HasPrefix(rest, "constexpr"):
			continue
		case strings.HasPrefix(rest, "("):
			start, stops = start+1, ""
		}
		end := find(window, start, stops)
		if end == len(window) || stops != "" && window[end] != stops[0] {
			continue
		}
		if span := (Span{start, start + len(strings.TrimRight(window[start:end], " \t\n"))}); span.End > start {
			s.add(Negate, span, negation+s.text(span)+")")
		}
	}
}

// findStatements drops each statement that starts a line, and that declares no name.
func (s *scan) findStatements(code string) {
	var open []byte
	var previous byte
	atLineStart := true
	for i := range len(code) {
		c := code[i]
		if c == '\n' || c == ' ' || c == '\t' {
			atLineStart = atLineStart || c == '\n'
			continue
		}
		if atLineStart && s.startsStatement(open, previous) {
			s.addDrop(code, i)
		}
		atLineStart, previous = false, c
		switch balance := bracketBalance(code[i : i+1]); {
		case balance > 0:
			open = append(open, c)
		case balance < 0 && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
}

// continuations are the last bytes of a line whose expression continues on the next line.
const continuations = `,([=+-*/%&|?:.<>\`

// startsStatement reports whether a line starts a statement, given the open brackets and the last byte of code above.
func (s *scan) startsStatement(open []byte, previous byte) bool {
	inBlock := len(open) > 0 && open[len(open)-1] == '{'
	switch s.lexer.Layout {
	case Indentation:
		return len(open) == 0 && previous != '\\'
	case Newlines:
		return inBlock && strings.IndexByte(continuations, previous) < 0
	default:
		return inBlock && strings.IndexByte(";{}):", previous) >= 0
	}
}

func (s *scan) addDrop(code string, start int) {
	window := code[:min(len(code), start+maxStatement)]
	rest := window[start:]
	if !jump().MatchString(rest) && (!effect().MatchString(rest) || noEffect().MatchString(rest)) {
		return
	}
	end, ok := s.statementEnd(window, start)
	if !ok || end == len(window) && len(window) < len(code) {
		return
	}
	statement := strings.TrimRight(code[start:end], " \t")
	needsBranch := bareReturn().MatchString(statement) || s.lexer.Typed && strings.HasPrefix(statement, "return")
	if needsBranch && !isInBranch(code, start) || s.lexer.Layout == Indentation && bindsNewName(code, start) {
		return
	}
	nothing := ";"
	if s.lexer.Layout == Indentation {
		nothing = "pass"
	}
	s.add(Drop, Span{start, start + len(statement)}, nothing)
}

// statementEnd returns the end of the statement at an offset. It reports false if that is no simple statement.
func (s *scan) statementEnd(code string, start int) (int, bool) {
	for from := start; ; {
		end := find(code, from, ";\n")
		text := strings.TrimRight(code[start:end], " \t\n")
		last := text[len(text)-1]
		switch {
		case s.lexer.Layout == Indentation && last != '\\':
			return end, last != ':'
		case end == len(code), code[end] != ';' && code[end] != '\n':
			return end, false
		case opensBlock(text):
			return end, false
		case code[end] == ';':
			return end + 1, true
		case last == ',':
			return end, false
		case s.lexer.Layout == Newlines && !continuesAfter(code, text, end):
			return end, true
		}
		from = end + 1
	}
}

// opensBlock reports whether what looks like a call is followed by a block, as the name of a method is.
func opensBlock(text string) bool {
	brace := find(text, 0, "{=")
	return brace < len(text) && text[brace] == '{' && !jump().MatchString(text)
}

// continuesAfter reports whether the text of a statement continues after the end of its line.
func continuesAfter(code, text string, end int) bool {
	next := strings.TrimLeft(code[end:], " \t\n")
	endsInOperator := strings.IndexByte(continuations, text[len(text)-1]) >= 0 &&
		!strings.HasSuffix(text, "++") && !strings.HasSuffix(text, "--")
	return endsInOperator || next != "" && strings.IndexByte(".?:&|+*{", next[0]) >= 0
}

// isInBranch reports whether the nearest line above with less indentation starts a branch.
func isInBranch(code string, start int) bool {
	line := lineStart(code, start)
	indentation := start - line
	for line > max(0, start-maxStatement) {
		end := line - 1
		line = lineStart(code, end)
		text := strings.TrimLeft(code[line:end], " \t")
		if strings.Trim(text, "{ \t") != "" && end-line-len(text) < indentation {
			return branch().MatchString(text)
		}
	}
	return false
}

// bindsNewName reports whether a statement assigns to a name that its function has not mentioned before.
func bindsNewName(code string, start int) bool {
	match := binding().FindStringSubmatch(code[start:min(len(code), start+lookaround)])
	if match == nil {
		return false
	}
	above := code[max(0, start-maxStatement):start]
	words := strings.FieldsFunc(above[max(0, strings.LastIndex(above, "def ")):], func(r rune) bool {
		return r < 0x80 && !isWordByte(byte(r)) && r != '.'
	})
	return !slices.Contains(words, match[1])
}
