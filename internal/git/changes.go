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

// Limits on what is committed: for one file, and for all that one process adds to a checkout's checkpoints, each rewrite counted.
const (
	MaxFileBytes       = 10 << 20
	MaxCheckpointBytes = 256 << 20
)

// changes are the differences of a working tree, sorted by what can be done with them.
type changes struct {
	removed, added []string
	// skipped names each path that cannot be committed, with the reason.
	skipped []string
	size    int64
}

func (c changes) empty() bool { return len(c.removed)+len(c.added) == 0 }

// sortChanges reads the entries of `git status --porcelain`. It takes files until room is used up.
func sortChanges(ctx context.Context, git runner, entries, leave []string, room int64) changes {
	var c changes
	for _, entry := range entries {
		status, path := entry[:2], entry[3:]
		untracked := status == "??" || status == "!!"
		if untracked && under(leave, strings.TrimSuffix(path, "/")) {
			continue
		}
		skip := func(why string) { c.skipped = append(c.skipped, fmt.Sprintf("%s (%s)", path, why)) }
		file := filepath.Join(git.dir, path)
		switch info, err := os.Lstat(file); {
		case strings.HasSuffix(path, "/"):
			skip("a nested repository")
		case strings.Contains(status, "D"), os.IsNotExist(err), err == nil && info.Mode().Type()&^fs.ModeSymlink != 0:
			c.removed = append(c.removed, path)
		case err != nil, info.Mode().IsRegular() && unix.Access(file, unix.R_OK) != nil:
			skip("not readable")
		case info.Size() > min(MaxFileBytes, room-c.size) && stored(ctx, git, path):
			c.added = append(c.added, path) // A file that was only moved takes no room, and must not be half moved.
		case info.Size() > MaxFileBytes:
			skip("over " + humanize.IBytes(MaxFileBytes))
		case c.size+info.Size() > room:
			skip("the checkpoints have taken " + humanize.IBytes(MaxCheckpointBytes))
		default:
			c.added, c.size = append(c.added, path), c.size+info.Size()
		}
	}
	return c
}

// stored reports whether the repository has a file's content already.
func stored(ctx context.Context, git runner, path string) bool {
	object, err := git.run(ctx, "hash-object", "--", path)
	if err == nil {
		_, err = git.run(ctx, "cat-file", "-e", object)
	}
	return err == nil
}

// stage applies the changes to the index, and returns its tree. It names each
// path, because `git add` would enter nested repositories and run their filters.
func (c changes) stage(ctx context.Context, git runner) (string, error) {
	if len(c.removed) > 0 {
		if _, err := git.feed(ctx, join(c.removed), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if len(c.added) > 0 {
		if _, err := git.feed(ctx, join(c.added), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	return git.run(ctx, "write-tree")
}

// under reports whether path is one of dirs or lies in one.
func under(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return disk.Within(dir, path) })
}
