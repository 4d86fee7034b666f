// Package mutation seeds faults in source code, to find out whether the tests notice them.
//
// [Find] lists the faults that one file has room for. A [Seeder] samples the faults of a whole commit, and runs the
// gates on each. What is known about each language is in [toolchain.SourceRules].
package mutation

import (
	"cmp"
	"fmt"
	"slices"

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

	// start and end are the offsets of the bytes that the fault replaces.
	start, end  int
	replacement string
}

// emptied returns the mutant that empties a file. Nonsense would not do, because a mere syntax check would notice it.
func emptied(file, source string) Mutant { return Mutant{File: file, Line: 1, end: len(source)} }

func (m Mutant) emptiesFile() bool { return m.Original == "" }

// Apply returns the file with the fault in it, formatted if its language has a standard format. source must be the
// text in which the mutant was found. A mutant that was decoded from JSON cannot be applied.
func (m Mutant) Apply(source []byte) ([]byte, error) {
	if len(source) < m.end {
		return nil, fmt.Errorf("%s in the checkout differs from the committed file", m.File)
	}
	mutated := m.replaceIn(source)
	if t := toolchain.ForSource(m.File); t != nil && t.Source.Format != nil {
		if formatted, err := t.Source.Format(mutated); err == nil {
			return formatted, nil
		}
	}
	return mutated, nil
}

func (m Mutant) replaceIn(source []byte) []byte {
	return slices.Concat(source[:m.start], []byte(m.replacement), source[m.end:])
}

// Compare orders mutants by their file, and then by their position in it.
func Compare(a, b Mutant) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.start, b.start))
}
