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
	locationPattern = regexp.MustCompile(`([\w.@+/-]*\w):(\d+)(?:-(\d+))?`)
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
	var out strings.Builder
	done := 0
	for _, at := range FindLocations(report) {
		if _, isMissing := at.Resolve(files); isMissing {
			out.WriteString(report[done:at.End] + " (no such line)")
			done = at.End
		}
	}
	return out.String() + report[done:]
}

// Location is a part of an agent's text that looks like path:line or path:first-last.
type Location struct {
	// Start and End are offsets in the text.
	Start, End int
	// Name is the path as the agent wrote it, which may lack its first directories.
	Name           string
	Line, LastLine int
}

// FindLocations returns the locations in a text, in order.
func FindLocations(s string) (locations []Location) {
	for _, match := range locationPattern.FindAllStringSubmatchIndex(s, -1) {
		at := Location{Start: match[0], End: match[1], Name: strings.TrimPrefix(s[match[2]:match[3]], "./")}
		// On overflow Atoi returns the largest int, which is out of range too.
		at.Line, _ = strconv.Atoi(s[match[4]:match[5]])
		if match[6] >= 0 {
			at.LastLine, _ = strconv.Atoi(s[match[6]:match[7]])
		}
		locations = append(locations, at)
	}
	return locations
}

// Resolve returns the path of a file that ends in the location's name and has its lines. If there is none, isMissing
// says whether the name looks like that of a file at all.
func (l Location) Resolve(files toolchain.Files) (file string, isMissing bool) {
	candidates := []string{l.Name}
	if !files.Has(l.Name) {
		candidates = slices.DeleteFunc(slices.Clone(files.Paths), func(p string) bool {
			return !strings.HasSuffix(p, "/"+l.Name)
		})
	}
	for _, candidate := range candidates {
		content, err := files.Read(candidate)
		if err == nil && l.Line > 0 && max(l.Line, l.LastLine) <= strings.Count(strings.TrimSuffix(content, "\n"), "\n")+1 {
			return candidate, false
		}
	}
	// A host with a port looks like a location too, so an unknown name counts only if it has a familiar extension.
	ext := path.Ext(l.Name)
	isFamiliar := ext != "" && slices.ContainsFunc(files.Paths, func(p string) bool { return path.Ext(p) == ext })
	return "", len(candidates) > 0 || isFamiliar
}
