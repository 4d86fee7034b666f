// Package mutation seeds faults in source code, to find out whether the tests notice them.
//
// [Find] lists the faults that one file has room for, and [Source.InLines] those of some changed lines. A [Seeder]
// samples the faults of a whole commit, and runs the gates on each. What is known about each language is in
// [toolchain.SourceRules].
package mutation

import (
	"cmp"
	"fmt"
	"strings"

	"pawl/internal/outline"
	"pawl/internal/toolchain"
)

// Mutant is one small fault that tests should notice. It is stored and printed, so its JSON names never change.
type Mutant struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Original is the line without the fault. It is empty if the fault empties the whole file.
	Original string `json:"was"`
	// Mutated is the line with the fault. It is empty if the fault empties the whole file.
	Mutated string `json:"now"`

	edit        outline.Edit
	change      string
	emptiesFile bool
}

// emptied returns the mutant that empties a file. Nonsense would not do, because a mere syntax check would notice it.
func emptied(file, source string) Mutant {
	return Mutant{File: file, Line: 1, edit: outline.Edit{Span: outline.Span{End: len(withLF(source))}}, emptiesFile: true}
}

// Change says what the fault does to its line.
func (m Mutant) Change() string { return m.change }

// Kind returns the kind of the fault's edit.
func (m Mutant) Kind() outline.Kind { return m.edit.Kind }

// Apply returns the file with the fault in it, formatted if its language has a standard format. content must be the
// text in which the mutant was found, apart from its line endings. A mutant that was decoded from JSON cannot be
// applied.
func (m Mutant) Apply(content []byte) ([]byte, error) {
	source := string(content)
	if len(withLF(source)) < m.edit.End {
		return nil, fmt.Errorf("%s in the checkout differs from the committed file", m.File)
	}
	mutated := []byte(m.replaceIn(source))
	if t := toolchain.ForSource(m.File); t != nil && t.Source.Format != nil {
		if formatted, err := t.Source.Format(mutated); err == nil {
			mutated = []byte(withEndingsOf(source, string(formatted)))
		}
	}
	return mutated, nil
}

// replaceIn keeps the ending of every other line, because a test may notice a change to those.
func (m Mutant) replaceIn(source string) string {
	start, end := offsetIn(source, m.edit.Start), offsetIn(source, m.edit.End)
	return source[:start] + withEndingsOf(source[start:], m.edit.Text) + source[end:]
}

// offsetIn converts an offset in a text with LF to one in the same text with its own line endings.
func offsetIn(source string, offset int) int {
	for i := 0; i < offset; i++ {
		if strings.HasPrefix(source[i:], "\r\n") {
			offset++
		}
	}
	return offset
}

// withEndingsOf gives a text with LF the ending that the first line of another text has.
func withEndingsOf(other, text string) string {
	if line, _, _ := strings.Cut(other, "\n"); strings.HasSuffix(line, "\r") {
		return strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text
}

func withLF(content string) string { return strings.ReplaceAll(content, "\r\n", "\n") }

// Compare orders mutants by their file, and then by their position in it.
func Compare(a, b Mutant) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.edit.Start, b.edit.Start))
}
