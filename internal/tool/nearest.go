package tool

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	maxNearestLines = 20
	// nearestContext is how many lines are shown before and after the nearest text. A model that has guessed at the text
	// needs them to correct its edit.
	nearestContext = 3
)

var (
	wordPattern  = regexp.MustCompile(`[\pL\pN_]+|[^\pL\pN_\s]+`)
	visibleSpace = strings.NewReplacer("\t", "→", " ", "·", "\u00a0", "⍽", "\r", "␍")
)

// describeNearest shows the part of content that is most like old.
// Each line of old votes for the positions at which its words occur.
func describeNearest(content, old string) string {
	lines, wanted := strings.Split(strings.TrimSuffix(content, "\n"), "\n"), strings.Split(strings.Trim(old, "\n"), "\n")
	wanted = wanted[:min(len(wanted), maxNearestLines)]
	wantedAt := map[string][]int{}
	for i, line := range wanted {
		for word := range wordSet(line) {
			wantedAt[word] = append(wantedAt[word], i)
		}
	}
	votes := make([]int, len(lines))
	best := 0
	for n, line := range lines {
		for word := range wordSet(line) {
			for _, i := range wantedAt[word] {
				start := max(0, n-i)
				votes[start] += len(word)
				if votes[start] > votes[best] {
					best = start
				}
			}
		}
	}
	if votes[best] == 0 {
		return " Nothing like it is in the file."
	}
	end := min(len(lines), best+len(wanted))
	start := best
	heading, marks := " The nearest text, with → for a tab and · for a space:", visibleSpace
	// Small models copy the marks into their next edit, so the marks appear only if white space is the whole difference.
	if !slices.Equal(words(lines[start:end]), words(wanted)) {
		start, end = max(0, start-nearestContext), min(len(lines), end+nearestContext)
		heading, marks = " The nearest text, with the lines around it:", strings.NewReplacer()
	}
	shown := []string{heading}
	for i, line := range lines[start:end] {
		shown = append(shown, fmt.Sprintf("%d: %s", start+i+1, marks.Replace(line[:min(len(line), maxMatchLine)])))
	}
	return strings.Join(shown, "\n")
}

// words returns what lies between the white space in lines.
func words(lines []string) []string { return strings.Fields(strings.Join(lines, "\n")) }

// wordSet returns the set of a line's words and runs of punctuation.
func wordSet(line string) map[string]bool {
	set := map[string]bool{}
	for _, word := range wordPattern.FindAllString(line[:min(len(line), maxLine)], -1) {
		set[word] = true
	}
	return set
}
