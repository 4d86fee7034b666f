package git

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"

	"pawl/internal/run"
)

// ReadFiles returns the content of the wanted files at or below the given paths of a commit, by path.
// It follows a symbolic link only within the commit, and a link that leads to no file has empty content.
//
// A file of more than limit bytes is not read. Its content is limit+1 spaces, so that the caller's own check of the
// size rejects it.
func (r *Repo) ReadFiles(
	ctx context.Context, commit run.Commit, roots []string, wanted func(path string) bool, limit int,
) (map[string]string, error) {
	entries, err := r.git.list(ctx, append([]string{"ls-tree", "-r", "-z", "-l", string(commit), "--"}, roots...)...)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	var paths []string
	var requests strings.Builder
	for _, entry := range entries {
		info, path, _ := strings.Cut(entry, "\t")
		if !wanted(path) || strings.Contains(path, "\n") {
			continue
		}
		size, _ := strconv.Atoi(lastField(info)) // A submodule has no size.
		if size > limit {
			files[path] = strings.Repeat(" ", limit+1)
			continue
		}
		paths = append(paths, path)
		fmt.Fprintf(&requests, "%s:%s\n", commit, path)
	}
	if len(paths) == 0 {
		return files, nil
	}
	var replies bytes.Buffer
	err = r.git.stream(ctx, strings.NewReader(requests.String()), &replies,
		"cat-file", "--batch=%(objecttype) %(objectsize)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		files[path] = nextBlob(&replies)
	}
	return files, nil
}

// nextBlob reads one reply of `git cat-file --batch`, and returns its content. It returns "" if the reply is no blob.
func nextBlob(replies *bytes.Buffer) string {
	header, _ := replies.ReadString('\n') // An incomplete header has no size, which is handled below.
	kind, sizeText, _ := strings.Cut(strings.TrimSpace(header), " ")
	size, err := strconv.Atoi(sizeText)
	if err != nil {
		return ""
	}
	content := replies.Next(size + 1) // A newline follows the content.
	if kind != "blob" {
		return ""
	}
	return string(content[:size])
}

// lastField returns the text after the last space.
func lastField(s string) string { return s[strings.LastIndexByte(s, ' ')+1:] }
