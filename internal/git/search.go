package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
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

// Each calls visit with the text of each of a commit's files, until visit returns an error.
func (s *Store) Each(ctx context.Context, commit run.Commit, visit func(path, content string) error) error {
	empty, err := s.git.emptyTree(ctx)
	if err != nil {
		return err
	}
	return s.Added(ctx, run.Commit(empty), commit, visit)
}

// Occurring returns those of the values that some file of a commit holds.
func (s *Store) Occurring(ctx context.Context, commit run.Commit, values []string) ([]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	out, err := s.git.feed(ctx, strings.Join(values, "\n")+"\n", "grep", "--text", "-F", "-o", "-h", "-f", "-", string(commit), "--")
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(values), func(value string) bool { return !strings.Contains(out, value) }), nil
}

// Added calls visit with the lines that a change adds to each file, until visit returns an error.
func (s *Store) Added(ctx context.Context, from, to run.Commit, visit func(path, lines string) error) error {
	return s.addedBy(ctx, []string{"diff-tree", string(from), string(to)}, visit)
}

// addedBy is [Store.Added] for any git command that can print patches.
func (s *Store) addedBy(ctx context.Context, command []string, visit func(path, lines string) error) error {
	args := slices.Concat(command, []string{"-p", "-U0", "--text", "--no-prefix", "--output-indicator-new=>", "--"})
	r, w := io.Pipe()
	defer r.Close() // This ends git, if it has more to write.
	go func() { w.CloseWithError(s.git.stream(ctx, nil, w, args...)) }()
	var (
		path  string
		added strings.Builder
	)
	for lines := bufio.NewReader(r); ; {
		line, err := lines.ReadString('\n')
		name, nextFile := strings.CutPrefix(line, "+++ ")
		if (nextFile || err != nil) && added.Len() > 0 {
			if err := visit(path, added.String()); err != nil {
				return err
			}
			added.Reset()
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case nextFile:
			path = strings.TrimRight(name, "\t\n")
			if unquoted, err := strconv.Unquote(path); err == nil {
				path = unquoted
			}
		case line[0] == '>':
			added.WriteString(line[1:])
		}
	}
}
