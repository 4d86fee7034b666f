// Package literal tracks where a version is written in a repository, so that an update can change exactly that text.
package literal

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// Value is a string, with the place where it is written. Equal values are the same text of the same file.
type Value struct {
	Text string
	// File is the path from the root of the repository. It is empty for a value from outside the repository.
	File string
	// Offset is the position of Text in the decoded file. It is zero if replacing one piece of text would not change
	// just this value, for example because the value is computed.
	Offset int
}

// IsEditable reports whether the value is changed by replacing its text.
func (v Value) IsEditable() bool { return v.File != "" && v.Offset > 0 }

// Slice returns a part of the value.
func (v Value) Slice(from, to int) Value {
	v.Text = v.Text[from:to]
	if v.Offset > 0 {
		v.Offset += from
	}
	return v
}

// Fixed returns the value in a form that is not editable.
func (v Value) Fixed() Value { return Value{Text: v.Text, File: v.File} }

// lastWord matches the last word of a text and the punctuation after it. It matches only ASCII, because other
// characters may have different bytes in the file than in its decoded text.
var lastWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("[\\w.-]*[\\t -,/:-@\\[-^`{-~]*$")
})

// SedScript returns a command for `sed -E` that replaces the value in source, which is the text of its file.
// The command also works if the value has since become one of some alternatives, and otherwise changes nothing.
// SedScript reports false if there is no such command.
func (v Value) SedScript(source, replacement string, alternatives []string) (string, bool) {
	if !v.IsEditable() || !strings.HasPrefix(source[min(v.Offset, len(source)):], v.Text) {
		return "", false
	}
	before, ok := v.context(source)
	if !ok {
		return "", false
	}
	pattern, groups := quotePattern(v.Text), 0
	if len(alternatives) > 0 {
		for _, alternative := range alternatives {
			pattern += "|" + quotePattern(alternative)
		}
		pattern, groups = "("+pattern+")", 1
	}
	replacement = quoteReplacement(before + replacement)
	// Matching the end of the value keeps 1.0 from matching the start of 1.0.1.
	if rest := source[v.Offset+len(v.Text):]; rest != "" && '!' <= rest[0] && rest[0] <= '~' {
		pattern, replacement = pattern+quotePattern(rest[:1]), replacement+quoteReplacement(rest[:1])
	} else {
		pattern, replacement = pattern+`([[:space:]]|$)`, fmt.Sprintf(`%s\%d`, replacement, groups+1)
	}
	line := strings.Count(source[:v.Offset], "\n") + 1
	return fmt.Sprintf("%ds/%s%s/%s/", line, quotePattern(before), pattern, replacement), true
}

// context returns the text before the value that tells it apart from everything else on its line. That is at least one
// word, if the line has one. It reports false if there is no such text.
func (v Value) context(source string) (context string, ok bool) {
	const maxContext = 200
	start := strings.LastIndexByte(source[:v.Offset], '\n') + 1
	line, _, _ := strings.Cut(source[start:], "\n")
	before := source[max(start, v.Offset-maxContext):v.Offset]
	for {
		word := lastWord().FindString(strings.TrimSuffix(before, context))
		context = word + context
		if isUnique := strings.Count(line, context+v.Text) == 1; isUnique || word == "" {
			return context, isUnique
		}
	}
}

func quotePattern(s string) string { return strings.ReplaceAll(regexp.QuoteMeta(s), "/", `\/`) }

func quoteReplacement(s string) string {
	return strings.NewReplacer(`\`, `\\`, "/", `\/`, "&", `\&`).Replace(s)
}
