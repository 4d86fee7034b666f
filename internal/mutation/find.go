package mutation

import (
	"slices"
	"strings"

	"pawl/internal/git"
	"pawl/internal/outline"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// Source is a source file in which faults can be seeded.
type Source struct {
	Path string
	// Text has LF at the end of each line.
	Text string
	outline.Outline
	// HasOutline is false if the file's language is not known. All of its text then counts as logic.
	HasOutline bool
	// lineStarts has the offset of each line, and then the length of the text.
	lineStarts []int
}

// Parse reads the content of a file.
func Parse(path, content string) *Source {
	s := &Source{Path: path, Text: withLF(content), lineStarts: []int{0}}
	s.Outline = outline.Outline{Code: s.Text, Logic: s.Text}
	if t := toolchain.ForSource(path); t != nil && t.Source.Language != nil {
		s.Outline, s.HasOutline = t.Source.Language.Outline(s.Text), true
	}
	for line := range strings.Lines(s.Text) {
		s.lineStarts = append(s.lineStarts, s.lineStarts[len(s.lineStarts)-1]+len(line))
	}
	return s
}

// Span returns the bytes of some lines.
func (s *Source) Span(lines git.Lines) outline.Span {
	last := len(s.lineStarts) - 1
	return outline.Span{Start: s.lineStarts[min(lines.Start, last)], End: s.lineStarts[min(lines.End, last)]}
}

// lineAt returns the number of the line at an offset. The first line is 1.
func (s *Source) lineAt(offset int) int {
	line, _ := slices.BinarySearch(s.lineStarts, offset+1)
	return max(1, min(line, len(s.lineStarts)-1))
}

// Find returns the mutants with which an audit measures a file, in order. They invert comparisons and do not shift
// them, because a test can seldom tell < from <= in code that it was not written for. A file in a language that is not
// known, or a script with no other place for a fault, has one mutant, which empties it.
func Find(file, content string) []Mutant {
	s := Parse(file, content)
	var mutants []Mutant
	for _, edit := range s.Edits {
		if edit.Kind == outline.Swap || edit.Kind == outline.Result {
			mutants = append(mutants, s.mutant(edit))
		}
	}
	if !s.HasOutline || mutants == nil && toolchain.ForSource(file).Source.IsScript {
		return []Mutant{emptied(file, s.Text)}
	}
	return mutants
}

// InLines returns the mutants of every kind for some lines, in order.
func (s *Source) InLines(lines git.Lines) []Mutant {
	changed := s.Span(lines)
	var edits []outline.Edit
	hasOther := map[int]bool{}
	for _, edit := range s.Edits {
		if edit.Start < changed.End && changed.Start < edit.End && changed.Start < changed.End {
			edits = append(edits, edit)
			hasOther[s.lineAt(edit.Start)] = hasOther[s.lineAt(edit.Start)] || edit.Kind != outline.Increment
		}
	}
	var mutants []Mutant
	for _, edit := range edits {
		// Many numbers, such as a size or a timeout, have no single right value.
		if edit.Kind != outline.Increment || !hasOther[s.lineAt(edit.Start)] {
			mutants = append(mutants, s.mutant(edit))
		}
	}
	return mutants
}

// maxQuoted limits the code that the description of a fault quotes.
const maxQuoted = 60

func (s *Source) mutant(edit outline.Edit) Mutant {
	line := s.lineAt(edit.Start)
	// Only so much of a long line is shown, and a minified file may have many faults on one line.
	const context = 500
	before := s.Text[max(s.lineStarts[line-1], edit.Start-context):edit.Start]
	after, _, _ := strings.Cut(s.Text[edit.End:min(len(s.Text), edit.End+context)], "\n")
	original := s.Text[edit.Start:edit.End]
	m := Mutant{
		File:     s.Path,
		Line:     line,
		Original: strings.TrimSpace(before + original + after),
		Mutated:  strings.TrimSpace(before + edit.Text + after),
		edit:     edit,
	}
	switch quoted := text.FirstLine(original, maxQuoted); {
	case edit.Kind == outline.Drop:
		m.change = quoted + " was dropped"
	case edit.Kind == outline.Negate:
		m.change = "the condition " + quoted + " was inverted"
	case edit.Kind == outline.Result && strings.HasSuffix(edit.Text, "X"):
		m.change = "the returned string got another first letter"
	default:
		m.change = quoted + " became " + edit.Text
	}
	return m
}

// Undo returns the mutant that undoes one hunk of the change from an older version of the file.
func (s *Source) Undo(hunk git.Hunk, old *Source) Mutant {
	now, was := s.Span(hunk.New), old.Span(hunk.Old)
	m := Mutant{
		File: s.Path,
		Line: s.lineAt(now.Start),
		edit: outline.Edit{Span: now, Kind: outline.Drop, Text: old.Text[was.Start:was.End]},
	}
	switch lines := hunk.New.End - hunk.New.Start; lines {
	case 0:
		m.change = "the lines that were removed here were put back"
	case 1:
		m.change = "the change to this line was undone"
	default:
		m.change = "the change to these " + text.Count(lines, "line") + " was undone"
	}
	return m
}
