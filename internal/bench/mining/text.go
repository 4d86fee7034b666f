package mining

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"pawl/internal/bench/hidden"
	"pawl/internal/proof"
	"pawl/internal/text"
)

// This file makes the text of a task.

const (
	// minWords is the length of the shortest text that may describe a task.
	minWords = 6
	// maxTextBytes limits the text, because an issue may contain a whole log.
	maxTextBytes = 16_000
	// minAnswerLength is the length from which a line of the solution gives something away.
	minAnswerLength = 8
	// minNameLength is the length from which a word in code counts as a name.
	minNameLength = 3
	// omitted stands for what has been removed.
	omitted = "[…]"
)

var (
	trailer = regexp.MustCompile(`(?im)^(?:[\w-]+-by|change-id|reviewed-on|pr-url|git-svn-id|cc): .*$` +
		`|^\(cherry picked from .*$`)
	// mergeLine matches what git and the forges write about a merge.
	mergeLine = regexp.MustCompile(
		`(?im)^(?:merge (?:pull request|branch|remote-tracking|commit|tag|pr)\b|see merge request).*$`)
	// giteaMerge has a group for the title in Gitea's line about a merge.
	giteaMerge = regexp.MustCompile(`(?m)^Merge pull request '(.*)' \(#\d+\) from .*$`)
	// linkToFix matches the address of a commit or a pull request, and the number that a squashed merge ends with.
	linkToFix = regexp.MustCompile(`https?://\S+/(?:commits?|pulls?|merge_requests|compare)/\S+| *\([#!]\d+\)`)
	hash      = regexp.MustCompile(`\b[0-9a-f]{40}\b|\b(?i:commit) [0-9a-f]{7,40}\b`)
	// patch matches a fenced diff, and the hunks of one that is not fenced.
	patch = regexp.MustCompile("(?ms)^```(?:diff|patch|suggestion).*?^```" +
		`|^(?:diff --git |@@ -\d)[^\n]*(?:\n(?:[-+ @\\]|index )[^\n]*)*`)
	// quoted matches code in a sentence.
	quoted = regexp.MustCompile("`[^`\n]+`")
	// onlyName matches code that only refers to something.
	onlyName = regexp.MustCompile(`^[\w.$:/-]+(?:\(\))?$`)
	// filler matches the parts of a text that say nothing about the task.
	filler     = regexp.MustCompile(`(?im)^\W*[a-z]+(?:\(.*?\))?!?: |https?://\S+|(?:(?:fix|close|resolve)\w*:? +)?#\d+`)
	wordInText = regexp.MustCompile(`\p{Han}|[\pL\pN_]{2,}`)
	// phrase has a group for the first few words in a row that a string contains.
	phrase     = regexp.MustCompile("[\"'`][^\"'`]*?\\b([A-Za-z]+(?: [A-Za-z]+){2,})")
	blankLines = regexp.MustCompile(`\n\s*\n`)
)

// withoutAnswer returns a text without whatever quotes a change, or says where to find it.
func withoutAnswer(s string, sources []proof.SourceChange) string {
	s = text.StripControl(text.StripHidden(strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "\r\n", "\n")))
	s = giteaMerge.ReplaceAllString(text.TruncateMiddle(s, maxTextBytes), "$1")
	for _, pattern := range []*regexp.Regexp{trailer, mergeLine, linkToFix, hash} {
		s = pattern.ReplaceAllString(s, "")
	}
	s = patch.ReplaceAllString(s, omitted)

	var added, before []string
	for _, source := range sources {
		added, before = append(added, source.Added...), append(before, source.Before...)
	}
	addedCode, oldCode := withoutSpace(strings.Join(added, "")), withoutSpace(strings.Join(before, ""))
	s = quoted.ReplaceAllStringFunc(s, func(span string) string {
		code := withoutSpace(strings.Trim(span, "`"))
		if !onlyName.MatchString(code) && strings.Contains(addedCode, code) && !strings.Contains(oldCode, code) {
			return omitted
		}
		return span
	})
	for _, line := range added {
		code := withoutSpace(strings.TrimRight(line, " ;,:{"))
		if len(code) >= minAnswerLength && !strings.Contains(oldCode, code) {
			s = replaceIgnoringSpace(s, code)
		}
	}
	return strings.TrimSpace(blankLines.ReplaceAllString(s, "\n\n"))
}

func withoutSpace(s string) string { return strings.Join(strings.Fields(s), "") }

// replaceIgnoringSpace omits some code from a text, however the text spaces it.
func replaceIgnoringSpace(s, code string) string {
	if !strings.Contains(withoutSpace(s), code) {
		return s
	}
	characters := strings.Split(strings.ToValidUTF8(code, ""), "")
	for i, c := range characters {
		characters[i] = regexp.QuoteMeta(c)
	}
	return regexp.MustCompile(strings.Join(characters, `\s*`)).ReplaceAllLiteralString(s, omitted)
}

// saysTooLittle reports whether a text is too short to describe a task.
func saysTooLittle(s string) bool {
	return len(wordInText.FindAllString(filler.ReplaceAllString(s, " "), minWords)) < minWords
}

// unmentioned returns the names that a text does not give. Letter case matters in code, but a text may start a
// sentence with a name.
func unmentioned(names []string, s string) []string {
	given := proof.Words(strings.ToLower(s))
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.Contains(given, strings.ToLower(name))
	})
}

// sharedWords returns the names and the phrases that a change adds to its source, that its tests have too, and that a
// text does not give. They are sorted.
func sharedWords(parts proof.Parts, s string) (shared []string) {
	inTests := slices.Sorted(slices.Values(proof.Words(parts.TestCode)))
	for _, source := range parts.Sources {
		for _, line := range source.Added {
			names := slices.DeleteFunc(hidden.Intersect(proof.Words(line), inTests), func(word string) bool {
				return len(word) < minNameLength || unicode.IsDigit(rune(word[0]))
			})
			shared = append(shared, unmentioned(names, s)...)
			for _, groups := range phrase.FindAllStringSubmatch(line, -1) {
				if words := groups[1]; strings.Contains(parts.TestCode, words) && !strings.Contains(s, words) {
					shared = append(shared, words)
				}
			}
		}
	}
	slices.Sort(shared)
	return slices.Compact(shared)
}
