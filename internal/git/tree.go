package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// maxCachedTrees is the number of trees that a store caches. A run uses only a few, and each can be large.
const maxCachedTrees = 4

// Entry is a file of a commit. The zero Entry stands for a file that does not exist.
type Entry struct{ Mode, Object string }

// IsFile reports whether the entry is a regular file, and not a link or a submodule.
func (e Entry) IsFile() bool { return strings.HasPrefix(e.Mode, "100") }

// IsExecutable reports whether the entry is a file that may be run.
func (e Entry) IsExecutable() bool { return e.Mode == "100755" }

// IsLink reports whether the entry is a symbolic link.
func (e Entry) IsLink() bool { return e.Mode == "120000" }

// IsSubmodule reports whether the entry is a commit of another repository.
func (e Entry) IsSubmodule() bool { return e.Mode == "160000" }

// indexInfo returns the input with which `git update-index --index-info` puts the entry at a path.
func (e Entry) indexInfo(path string) string { return e.Mode + " " + e.Object + "\t" + path }

// Tree contains the files of a commit, by path.
type Tree map[string]Entry

// Paths returns the sorted paths of the files.
func (t Tree) Paths() []string { return slices.Sorted(maps.Keys(t)) }

// Tree returns the files of a commit. The result is cached, so the caller must not change it.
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
		// A line has the form "MODE TYPE OBJECT\tPATH".
		info, path, _ := strings.Cut(line, "\t")
		mode, _, _ := strings.Cut(info, " ")
		tree[path] = Entry{Mode: mode, Object: lastField(info)}
	}
	if len(s.trees) >= maxCachedTrees {
		clear(s.trees)
	}
	s.trees[commit] = tree
	return tree, nil
}

// TreeID returns the ID of a commit's tree, which depends only on the content of the files.
func (s *Store) TreeID(ctx context.Context, commit run.Commit) (string, error) {
	return s.git.run(ctx, "rev-parse", string(commit)+"^{tree}")
}

// Read returns the content of an entry.
func (s *Store) Read(ctx context.Context, entry Entry) ([]byte, error) {
	var out bytes.Buffer
	err := s.git.stream(ctx, nil, &out, "cat-file", "blob", entry.Object)
	return out.Bytes(), err
}

// ReadText returns the text of a file of a commit, or "" if the path is not a file.
// It follows a symbolic link only within the commit.
func (s *Store) ReadText(ctx context.Context, commit run.Commit, path string) (string, error) {
	request := fmt.Sprintf("%s:%s\n", commit, path)
	out, err := s.git.runWithInput(ctx, request, "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return "", err
	}
	content, isFile := strings.CutPrefix(out, "blob\n")
	if !isFile {
		return "", nil
	}
	return text.Decode([]byte(content))
}

// Write stores the content of a regular file, and returns an entry for [Store.CommitFiles].
func (s *Store) Write(ctx context.Context, content []byte) (Entry, error) {
	object, err := s.git.runWithInput(ctx, string(content), "hash-object", "-w", "--stdin")
	return Entry{Mode: "100644", Object: object}, err
}
