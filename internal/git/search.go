package git

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/run"
)

// Line is a line of a file.
type Line struct {
	Path   string
	Number int
	Text   string
}

// Grep returns the lines of a commit's text files that hold one of some words.
func (s *Store) Grep(ctx context.Context, commit run.Commit, words ...string) (lines []Line, err error) {
	out, err := s.git.feed(ctx, strings.Join(words, "\n")+"\n", "grep", "-z", "-n", "-I", "-F", "-f", "-", string(commit), "--")
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	// A path may hold a newline, so the fields are cut in turn.
	for out != "" {
		var line Line
		var number string
		line.Path, out, _ = strings.Cut(strings.TrimPrefix(out, string(commit)+":"), "\x00")
		number, out, _ = strings.Cut(out, "\x00")
		line.Text, out, _ = strings.Cut(out, "\n")
		line.Number, _ = strconv.Atoi(number) // Git wrote it.
		lines = append(lines, line)
	}
	return lines, nil
}

var blamed = regexp.MustCompile(`(?m)^([0-9a-f]{40,}) \d+ (\d+).*\n(?:.*\n){2}author-time (\d+)`)

// Blame returns when each of some lines of a file was written, unless that is beyond a shallow clone's history.
func (s *Store) Blame(ctx context.Context, commit run.Commit, path string, lines []int) (map[int]time.Time, error) {
	args := []string{"blame", "--line-porcelain", "-w", "-M"}
	for _, n := range lines {
		args = append(args, fmt.Sprintf("-L%d,+1", n))
	}
	out, err := s.git.run(ctx, append(args, string(commit), "--", path)...)
	written, ends := map[int]time.Time{}, s.shallow()
	for _, m := range blamed.FindAllStringSubmatch(out, -1) {
		line, _ := strconv.Atoi(m[2]) // They are digits.
		if seconds, _ := strconv.ParseInt(m[3], 10, 64); !strings.Contains(ends, m[1]) {
			written[line] = time.Unix(seconds, 0).UTC()
		}
	}
	return written, err
}

// Each calls visit with the text of each of a commit's files.
func (s *Store) Each(ctx context.Context, commit run.Commit, visit func(path, content string)) error {
	empty, err := s.git.run(ctx, "hash-object", "-t", "tree", "--stdin")
	if err != nil {
		return err
	}
	return s.Added(ctx, run.Commit(empty), commit, visit)
}

// Files lists those of the working tree that git does not ignore, in order.
func (r *Repo) Files(ctx context.Context) ([]string, error) {
	files, err := r.git.list(ctx, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	slices.Sort(files)
	return files, err
}
