package todos

import (
	"regexp"
	"strconv"
	"strings"

	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/text"
)

const (
	// maxSourceLine is the length above which a line is assumed to be generated.
	maxSourceLine = 1000
	// maxText limits the length of a comment, and of the agent's explanation.
	maxText = 200

	// commentStart matches the start of a comment in any common language.
	commentStart = `"""|'''|^\s*(?:[;%]|\* |REM\b|(?:TODO|FIXME|HACK|XXX)[:(])|(?:^|\s)-- |//|#|/\*|<!--|\(\* |\{- `
	// stringOrURL matches text that may contain comment characters without starting a comment.
	stringOrURL = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|[a-z]+://\S+`
)

var (
	// token matches a string or a URL, or else the start of a comment, which is its only group.
	token      = regexp.MustCompile(`(` + commentStart + `)|` + stringOrURL)
	keyword    = regexp.MustCompile(`(?:^|[^\w.])((?:TODO|FIXME|HACK|XXX)\b.*)`)
	commentEnd = regexp.MustCompile(`\s*(\*/|-->|\*\)|-\}|"""|''').*`)
	// ignoredPath matches vendored and generated files, and Pawl's configuration.
	ignoredPath = regexp.MustCompile(`(?i)(^|/)(vendor|vendored|third[_-]party|node_modules|bower_components|\.yarn|` +
		`\.?venv|site-packages|dist|\.pawl)/|\.(min\.\w+|map|lock|svg|pb\.go)$|-lock\.\w+$`)
)

// findTodos returns the TODO comments among lines, each with its known assessment.
func findTodos(lines []git.Line, exclude []string, known map[string]assessment) (todos []todo) {
	copies := map[string]int{}
	for _, line := range lines {
		if len(line.Text) > maxSourceLine || ignoredPath.MatchString(line.Path) || glob.Match(exclude, line.Path) {
			continue
		}
		match := keyword.FindStringSubmatch(commentIn(strings.TrimPrefix(line.Text, "\ufeff")))
		if match == nil {
			continue
		}
		content := text.FirstLine(commentEnd.ReplaceAllString(match[1], ""), maxText)
		copies[content]++
		key := text.Digest(content, strconv.Itoa(copies[content]))[:12]
		todos = append(todos, todo{Key: key, Path: line.Path, Line: line.Number, Text: content, assessment: known[key]})
	}
	return todos
}

// commentIn returns the part of a line that is a comment, or "".
func commentIn(line string) string {
	for _, match := range token.FindAllStringSubmatchIndex(line, -1) {
		if startsComment := match[2] >= 0; startsComment {
			return line[match[0]:]
		}
	}
	return ""
}
