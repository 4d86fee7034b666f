package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// Entry is a file of a commit. The zero Entry stands for no file.
type Entry struct{ Mode, Object string }

// IsFile reports whether the entry is a regular file, and not a link or a submodule.
func (e Entry) IsFile() bool { return strings.HasPrefix(e.Mode, "100") }

// IsLink reports whether the entry is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode == "120000" }

// IsSubmodule reports whether the entry is a commit of another repository.
func (e Entry) IsSubmodule() bool { return e.Mode == "160000" }

// Tree is the files of a commit, by path.
type Tree map[string]Entry

// Paths lists the files in order.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Tree lists a commit's files. The caller must not change the result.
func (s *Store) Tree(ctx context.Context, commit run.Commit) (Tree, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if tree, ok := s.trees[commit]; ok {
		return tree, nil
	}
	lines, err := s.git.list(ctx, "ls-tree", "-r", "-z", string(commit))
	if err != nil {
		return nil, err
	}
	tree := make(Tree, len(lines))
	for _, line := range lines {
		about, path, _ := strings.Cut(line, "\t")
		tree[path] = Entry{Mode: about[:strings.IndexByte(about, ' ')], Object: about[strings.LastIndexByte(about, ' ')+1:]}
	}
	if len(s.trees) >= 4 {
		clear(s.trees) // A run comes back to only a few, and each can be large.
	}
	s.trees[commit] = tree
	return tree, nil
}

// TreeID names the content of a commit, whatever its history.
func (s *Store) TreeID(ctx context.Context, commit run.Commit) (string, error) {
	return s.git.run(ctx, "rev-parse", string(commit)+"^{tree}")
}

// Read returns the bytes of an entry.
func (s *Store) Read(ctx context.Context, entry Entry) ([]byte, error) {
	var out bytes.Buffer
	err := s.git.stream(ctx, nil, &out, "cat-file", "blob", entry.Object)
	return out.Bytes(), err
}

// ReadText returns the text of a file of a commit. It follows a symbolic link
// only within the commit, and gives no text for what is not a file.
func (s *Store) ReadText(ctx context.Context, commit run.Commit, path string) (string, error) {
	out, err := s.git.feed(ctx, fmt.Sprintf("%s:%s\n", commit, path), "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	content, isFile := strings.CutPrefix(out, "blob\n")
	if err != nil || !isFile {
		return "", err
	}
	return text.Decode([]byte(content))
}

// Write stores the bytes of a regular file.
func (s *Store) Write(ctx context.Context, content []byte) (Entry, error) {
	object, err := s.git.feed(ctx, string(content), "hash-object", "-w", "--stdin")
	return Entry{Mode: "100644", Object: object}, err
}

// Amend makes a commit on top of another, with some files replaced or, for a zero Entry, removed.
func (s *Store) Amend(ctx context.Context, commit run.Commit, files Tree, message string) (run.Commit, error) {
	var removals, additions []string
	for path, entry := range files {
		if entry == (Entry{}) {
			removals = append(removals, fmt.Sprintf("0 %s\t%s", strings.Repeat("0", len(commit)), path))
		} else {
			additions = append(additions, fmt.Sprintf("%s %s\t%s", entry.Mode, entry.Object, path))
		}
	}
	tree, err := s.git.withIndex(ctx, commit, func(git runner) (string, error) {
		if _, err := git.feed(ctx, join(append(removals, additions...)), "update-index", "-z", "--index-info"); err != nil {
			return "", err
		}
		return git.run(ctx, "write-tree")
	})
	if err != nil {
		return "", err
	}
	return commitTree(ctx, s.git, tree, commit, message)
}

// withIndex runs fn with an index that holds a commit, and is thrown away afterwards.
func (r runner) withIndex(ctx context.Context, commit run.Commit, fn func(runner) (string, error)) (string, error) {
	scratch, err := os.MkdirTemp("", "pawl-index-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	git := r.with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if _, err := git.run(ctx, "read-tree", "--no-sparse-checkout", string(commit)); err != nil {
		return "", err
	}
	return fn(git)
}

// emptyTree returns its id, which depends on the repository's hash.
func (r runner) emptyTree(ctx context.Context) (string, error) {
	return r.run(ctx, "hash-object", "-t", "tree", "--stdin")
}
