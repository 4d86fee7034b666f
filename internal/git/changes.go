package git

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"pawl/internal/disk"
)

const (
	// MaxFileBytes is the size of the largest file that is committed.
	MaxFileBytes = 10 << 20
	// MaxCheckpointBytes limits the bytes that one process adds to the checkpoints of a checkout.
	// A file counts again each time that it changes.
	MaxCheckpointBytes = 256 << 20
)

// statusEntry is an entry in the output of `git status --porcelain`: a two-letter code, a space and a path.
type statusEntry string

func (e statusEntry) code() string { return string(e[:2]) }

func (e statusEntry) path() string { return string(e[3:]) }

func (e statusEntry) isUntracked() bool { return e.code() == "??" || e.code() == "!!" }

func (e statusEntry) isDeleted() bool { return strings.Contains(e.code(), "D") }

func (e statusEntry) isUnmerged() bool {
	return strings.Contains(e.code(), "U") || e.code() == "AA" || e.code() == "DD"
}

// status lists the changed and untracked files of the working tree.
func (r runner) status(ctx context.Context, options ...string) ([]statusEntry, error) {
	args := []string{"status", "--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=all"}
	lines, err := r.list(ctx, append(args, options...)...)
	if err != nil {
		return nil, err
	}
	entries := make([]statusEntry, len(lines))
	for i, line := range lines {
		entries[i] = statusEntry(line)
	}
	return entries, nil
}

// changes are the changed paths of a working tree, classified by how they are committed.
type changes struct {
	removed []string
	// added lists the new and the modified files.
	added []string
	// prepared holds the entries of the files whose stored form is known already.
	prepared Tree
	// skipped describes each path that cannot be committed, with the reason.
	skipped []string
	// size is the number of bytes that the added files need in the repository.
	size int64
}

func (c *changes) isEmpty() bool { return len(c.removed)+len(c.added)+len(c.prepared) == 0 }

// paths returns the sorted paths that are added or removed.
func (c *changes) paths() []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.removed, c.added))))
}

// drop takes a path out of the changes.
func (c *changes) drop(path string) {
	isPath := func(other string) bool { return other == path }
	c.added, c.removed = slices.DeleteFunc(c.added, isPath), slices.DeleteFunc(c.removed, isPath)
}

// withhold takes a path out of the changes, and lists it as skipped.
func (c *changes) withhold(path, reason string) {
	c.drop(path)
	c.skip(path, reason)
}

// prepare has a path committed as a given entry, and not from its file.
func (c *changes) prepare(path string, entry Entry) {
	c.drop(path)
	if c.prepared == nil {
		c.prepared = Tree{}
	}
	c.prepared[path] = entry
}

func (c *changes) skip(path, reason string) {
	c.skipped = append(c.skipped, fmt.Sprintf("%s (%s)", path, reason))
}

// classifyChanges decides how to commit each entry. It ignores the untracked paths that are in or under excluded, and
// skips the files that do not fit into the remaining quota of bytes.
func classifyChanges(ctx context.Context, git runner, entries []statusEntry, excluded []string, quota int64) changes {
	var c changes
	for _, entry := range entries {
		path := entry.path()
		if entry.isUntracked() && isWithinAny(excluded, strings.TrimSuffix(path, "/")) {
			continue
		}
		file := filepath.Join(git.dir, path)
		info, err := os.Lstat(file)
		switch {
		case strings.HasSuffix(path, "/"):
			c.skip(path, "a nested repository")
		case entry.isDeleted(), os.IsNotExist(err), err == nil && !isFileOrLink(info.Mode()):
			c.removed = append(c.removed, path)
		case err != nil, info.Mode().IsRegular() && unix.Access(file, unix.R_OK) != nil:
			c.skip(path, "not readable")
		case info.Size() > min(MaxFileBytes, quota-c.size) && hasContentOf(ctx, git, path):
			// A file that was only moved needs no space, and skipping it would commit only half of the move.
			c.added = append(c.added, path)
		case info.Size() > MaxFileBytes:
			c.skip(path, "over "+humanize.IBytes(MaxFileBytes))
		case c.size+info.Size() > quota:
			c.skip(path, "the checkpoints have taken "+humanize.IBytes(MaxCheckpointBytes))
		default:
			c.added = append(c.added, path)
			c.size += info.Size()
		}
	}
	return c
}

func isFileOrLink(mode fs.FileMode) bool { return mode.Type()&^fs.ModeSymlink == 0 }

// isWithinAny reports whether path is one of dirs or is under one of them.
func isWithinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return disk.Within(dir, path) })
}

// hasContentOf reports whether the repository already has an object with the content of a file.
func hasContentOf(ctx context.Context, git runner, path string) bool {
	object, err := git.run(ctx, "hash-object", "--", path)
	if err != nil {
		return false
	}
	_, err = git.run(ctx, "cat-file", "-e", object)
	return err == nil
}

// stage applies the changes to the index, and returns the ID of the resulting tree. It passes each path to
// `git update-index`, because `git add` would enter nested repositories and run their filters.
func (c *changes) stage(ctx context.Context, git runner) (string, error) {
	if len(c.removed) > 0 {
		_, err := git.runWithInput(ctx, joinNUL(c.removed), "update-index", "--force-remove", "-z", "--stdin")
		if err != nil {
			return "", err
		}
	}
	if len(c.added) > 0 {
		_, err := git.runWithInput(ctx, joinNUL(c.added), "update-index", "--add", "--replace", "-z", "--stdin")
		if err != nil {
			return "", err
		}
	}
	if len(c.prepared) > 0 {
		var entries []string
		for path, entry := range c.prepared {
			entries = append(entries, entry.indexInfo(path))
		}
		if _, err := git.runWithInput(ctx, joinNUL(entries), "update-index", "-z", "--index-info"); err != nil {
			return "", err
		}
	}
	return git.run(ctx, "write-tree")
}
