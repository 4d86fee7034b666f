package tool

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/disk"
	"pawl/internal/glob"
	"pawl/internal/text"
)

// maxMatchLine is how much of a matching line a result shows.
const maxMatchLine = 300

type searchInput struct{ Pattern, Path, Glob string }

var searchTool = define(definition{
	name: "search",
	description: "Find the lines that match a regular expression (RE2), in files that git does not ignore. " +
		"path and glob narrow it.",
	properties: `"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"}`,
	required:   []string{"pattern"},
}, runSearch).withAliases([]string{"grep", "grep_search", "search_file_content"}, arguments{
	"pattern": {"regex", "query"},
	"path":    pathAliases,
	"glob":    {"include", "include_pattern"},
})

func runSearch(ctx context.Context, call invocation, in searchInput) (string, error) {
	s := call.set
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", err
	}
	literal, _ := pattern.LiteralPrefix()
	return s.withRoot(in.Path, func(root *os.Root, name string) (string, error) {
		files, err := s.filesToSearch(ctx, root, name, in.Glob)
		if err != nil {
			return "", err
		}
		var out strings.Builder
		for _, file := range files {
			if err := ctx.Err(); err != nil {
				return "", err
			}
			data, err := disk.ReadFile(root.OpenFile, file, maxFileBytes)
			if err != nil && file == name {
				return "", err // An unreadable file is an error only if the call specified that file.
			}
			if err != nil || isBinary(data) || !bytes.Contains(data, []byte(literal)) {
				continue
			}
			writeMatches(&out, file, data, pattern, s.limit)
			if out.Len() > s.limit {
				return out.String() + "[there may be more: narrow the search]", nil
			}
		}
		return cmp.Or(out.String(), "no matches"), nil
	})
}

// filesToSearch lists the files under name that match a glob. If name is a file, it is searched even if git ignores it.
func (s *Set) filesToSearch(ctx context.Context, root *os.Root, name, pattern string) ([]string, error) {
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{name}, nil
	}
	pattern, err = glob.Parse(cmp.Or(pattern, "**"))
	if err != nil {
		return nil, err
	}
	files, err := s.workspace.Files(ctx)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(files, func(file string) bool {
		return name != "." && !disk.Within(name, file) || !glob.Match([]string{"**/" + pattern}, file)
	}), nil
}

func writeMatches(out *strings.Builder, file string, data []byte, pattern *regexp.Regexp, limit int) {
	n := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte(byteOrderMark))) {
		n++
		line = bytes.TrimRight(line, "\r\n")
		if at := pattern.FindIndex(line); at != nil && out.Len() <= limit {
			fmt.Fprintf(out, "%s:%d:%s\n", file, n, excerpt(line, at[0]))
		}
	}
}

// excerpt returns the part of a line near an offset, and marks where the line was cut.
func excerpt(line []byte, at int) string {
	from := max(0, min(at-maxMatchLine/2, len(line)-maxMatchLine))
	to := min(len(line), from+maxMatchLine)
	part := string(line[from:to])
	if from > 0 {
		part = text.TruncationMark + part
	}
	if to < len(line) {
		part += text.TruncationMark
	}
	return part
}
