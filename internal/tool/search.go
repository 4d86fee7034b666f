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

const maxMatchLine = 300

type searchInput struct{ Pattern, Path, Glob string }

var searchTool = define("search", "Find the lines that match a regular expression (RE2), in files that git does not ignore. path and glob narrow it.",
	`"pattern":{"type":"string"},"path":{"type":"string"},"glob":{"type":"string"}`, []string{"pattern"},
	func(s *Set, ctx context.Context, in searchInput) (string, error) {
		pattern, err := regexp.Compile(in.Pattern)
		if err != nil {
			return "", err
		}
		literal, _ := pattern.LiteralPrefix()
		return s.within(in.Path, func(root *os.Root, name string) (string, error) {
			files, err := s.searched(ctx, root, name, in.Glob)
			if err != nil {
				return "", err
			}
			var out strings.Builder
			for _, file := range files {
				data, err := disk.ReadFile(root.OpenFile, file, MaxFile)
				if ctx.Err() != nil || err != nil && file == name {
					return "", cmp.Or(ctx.Err(), err)
				}
				if err != nil || isBinary(data) || !bytes.Contains(data, []byte(literal)) {
					continue
				}
				if writeMatches(&out, file, data, pattern, s.limit); out.Len() > s.limit {
					return out.String() + "[there may be more: narrow the search]", nil
				}
			}
			return cmp.Or(out.String(), "no matches"), nil
		})
	},
).withAliases([]string{"grep", "grep_search", "search_file_content"}, arguments{
	"pattern": {"regex", "query"}, "path": pathAliases, "glob": {"include", "include_pattern"},
})

// searched lists the files to look in. A file that is named is searched even if it is ignored.
func (s *Set) searched(ctx context.Context, root *os.Root, name, pattern string) ([]string, error) {
	if info, err := root.Stat(name); err != nil || !info.IsDir() {
		return []string{name}, err
	}
	pattern, err := glob.Parse(cmp.Or(pattern, "**"))
	if err != nil {
		return nil, err
	}
	files, err := s.workspace.Files(ctx)
	return slices.DeleteFunc(files, func(file string) bool {
		return name != "." && !disk.Within(name, file) || !glob.Match([]string{"**/" + pattern}, file)
	}), err
}

func writeMatches(out *strings.Builder, file string, data []byte, pattern *regexp.Regexp, limit int) {
	n := 0
	for line := range bytes.Lines(bytes.TrimPrefix(data, []byte(byteOrderMark))) {
		n++
		line = bytes.TrimRight(line, "\r\n")
		if at := pattern.FindIndex(line); at != nil && out.Len() <= limit {
			fmt.Fprintf(out, "%s:%d:%s\n", file, n, around(line, at[0]))
		}
	}
}

// around returns the part of a line near a place, and marks where that is cut.
func around(line []byte, at int) string {
	from := max(0, min(at-maxMatchLine/2, len(line)-maxMatchLine))
	to := min(len(line), from+maxMatchLine)
	part := string(line[from:to])
	if from > 0 {
		part = text.CutMark + part
	}
	if to < len(line) {
		part += text.CutMark
	}
	return part
}
