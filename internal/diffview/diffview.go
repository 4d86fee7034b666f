// Package diffview prepares a patch from git for a reviewer: it lists the files, numbers and colours the lines, and
// marks the lines in which no test noticed a fault. It reads a patch of any size in bounded memory, and counts
// whatever it leaves out.
package diffview

import (
	"slices"

	"pawl/internal/run"
)

const (
	// maxFiles is how many files are listed.
	maxFiles = 3000
	// maxLineBytes is where a long line is cut.
	maxLineBytes = 2000
	// bytesPerLine turns a limit on lines into one on bytes, for patches whose lines are all long.
	bytesPerLine = 200
)

// Options say how much of a patch is kept.
type Options struct {
	// Lines limits the lines of all files, and LinesPerFile those of each file.
	Lines, LinesPerFile int
	// Only, if set, is the path of the only file whose lines are kept.
	Only string
	// Survivors are the faults to mark. Their line numbers are those of the new files.
	Survivors []run.Survivor
	// Redact, if set, is applied to each line before the line is cut or split into tokens.
	Redact func(string) string
}

// Diff is a patch, file by file.
type Diff struct {
	Files []File
	// MoreFiles counts the files that are not listed.
	MoreFiles int
	// Added and Deleted count the lines of all files.
	Added, Deleted int
}

// FileCount returns the number of files, including those that are not listed.
func (d Diff) FileCount() int { return len(d.Files) + d.MoreFiles }

// IsCut reports whether any file or line was left out.
func (d Diff) IsCut() bool {
	for _, file := range d.Files {
		if file.Omitted > 0 {
			return true
		}
	}
	return d.MoreFiles > 0
}

// File is the change to one file.
type File struct {
	Path string
	// Notes say what else has changed, such as "new file" or "binary".
	Notes          []string
	Added, Deleted int
	Lines          []Line
	// Omitted counts the lines that are missing at the end of Lines.
	Omitted int
	// Survivors counts the faults in the file that no test noticed.
	Survivors int
	// Folded is true for a file that a reviewer rarely reads: a lockfile, or a file that was deleted.
	Folded bool
}

// Blocks returns the lines in groups, so that a browser can put off the layout of those that are out of sight.
func (f File) Blocks() [][]Line { return slices.Collect(slices.Chunk(f.Lines, 200)) }

// LineKind says what a line of a patch is.
type LineKind string

// The kinds of line.
const (
	Context LineKind = "context"
	Added   LineKind = "added"
	Deleted LineKind = "deleted"
	// Hunk is the header of a hunk.
	Hunk LineKind = "hunk"
	// Remark is git's remark about the line before it, such as that the line has no newline.
	Remark LineKind = "remark"
)

// Line is one line of a patch, without the character that gives its kind.
type Line struct {
	Kind LineKind
	// Old and New are the line's numbers in the two files. A number is 0 if that file does not have the line.
	Old, New int
	Tokens   []Token
	// Cut is true if the end of the line is left out.
	Cut bool
	// Faults describes each fault in this line that no test noticed.
	Faults []string

	text string
}
