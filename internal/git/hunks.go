package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
)

// Lines is a range of lines. The first line of a file is 0, and End is not part of the range.
type Lines struct{ Start, End int }

// Hunk replaces some lines of a file with others. Either range may be empty.
type Hunk struct{ Old, New Lines }

// FileHunks is the change to the text of one file.
type FileHunks struct {
	// From is the file's old path. It is empty for a new file.
	From  string
	Hunks []Hunk
}

// Hunks returns the changed lines of each text file, by its new path. It follows a file that has moved, and omits a
// file that is removed or whose content is the same.
func (d Diff) Hunks(ctx context.Context) (map[string]FileHunks, error) {
	r, w := io.Pipe()
	defer r.Close() // This ends git if it has more to write.
	go func() {
		// The indicators keep content from looking like the header of a file.
		w.CloseWithError(d.git.stream(ctx, nil, w, "diff-tree", "-p", "-U0", "-M", "--ignore-cr-at-eol",
			"--output-indicator-new=>", "--output-indicator-old=<", d.from, d.to, "--"))
	}()
	files := map[string]FileHunks{}
	var from, to string
	for patch := bufio.NewReader(r); ; {
		line, err := patch.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil:
			return nil, err
		case strings.HasPrefix(line, "--- "):
			from = patchSide(line, "a/")
		case strings.HasPrefix(line, "+++ "):
			to = patchSide(line, "b/")
		case strings.HasPrefix(line, "@@ ") && to != "":
			fields := strings.Fields(line)
			hunk := Hunk{Old: parseLines(fields[1]), New: parseLines(fields[2])}
			files[to] = FileHunks{From: from, Hunks: append(files[to].Hunks, hunk)}
		}
	}
}

// patchSide returns the path in the header of one side of a patch, or "" if the file does not exist on that side.
func patchSide(header, prefix string) string {
	if path, exists := strings.CutPrefix(parsePatchPath(header[len("+++ "):]), prefix); exists {
		return path
	}
	return ""
}

// parseLines parses one side of a hunk's header, such as -3,2. For an empty range, git names the line before it.
func parseLines(field string) Lines {
	first, count, hasCount := strings.Cut(field[1:], ",")
	start, _ := strconv.Atoi(first)
	n := 1
	if hasCount {
		n, _ = strconv.Atoi(count)
	}
	if n > 0 {
		start--
	}
	return Lines{start, start + n}
}
