package tool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"pawl/internal/disk"
)

// maxLine is how much of one line a result shows.
const maxLine = 2000

type readInput struct {
	Path          string
	Offset, Limit int
}

var readTool = define(definition{
	name: "read",
	description: "Read a text file, each line after its number and a tab, or list a directory. " +
		"It may be outside the repository, like a dependency. offset is the first line, from 1; limit is a number of lines.",
	properties: `"path":{"type":"string"},"offset":{"type":"integer"},"limit":{"type":"integer"}`,
	required:   []string{"path"},
}, runRead).withAliases([]string{"read_file", "view", "view_file", "list_directory", "list_dir", "ls"}, arguments{
	"path":   pathAliases,
	"offset": {"start_line"},
	"limit":  nil,
})

func runRead(ctx context.Context, call invocation, in readInput) (string, error) {
	s := call.set
	if _, err := s.relative(in.Path); err != nil {
		return s.readOutside(ctx, in)
	}
	return s.withRoot(in.Path, func(root *os.Root, name string) (string, error) {
		switch info, err := root.Stat(name); {
		case err == nil && info.IsDir():
			return listDirectory(root, name)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return s.readOutside(ctx, in) // A link leads out of the checkout.
		}
		file, err := disk.OpenRegular(root.OpenFile, name, os.O_RDONLY)
		if err != nil {
			return "", err
		}
		defer file.Close()
		return readLines(ctx, file, in, s.limit)
	})
}

func listDirectory(root *os.Root, name string) (string, error) {
	entries, err := fs.ReadDir(root.FS(), name)
	var list strings.Builder
	for _, entry := range entries {
		list.WriteString(entry.Name())
		if entry.IsDir() {
			list.WriteByte('/')
		}
		list.WriteByte('\n')
	}
	return list.String(), err
}

// isBinary uses git's test: a NUL byte near the start.
func isBinary(data []byte) bool { return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 }

// readLines returns the requested lines with their numbers. It stops after about limit bytes.
func readLines(ctx context.Context, file io.Reader, in readInput, limit int) (string, error) {
	// A byte order mark selects the encoding. A file without one is shown as it is.
	lines := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), 64<<10)
	if start, _ := lines.Peek(8000); isBinary(start) {
		return "", fmt.Errorf("%s is binary: use shell to look at it", in.Path)
	}
	var out strings.Builder
	first := max(1, in.Offset)
	for n := 1; ctx.Err() == nil; n++ {
		line, err := nextLine(lines)
		switch {
		case line == "" && errors.Is(err, io.EOF) && n <= first && first > 1:
			return "", fmt.Errorf("%s has only %d lines", in.Path, n-1)
		case line == "" && errors.Is(err, io.EOF):
			return out.String(), nil
		case err != nil && !errors.Is(err, io.EOF):
			return "", err
		case n < first:
		case n > first && (n-first == in.Limit || out.Len()+len(line) > limit):
			return fmt.Sprintf("%s[more follows: read on with offset %d]", out.String(), n), nil
		default:
			fmt.Fprintf(&out, "%d\t%s", n, line)
		}
	}
	return "", ctx.Err()
}

// nextLine returns the next line with its ending, shortened if it is long.
func nextLine(r *bufio.Reader) (string, error) {
	part, err := r.ReadSlice('\n')
	if len(part) <= maxLine {
		return string(part), err
	}
	line := string(part[:maxLine]) + "[… the line continues]\n"
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = r.ReadSlice('\n')
	}
	return line, err
}
