package ciconfig

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// unknown stands for a value that only a CI server has. Nothing that contains it is offered.
	unknown = "__unknown_value__"
	// workspace stands for the absolute path of the checkout.
	workspace = "/__workspace__"
	// maxExpressionTokens limits the length of an expression, and so its depth.
	maxExpressionTokens = 500
)

var (
	expressionPattern = lazyRegexp(`(?s)\$\{\{(.*?)(\}\}|$)`)
	tokenPattern      = lazyRegexp(`'(?:[^']|'')*'|&&|\|\||[=!<>]=|[\w-]+(?:\.[\w*-]+|\[[^\]]*\])*|\S`)
)

// contexts returns the value at a path such as matrix.os, or [unknown].
type contexts func(path []string) string

// expand replaces each ${{ }} of a GitHub workflow with its value.
func (c contexts) expand(s string) string {
	return expressionPattern().ReplaceAllStringFunc(s, func(match string) string {
		source, closed := strings.CutSuffix(match[len("${{"):], "}}")
		if !closed {
			return unknown
		}
		return c.evaluate(source)
	})
}

// condition returns the value of an `if`, in which the braces are optional.
func (c contexts) condition(source string) string {
	switch {
	case source == "":
		return "true"
	case strings.Contains(source, "${{"):
		return strings.TrimSpace(c.expand(source))
	default:
		return c.evaluate(source)
	}
}

func (c contexts) evaluate(source string) string {
	e := expression{contexts: c, tokens: tokenPattern().FindAllString(source, maxExpressionTokens+1)}
	if len(e.tokens) > maxExpressionTokens {
		return unknown
	}
	if value := e.or(); len(e.tokens) == 0 {
		return value
	}
	return unknown
}

func isUnknown(value string) bool { return strings.Contains(value, unknown) }

func isFalse(value string) bool { return value == "" || value == "false" || value == "0" }

// expression evaluates tokens by recursive descent. Every value is a string.
type expression struct {
	contexts contexts
	tokens   []string
}

func (e *expression) accept(token string) bool {
	if len(e.tokens) == 0 || e.tokens[0] != token {
		return false
	}
	e.tokens = e.tokens[1:]
	return true
}

func (e *expression) or() string {
	value := e.and()
	for e.accept("||") {
		if right := e.and(); isFalse(value) {
			value = right
		}
	}
	return value
}

func (e *expression) and() string {
	value := e.comparison()
	for e.accept("&&") {
		right := e.comparison()
		if !isFalse(value) && (!isUnknown(value) || isFalse(right)) {
			value = right
		}
	}
	return value
}

func (e *expression) comparison() string {
	left := e.operand()
	equal := e.accept("==")
	if !equal && !e.accept("!=") {
		return left
	}
	right := e.operand()
	if isUnknown(left + right) {
		return unknown
	}
	return strconv.FormatBool(strings.EqualFold(left, right) == equal)
}

func (e *expression) operand() string {
	if len(e.tokens) == 0 {
		return unknown
	}
	token := e.tokens[0]
	e.tokens = e.tokens[1:]
	switch {
	case token == "!":
		if value := e.operand(); !isUnknown(value) {
			return strconv.FormatBool(isFalse(value))
		}
		return unknown
	case token == "(":
		if value := e.or(); e.accept(")") {
			return value
		}
		return unknown
	case len(token) > 1 && token[0] == '\'':
		return strings.ReplaceAll(token[1:len(token)-1], "''", "'")
	case token == "true", token == "false", token[0] >= '0' && token[0] <= '9':
		return token
	case token == "null":
		return ""
	case e.accept("("):
		return e.call(strings.ToLower(token))
	}
	path := strings.FieldsFunc(token, func(c rune) bool { return strings.ContainsRune(".[]'", c) })
	if len(path) < 2 {
		return unknown
	}
	return e.contexts(path)
}

func (e *expression) call(function string) string {
	var args []string
	for len(e.tokens) > 0 && !e.accept(")") {
		args = append(args, e.or())
		e.accept(",")
	}
	switch {
	case function == "success", function == "always":
		return "true"
	case function == "failure", function == "cancelled":
		return "false"
	case len(args) < 2 || slices.ContainsFunc(args, isUnknown):
		return unknown
	}
	first, second := strings.ToLower(args[0]), strings.ToLower(args[1])
	switch function {
	case "contains":
		return strconv.FormatBool(strings.Contains(first, second))
	case "startswith":
		return strconv.FormatBool(strings.HasPrefix(first, second))
	case "endswith":
		return strconv.FormatBool(strings.HasSuffix(first, second))
	case "format":
		var pairs []string
		for i, arg := range args[1:] {
			pairs = append(pairs, "{"+strconv.Itoa(i)+"}", arg)
		}
		return bounded(strings.NewReplacer(pairs...).Replace(args[0]))
	default:
		return unknown
	}
}

// bounded keeps values that refer to each other from growing without limit.
func bounded(value string) string {
	const maxValueSize = 4 << 10
	if len(value) > maxValueSize {
		return unknown
	}
	return value
}
