package diagnosis

import (
	"slices"
	"strings"

	"pawl/internal/text"
	"pawl/internal/toolchain"
)

const (
	// maxKeyLines is the number of lines that [KeyLines] returns.
	maxKeyLines = 10
	// maxLastLines is the number of lines that [LastLines] keeps.
	maxLastLines = 25
	// maxLineWidth is where a long line is cut.
	maxLineWidth = 200
)

var (
	failureLine = toolchain.Regexp(`%s`, func(t *toolchain.Toolchain) []string { return t.Tests.FailureLines })
	passLine    = toolchain.Regexp(`%s`, func(t *toolchain.Toolchain) []string { return t.Tests.PassLines })
	// detailLine matches a line that says where a test failed, or with which values.
	detailLine = lazy(`^\S+\.\w+:\d+: |^(?i:expected|received|actual|got|want|left|right)\b.*:`)
	// emptyLine matches what looks like a failure and tells nothing: a banner, or a traceback's frame and its source.
	emptyLine = anyOf(`^[=_-]{3,} \w+ [=_-]{3,}$`, `^Traceback \(most`, `^(except|class|def|catch|\} catch)\b.*[:{]$`)
)

// KeyLines returns the few lines of a failed command's output that say most about the failure, in their order.
func KeyLines(output string) []string {
	var lines []string
	for line := range strings.Lines(text.StripControl(output)) {
		line = text.FirstLine(line, maxLineWidth)
		if line != "" && line != text.TruncationMark && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) <= maxKeyLines {
		return lines
	}

	chosen := map[int]bool{}
	choose := func(limit int, matters func(i int) bool) {
		for i := range lines {
			if len(chosen) < limit && matters(i) {
				chosen[i] = true
			}
		}
	}
	// One cause can fail every test, so it is shown once and leaves room for the others.
	shown := map[Symptom]bool{}
	choose(maxKeyLines/2, func(i int) bool {
		symptom, isSymptom := recognize(lines[i], output)
		isNew := isSymptom && !shown[symptom]
		shown[symptom] = true
		return isNew
	})
	choose(maxKeyLines, func(i int) bool {
		isMessage := i > 0 && strings.Contains(lines[i-1], "panicked at")
		isFailure := failureLine().MatchString(lines[i]) && !passLine().MatchString(lines[i]) &&
			!emptyLine().MatchString(lines[i])
		return isMessage || isFailure || detailLine().MatchString(lines[i])
	})
	if len(chosen) == 0 {
		return lines[len(lines)-maxKeyLines:]
	}
	var kept []string
	for i, line := range lines {
		if chosen[i] {
			kept = append(kept, line)
		}
	}
	return kept
}

// LastLines returns the end of the output of a command that stops at its first failure, as setup does.
func LastLines(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if len(lines) > maxLastLines {
		lines = append([]string{text.TruncationMark}, lines[len(lines)-maxLastLines:]...)
	}
	return strings.Join(lines, "\n")
}
