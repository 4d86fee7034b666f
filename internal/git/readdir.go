package git

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"pawl/internal/run"
)

// ReadFolder returns the content of a commit's files in a folder and below it, by path, for those that are wanted. A link is followed only within
// the commit. A file of more than limit bytes is not read, and has that many blanks and one more, so that its reader refuses it for its size.
func (r *Repo) ReadFolder(ctx context.Context, commit run.Commit, dir string, wanted func(path string) bool, limit int) (map[string]string, error) {
	entries, err := r.git.list(ctx, "ls-tree", "-r", "-z", "-l", string(commit), "--", dir)
	var (
		files = map[string]string{}
		paths []string
		asked strings.Builder
	)
	for _, entry := range entries {
		about, path, _ := strings.Cut(entry, "\t")
		size, _ := strconv.Atoi(about[strings.LastIndexByte(about, ' ')+1:]) // A submodule has none.
		switch {
		case !wanted(path), strings.Contains(path, "\n"):
		case size > limit:
			files[path] = strings.Repeat(" ", limit+1)
		default:
			paths = append(paths, path)
			fmt.Fprintf(&asked, "%s:%s\n", commit, path)
		}
	}
	var out bytes.Buffer
	if err != nil || paths == nil {
		return files, err
	} else if err := r.git.stream(ctx, strings.NewReader(asked.String()), &out, "cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks"); err != nil {
		return nil, err
	}
	for _, path := range paths {
		header, _ := out.ReadString('\n')
		kind, number, _ := strings.Cut(strings.TrimSpace(header), " ")
		// A link that leads to no file gives an empty one.
		files[path] = ""
		if size, err := strconv.Atoi(number); err == nil {
			if content := out.Next(size + 1); kind == "blob" {
				files[path] = string(content[:size])
			}
		}
	}
	return files, nil
}
