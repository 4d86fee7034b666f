package outline

import "strings"

// This file finds the edits of single tokens, for a [Lexer].

// lookaround is the number of bytes on each side of an operator that decide whether it can be swapped.
const lookaround = 80

func (s *scan) findTokens(code string) {
	for _, match := range s.lexer.token.FindAllStringIndex(code, -1) {
		span := Span{match[0], match[1]}
		token := code[span.Start:span.End]
		before, after := code[max(0, span.Start-lookaround):span.Start], code[span.End:min(len(code), span.End+lookaround)]
		value, isResult := strings.CutPrefix(token, "return ")
		value = strings.TrimSpace(value)
		switch {
		case isResult && strings.ContainsAny(value, `"'`):
			// A character or a string in triple quotes cannot take another letter after its first quote.
			if !strings.HasPrefix(s.source[span.End:], value+value) && (value == `"` || !s.lexer.Typed) {
				s.add(Result, Span{span.End - 1, span.End}, value+"X")
			}
		case isResult:
			s.add(Result, Span{span.End - len(value), span.End}, "1+"+value)
		case token == "&&" || token == "||":
			if isLogicalOperator(before, after) {
				s.add(Swap, span, s.lexer.Words[token])
			}
		case s.lexer.Words[token] != "":
			s.add(Swap, span, s.lexer.Words[token])
		case isWordByte(token[0]):
			s.addNumber(span)
		case s.isBinaryOperator(before, token, after) && isWorthSwapping(before, token, after):
			s.addOperator(span)
		}
	}
}

// isLogicalOperator tells && and || from the references and closures that are spelled in the same way.
func isLogicalOperator(before, after string) bool {
	left, right := strings.TrimRight(before, " \t\n"), strings.TrimLeft(after, " \t\n")
	return left != "" && (left != before) == (right != after) &&
		!strings.ContainsAny(left[len(left)-1:], ",([{=:;") && !strings.HasSuffix(left, "move")
}

// isBinaryOperator reports whether a token has an operand on each side, and the same spacing on both.
func (s *scan) isBinaryOperator(before, token, after string) bool {
	left, right := strings.TrimRight(before, " "), strings.TrimLeft(after, " ")
	spaced := left != before
	switch {
	case left == "" || right == "" || spaced != (right != after):
		return false
	// Without spaces, < and > may be brackets, and a * after a ] may be part of a type.
	case !spaced && (token == "<" || token == ">" || token == "*" && strings.HasSuffix(left, "]")):
		return false
	case token == "*" && s.lexer.Pointers:
		line := left[strings.LastIndexAny(left, ";{\n")+1:]
		if !strings.Contains(line, "=") && !strings.Contains(line, "return") {
			return false
		}
	}
	hasLeft := !strings.ContainsAny(left[len(left)-1:], "\n\t,([{=:;") && !s.lexer.endsInKeyword.MatchString(left)
	return hasLeft && !strings.ContainsAny(right[:1], ",)]}")
}

// isWorthSwapping reports whether swapping a binary operator gives a fault that can run and can be noticed.
func isWorthSwapping(before, token, after string) bool {
	left, right := strings.TrimRight(before, " "), strings.TrimLeft(after, " ")
	// No other operator would compile in place of one that joins or formats strings.
	touchesString := left[len(left)-1] == filler || right[0] == filler || right[0] == '"' || right[0] == '\''
	if touchesString && strings.ContainsAny(token[:1], "+%") {
		return false
	}
	// No test can tell adding zero from subtracting zero.
	isZero := right[0] == '0' && (len(right) == 1 || !isWordByte(right[1]) && right[1] != '.')
	return !isZero || !strings.ContainsAny(token[:1], "+-")
}
