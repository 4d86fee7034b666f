package pattern

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/toolchain"
)

// Note is what an agent wrote about one finding.
type Note struct {
	Text string
	// Rank is the order in which the agent first mentioned the finding, starting at 1.
	Rank int
}

var (
	// notePattern matches a line that starts with the numbers of findings, such as "- **[2, 4-5]**: text".
	notePattern = regexp.MustCompile(`^[\s*>-]*(?:\d+\.\s+)?\**((?:\[[\d,\s-]+\][,\s]*)+)[*:\s]*(.*)`)
	// rangePattern matches a number or a range of numbers.
	rangePattern = regexp.MustCompile(`(\d+)(?:\s*-\s*(\d+))?`)
	// locationPattern matches path:line and path:first-last.
	locationPattern = regexp.MustCompile(`([\w.@+/-]*\w):(?:\d+-)?(\d+)`)
)

// ReadNotes splits an agent's report on count numbered findings into notes, by the index of their finding, and the rest
// of the text. An indented line continues the note above it. Locations that do not exist in files are marked.
func ReadNotes(report string, count int, files toolchain.Files) (notes map[int]Note, rest string) {
	notes = map[int]Note{}
	var (
		current []int // The findings that the current line is about.
		other   strings.Builder
	)
	for line := range strings.Lines(markMissingLocations(report, files)) {
		content := strings.TrimSpace(line)
		if match := notePattern.FindStringSubmatch(line); match != nil {
			current = parseIndexes(match[1], count)
			content = match[2]
		} else if content == "" || !strings.HasPrefix(line, " ") {
			current = nil
		}
		if current == nil {
			other.WriteString(line)
		}
		for _, i := range current {
			note, seen := notes[i]
			if !seen {
				note.Rank = len(notes) + 1
			}
			note.Text = strings.TrimSpace(note.Text + " " + content)
			notes[i] = note
		}
	}
	return notes, strings.TrimSpace(other.String())
}

// parseIndexes converts a list of numbers and ranges that start at 1 into indexes below count.
func parseIndexes(list string, count int) (indexes []int) {
	for _, match := range rangePattern.FindAllStringSubmatch(list, -1) {
		// On overflow Atoi returns the largest int, which is out of range too.
		first, _ := strconv.Atoi(match[1])
		last, _ := strconv.Atoi(match[2])
		for n := max(1, first); n <= min(count, max(first, last)); n++ {
			indexes = append(indexes, n-1)
		}
	}
	return indexes
}

// markMissingLocations adds a warning after each path:line in a report that does not exist.
func markMissingLocations(report string, files toolchain.Files) string {
	return locationPattern.ReplaceAllStringFunc(report, func(location string) string {
		match := locationPattern.FindStringSubmatch(location)
		line, _ := strconv.Atoi(match[2]) // On overflow Atoi returns the largest int, which is out of range too.
		if isMissing(files, strings.TrimPrefix(match[1], "./"), line) {
			return location + " (no such line)"
		}
		return location
	})
}

// isMissing reports whether name looks like a file, but no path that ends in name has the given line.
func isMissing(files toolchain.Files, name string, line int) bool {
	fileExists := false
	for _, candidate := range files.Paths {
		if !strings.HasSuffix("/"+candidate, "/"+name) {
			continue
		}
		fileExists = true
		content, err := files.Read(candidate)
		if err == nil && line <= strings.Count(strings.TrimSuffix(content, "\n"), "\n")+1 {
			return false
		}
	}
	// A host with a port looks like a location too, so an unknown name counts only if it has a familiar extension.
	ext := path.Ext(name)
	return fileExists || ext != "" && slices.ContainsFunc(files.Paths, func(p string) bool { return path.Ext(p) == ext })
}
