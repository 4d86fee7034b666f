package deliver

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"pawl/internal/text"
)

// SubjectWidth is the most characters in the subject of a commit.
const SubjectWidth = 72

// maxSubjectSource is the most characters of a line that are read to make a subject.
const maxSubjectSource = 500

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	// blockMarkup matches what starts a heading, a quotation or an item of a list, and emoji such as a check mark.
	blockMarkup = lazyRegexp(`^(?:#+ |> ?|[-*+] |\d+[.)] |\[[ xX]\] |[\p{So}\x{FE0F}] ?)+`)
	// inlineMarkup matches code, links and emphasis. Exactly one of its groups matches, and has the text inside.
	inlineMarkup = lazyRegexp("`+([^`]+)`+" + `|!?\[([^\]]*)\]\([^)]*\)|\*\*(\S(?:.*?\S)?)\*\*` +
		`|\B\*(\w(?:[^*]*\S)?)\*\B|\b_{1,2}([^_ ][^_]* [^_]*[^_ ])_{1,2}\b`)
	// conventionalType matches the start of a subject that follows Conventional Commits.
	conventionalType = lazyRegexp(`^(?:build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\([^)]*\))?!?: +`)
	// clauseEnd matches a place at which a subject that is too long can end.
	clauseEnd = lazyRegexp(`[.!;,] |[。；，]| [-–—(]| (?:because|so that|which) `)
)

// emptyWords are the words of a line that says nothing about a change, such as "All tests pass now".
var emptyWords = strings.Fields(`all and are been changes complete completed done everything finished fixed gates green
	has have i i've is it made my now of pass passed passes passing successfully summary task tests the`)

// danglingWords cannot end a subject that has been cut.
var danglingWords = strings.Fields("a an and as at by for from in into is of on or that the to when with")

// Subject returns the subject of a commit: the first line of the agent's report or, if that says nothing about the
// change, the first line of the task. prefix starts it.
func Subject(prefix, report, task string) string {
	line := text.SanitizePlainText(headline(report))
	if line == "" {
		line = strings.TrimRight(stripMarkup(text.FirstLine(task, maxSubjectSource)), ".: ")
	}
	subject := WithPrefix(prefix, cmp.Or(line, "Change by Pawl"))
	return shorten(subject, utf8.RuneCountInString(prefix))
}

// WithPrefix starts a message with a prefix, unless the message has it already.
// A prefix such as "fix: " replaces another type of Conventional Commits.
func WithPrefix(prefix, message string) string {
	if strings.TrimRight(prefix, ":])") != prefix {
		prefix += " "
	}
	if conventionalType().MatchString(prefix) {
		message = conventionalType().ReplaceAllString(message, "")
	}
	if len(message) >= len(prefix) && strings.EqualFold(message[:len(prefix)], prefix) {
		message = message[len(prefix):]
	}
	return prefix + message
}

// headline returns the first line of a report as plain text, or "" if that line does not describe a change.
// It skips a heading such as "Summary".
func headline(report string) string {
	raw := text.FirstLine(report, maxSubjectSource)
	line := stripMarkup(raw)
	if isHeading := strings.HasPrefix(raw, "#") || strings.HasPrefix(raw, "**"); isHeading && saysNothing(line) {
		_, rest, _ := strings.Cut(strings.TrimSpace(report), "\n")
		raw = text.FirstLine(rest, maxSubjectSource)
		line = stripMarkup(raw)
	}
	isBlock := slices.ContainsFunc([]string{"```", "~~~", "|", "<", "{"}, func(start string) bool {
		return strings.HasPrefix(raw, start)
	})
	if isBlock || strings.HasSuffix(line, "?") || strings.HasSuffix(line, ":") || saysNothing(line) {
		return ""
	}
	return strings.TrimRight(line, ".!。 ")
}

// saysNothing reports whether a line is a single word, or has no word that is particular to one change.
func saysNothing(line string) bool {
	words := strings.FieldsFunc(strings.ToLower(strings.ReplaceAll(line, "’", "'")), func(r rune) bool {
		return !unicode.IsLetter(r) && r != '\''
	})
	// Some scripts have no spaces between words.
	const longestWord = 20
	isOneWord := len(words) == 1 && len(words[0]) <= longestWord
	return isOneWord || !slices.ContainsFunc(words, func(word string) bool { return !slices.Contains(emptyWords, word) })
}

// stripMarkup returns a line of Markdown as plain text. It leaves names such as __init__ and *.go as they are.
func stripMarkup(line string) string {
	line = blockMarkup().ReplaceAllString(line, "")
	for range 2 { // Emphasis may contain code.
		line = inlineMarkup().ReplaceAllString(line, "$1$2$3$4$5")
	}
	return strings.TrimSpace(line)
}

// shorten cuts a subject to [SubjectWidth], at the end of a clause or else of a word.
// Its first prefixLength characters do not count towards what is worth keeping.
func shorten(subject string, prefixLength int) string {
	const shortest = 16
	runes := []rune(subject)
	if len(runes) <= SubjectWidth {
		return subject
	}
	isLongEnough := func(s string) bool { return utf8.RuneCountInString(s) >= prefixLength+shortest }
	limit := len(string(runes[:SubjectWidth]))
	for _, match := range slices.Backward(clauseEnd().FindAllStringIndex(subject, -1)) {
		clause := subject[:match[0]]
		if len(clause) <= limit && isLongEnough(clause) && strings.Count(clause, "(") == strings.Count(clause, ")") {
			return clause
		}
	}
	words := strings.Split(string(runes[:SubjectWidth+1]), " ")
	words = words[:len(words)-1]
	for len(words) > 0 && slices.Contains(danglingWords, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	if cut := strings.Join(words, " "); isLongEnough(cut) {
		return strings.TrimRight(cut, ",;:")
	}
	return string(runes[:SubjectWidth-1]) + "…"
}
