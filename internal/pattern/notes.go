package pattern

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/toolchain"
)

// Note is what an agent said of one finding.
type Note struct {
	Text string
	// Rank is the place of its first line among the notes, from 1.
	Rank int
}

var (
	numbered = regexp.MustCompile(`^[\s*>-]*(?:\d+\.\s+)?\**((?:\[[\d,\s-]+\][,\s]*)+)[*:\s]*(.*)`)
	numbers  = regexp.MustCompile(`(\d+)(?:\s*-\s*(\d+))?`)
	citation = regexp.MustCompile(`([\w.@+/-]*\w):(?:\d+-)?(\d+)`)
)

// ReadNotes divides an agent's account into the rest, and a note for each finding that it gives the number of,
// by the finding's index. An indented line goes on with the one before. A place that does not exist is marked.
func ReadNotes(account string, findings int, files toolchain.Files) (notes map[int]Note, rest string) {
	notes = map[int]Note{}
	var about []int
	for line := range strings.Lines(markPlaces(account, files)) {
		words := strings.TrimSpace(line)
		if m := numbered.FindStringSubmatch(line); m != nil {
			about, words = indexes(m[1], findings), m[2]
		} else if words == "" || !strings.HasPrefix(line, " ") {
			about = nil
		}
		if about == nil {
			rest += line
		}
		for _, i := range about {
			note, seen := notes[i]
			if !seen {
				note.Rank = len(notes) + 1
			}
			notes[i] = Note{strings.TrimSpace(note.Text + " " + words), note.Rank}
		}
	}
	return notes, strings.TrimSpace(rest)
}

// indexes reads numbers and ranges of them that count from 1.
func indexes(list string, findings int) (all []int) {
	for _, m := range numbers.FindAllStringSubmatch(list, -1) {
		first, _ := strconv.Atoi(m[1]) // One that is too large is past the end either way.
		last, _ := strconv.Atoi(m[2])
		for n := max(1, first); n <= min(findings, max(first, last)); n++ {
			all = append(all, n-1)
		}
	}
	return all
}

func markPlaces(account string, files toolchain.Files) string {
	return citation.ReplaceAllStringFunc(account, func(place string) string {
		parts := citation.FindStringSubmatch(place)
		file := strings.TrimPrefix(parts[1], "./")
		line, _ := strconv.Atoi(parts[2]) // One that is too large is past the end either way.
		kindKnown := false
		for _, candidate := range files.Paths {
			if strings.HasSuffix("/"+candidate, "/"+file) {
				if content, err := files.Read(candidate); err == nil && line <= strings.Count(strings.TrimSuffix(content, "\n"), "\n")+1 {
					return place
				}
				kindKnown = true
			}
		}
		// A host with its port looks like a place too.
		if ext := path.Ext(file); kindKnown || ext != "" && slices.ContainsFunc(files.Paths, func(p string) bool { return path.Ext(p) == ext }) {
			return place + " (no such line)"
		}
		return place
	})
}
