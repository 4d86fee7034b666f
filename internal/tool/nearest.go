package tool

import (
	"fmt"
	"regexp"
	"strings"
)

const maxNearestLines = 20

var wordPattern = regexp.MustCompile(`[\pL\pN_]+|[^\pL\pN_\s]+`)

// describeNearest shows the part of content that is most like old, with its white space made visible.
// Each line of old votes for the positions at which its words occur.
func describeNearest(content, old string) string {
	lines, wanted := strings.Split(content, "\n"), strings.Split(strings.Trim(old, "\n"), "\n")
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
	visible := strings.NewReplacer("\t", "→", " ", "·", "\u00a0", "⍽", "\r", "␍")
	shown := []string{" The nearest text, with → for a tab and · for a space:"}
	for i, line := range lines[best:min(len(lines), best+len(wanted))] {
		shown = append(shown, fmt.Sprintf("%d: %s", best+i+1, visible.Replace(line[:min(len(line), maxMatchLine)])))
	}
	return strings.Join(shown, "\n")
}

// wordSet returns the set of a line's words and runs of punctuation.
func wordSet(line string) map[string]bool {
	set := map[string]bool{}
	for _, word := range wordPattern.FindAllString(line[:min(len(line), maxLine)], -1) {
		set[word] = true
	}
	return set
}
