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

// Search looks through the content of the files of one commit.
type Search struct {
	git      runner
	storeDir string
	commit   string
}

// Search returns a search of one of the store's commits. It does not run git.
func (s *Store) Search(commit run.Commit) Search {
	return Search{git: s.git, storeDir: s.dir, commit: string(commit)}
}

// Line is a line of a file.
type Line struct {
	Path   string
	Number int
	Text   string
}

// Grep returns the lines of text files that contain any of the words.
func (s Search) Grep(ctx context.Context, words ...string) ([]Line, error) {
	out, err := s.git.runWithInput(ctx, strings.Join(words, "\n")+"\n",
		"grep", "-z", "-n", "-I", "-F", "-f", "-", s.commit, "--")
	if err != nil && !isNoMatch(err) {
		return nil, err
	}
	// A path may contain a newline, so the output cannot be split into lines first.
	var lines []Line
	for out != "" {
		var line Line
		var number string
		line.Path, out, _ = strings.Cut(strings.TrimPrefix(out, s.commit+":"), "\x00")
		number, out, _ = strings.Cut(out, "\x00")
		line.Text, out, _ = strings.Cut(out, "\n")
		line.Number, _ = strconv.Atoi(number) // Git always prints a number here.
		lines = append(lines, line)
	}
	return lines, nil
}

// FindValues returns the values that occur in any file, including binary files.
func (s Search) FindValues(ctx context.Context, values []string) ([]string, error) {
	if len(values) == 0 {
		return nil, nil
	}
	out, err := s.git.runWithInput(ctx, joinLines(values),
		"grep", "--text", "-F", "-o", "-h", "-f", "-", s.commit, "--")
	if err != nil && !isNoMatch(err) {
		return nil, err
	}
	isAbsent := func(value string) bool { return !strings.Contains(out, value) }
	return slices.DeleteFunc(slices.Clone(values), isAbsent), nil
}

// EachFile calls visit with the content of each file that is not empty, until visit returns an error.
func (s Search) EachFile(ctx context.Context, visit func(path, content string) error) error {
	empty, err := s.git.emptyTree(ctx)
	if err != nil {
		return err
	}
	return Diff{git: s.git, from: empty, to: s.commit}.EachAddition(ctx, visit)
}

// blameHeader matches the start of an entry of `git blame --line-porcelain`.
// It captures the commit, the line number and the author's time.
var blameHeader = regexp.MustCompile(`(?m)^([0-9a-f]{40,}) \d+ (\d+).*\n(?:.*\n){2}author-time (\d+)`)

// Blame returns the time at which each of the given lines of a file was written, by line number.
// It omits the lines that are older than the history of a shallow clone.
func (s Search) Blame(ctx context.Context, path string, lines []int) (map[int]time.Time, error) {
	args := []string{"blame", "--line-porcelain", "-w", "-M"}
	for _, line := range lines {
		args = append(args, fmt.Sprintf("-L%d,+1", line))
	}
	out, err := s.git.run(ctx, append(args, s.commit, "--", path)...)
	shallow := readShallow(s.storeDir)
	written := map[int]time.Time{}
	for _, match := range blameHeader.FindAllStringSubmatch(out, -1) {
		if commit := match[1]; strings.Contains(shallow, commit) {
			continue
		}
		// The pattern matches only digits in these groups.
		line, _ := strconv.Atoi(match[2])
		seconds, _ := strconv.ParseInt(match[3], 10, 64)
		written[line] = time.Unix(seconds, 0).UTC()
	}
	return written, err
}
