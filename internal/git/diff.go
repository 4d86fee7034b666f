package git

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/run"
)

// Diff is the change between two commits. Each method runs git to describe the change in one way.
type Diff struct {
	git      runner
	from, to string
}

// Compare returns the change between two commits of the store. It does not run git.
func (s *Store) Compare(from, to run.Commit) Diff {
	return Diff{git: s.git, from: string(from), to: string(to)}
}

// Files lists the files that differ.
func (d Diff) Files(ctx context.Context) ([]string, error) {
	if d.from == d.to {
		return nil, nil
	}
	return d.git.list(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", d.from, d.to, "--")
}

// WritePatch writes the change in the form that `git apply` accepts.
// Files that were passed to [LeakScanner.Redact] appear without their credentials.
func (d Diff) WritePatch(ctx context.Context, w io.Writer) error {
	return withRedactions(d.git).stream(ctx, nil, w, "diff-tree", "-p", "--binary", d.from, d.to, "--")
}

// Text returns the change as valid UTF-8. It treats every file as text, so that a single NUL byte cannot hide a script
// from a reviewer. Files that were passed to [LeakScanner.Redact] appear without their credentials.
func (d Diff) Text(ctx context.Context) (string, error) {
	const replacement = "\uFFFD"
	var diff strings.Builder
	err := withRedactions(d.git).stream(ctx, nil, &diff, "diff-tree", "-p", "--text", d.from, d.to, "--")
	return strings.ReplaceAll(strings.ToValidUTF8(diff.String(), replacement), "\x00", replacement), err
}

// PatchID returns an ID for the change that is the same on every base that the change applies to.
func (d Diff) PatchID(ctx context.Context) (string, error) {
	patch, err := d.git.run(ctx, "diff-tree", "-p", "-U0", "--binary", d.from, d.to, "--")
	if err != nil {
		return "", err
	}
	out, err := d.git.runWithInput(ctx, patch+"\n", "patch-id", "--stable")
	id, _, _ := strings.Cut(out, " ")
	return id, err
}

// Size returns the number of lines that the change adds and removes.
// textOnly is false if the change includes a binary file, a file in Git LFS, a symbolic link or a submodule.
func (d Diff) Size(ctx context.Context) (lines int, textOnly bool, err error) {
	out, err := d.git.run(ctx, "diff-tree", "-r", "--raw", "--numstat", "--no-renames", d.from, d.to, "--")
	lines, textOnly = parseSize(out)
	if err != nil || !textOnly {
		return lines, false, err
	}
	pointers, err := addedPointers(ctx, d.git, "diff-tree", d.from, d.to)
	return lines, len(pointers) == 0, err
}

// parseSize parses the output of `git diff-tree --raw --numstat`. Each file has a raw line, which starts with a colon
// and the old and new modes, and a numstat line, which starts with the numbers of added and removed lines.
func parseSize(out string) (lines int, textOnly bool) {
	const noFile = "000000"
	textOnly = true
	for line := range strings.Lines(out) {
		if raw, ok := strings.CutPrefix(line, ":"); ok {
			for _, mode := range strings.Fields(raw)[:2] {
				if mode != noFile && !(Entry{Mode: mode}).IsFile() {
					textOnly = false
				}
			}
			continue
		}
		for _, count := range strings.Fields(line)[:2] {
			n, err := strconv.Atoi(count)
			if err != nil {
				textOnly = false // A binary file has "-" for its counts.
			}
			lines += n
		}
	}
	return lines, textOnly
}

// EachAddition calls visit with the lines that the change adds to each file, until visit returns an error.
func (d Diff) EachAddition(ctx context.Context, visit func(path, lines string) error) error {
	return eachAddition(ctx, d.git, []string{"diff-tree", d.from, d.to}, visit)
}

// eachAddition is [Diff.EachAddition] for any git command that can print patches.
func eachAddition(ctx context.Context, git runner, command []string, visit func(path, lines string) error) error {
	// Added lines are marked with ">" instead of "+", so that no content can look like the "+++ " line of a file.
	args := slices.Concat(command, []string{"-p", "-U0", "--text", "--no-prefix", "--output-indicator-new=>", "--"})
	r, w := io.Pipe()
	defer r.Close() // This ends git if it has more to write.
	go func() { w.CloseWithError(git.stream(ctx, nil, w, args...)) }()

	patch := bufio.NewReader(r)
	var path string
	var added strings.Builder
	for {
		line, err := patch.ReadString('\n')
		header, startsFile := strings.CutPrefix(line, "+++ ")
		if (startsFile || err != nil) && added.Len() > 0 {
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
		case startsFile:
			path = parsePatchPath(header)
		case line[0] == '>':
			added.WriteString(line[1:])
		}
	}
}

// parsePatchPath returns the path in the rest of a "+++ " line. Git quotes a path that has unusual characters.
func parsePatchPath(header string) string {
	path := strings.TrimRight(header, "\t\n")
	if unquoted, err := strconv.Unquote(path); err == nil {
		return unquoted
	}
	return path
}
