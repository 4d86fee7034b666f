package tool

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"pawl/internal/disk"
)

// maxReplacements limits the work that one edit does, and how much it grows the file.
const maxReplacements = 1000

type editInput struct {
	Path, Old, New string
	All            bool `json:"replace_all"`
}

var editTool = define(definition{
	name: "edit",
	description: "Replace old with new in a file. old must occur exactly once, unless replace_all is set, " +
		"with its indentation as in the file and without line numbers.",
	properties: `"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"},` +
		`"replace_all":{"type":"boolean"}`,
	required: []string{"path", "old", "new"},
}, runEdit).withAliases([]string{"edit_file", "str_replace", "replace"}, arguments{
	"path":        pathAliases,
	"old":         {"old_string", "old_str", "old_text"},
	"new":         {"new_string", "new_str", "new_text"},
	"replace_all": {"all", "allow_multiple"},
})

func runEdit(_ context.Context, call invocation, in editInput) (string, error) {
	return call.set.withRoot(in.Path, func(root *os.Root, name string) (string, error) {
		data, err := disk.ReadFile(root.OpenFile, name, maxFileBytes)
		if err != nil {
			return "", err
		}
		content, enc, isText := decodeFile(data)
		if !isText {
			return "", fmt.Errorf("%s is binary: use shell to change it", name)
		}
		if enc.hasMark {
			in.Old = strings.TrimPrefix(in.Old, byteOrderMark)
		}
		result, err := replace(content, in.Old, in.New, in.All)
		if err != nil {
			return "", fmt.Errorf("%s is unchanged: %w", name, err)
		}
		if err := writeFile(root, name, enc.encode(result.content)); err != nil {
			return "", err
		}
		return fmt.Sprintf("edited %s %s", name, result.describe()), nil
	})
}

// editResult is a file's content after an edit, with a summary of what changed.
type editResult struct {
	content string
	// count is the number of replacements.
	count int
	// line is the line of the first replacement.
	line int
	// loose means that old was not found exactly.
	loose bool
}

// describe says where the file changed.
func (e editResult) describe() string {
	where := fmt.Sprintf("at line %d", e.line)
	if e.count > 1 {
		where = fmt.Sprintf("in %d places, the first %s", e.count, where)
	}
	if e.loose {
		where += ", where the file differs from old in trailing spaces or in the form of quotes, dashes or spaces"
	}
	return where
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// replace replaces the only occurrence of old, or all occurrences. CRLF and LF match each other. If old is not found
// exactly, a loose match is used. No byte outside a match changes.
func replace(content, old, replacement string, all bool) (editResult, error) {
	plain, old, replacement := toLF(content), toLF(old), toLF(replacement)
	switch old {
	case "":
		return editResult{}, errors.New("old is empty. To create a file, use write")
	case replacement:
		return editResult{}, errors.New("old and new are the same")
	}
	spans := findExact(plain, old, !all, maxReplacements+1)
	loose := len(spans) == 0
	if loose {
		spans = findLoose(plain, old, !all, maxReplacements+1)
	}
	if len(spans) == 0 && strings.TrimRight(old, blanks) != old {
		// The blanks at the end of old can be ignored only at the end of a line.
		old, replacement = old+"\n", replacement+"\n"
		spans = findLoose(plain, old, !all, maxReplacements+1)
	}
	lineAt := func(i int) int { return 1 + strings.Count(plain[:spans[i].start], "\n") }
	switch {
	case len(spans) == 0:
		return editResult{}, fmt.Errorf("old was not found.%s", describeNearest(plain, old))
	case len(spans) > 1 && !all:
		return editResult{}, fmt.Errorf("old occurs at line %d and again at line %d. "+
			"Give more of the text around it, or set replace_all", lineAt(0), lineAt(1))
	case len(spans) > maxReplacements, (len(spans)-1)*len(replacement) > maxFileBytes:
		return editResult{}, errors.New("old occurs too often. Use shell to change it")
	}

	var out strings.Builder
	done, donePlain := 0, 0 // These are the same position, in content and in plain.
	for _, found := range spans {
		start := advance(content, done, found.start-donePlain)
		end := advance(content, start, found.end-found.start)
		text := replacement
		if loose {
			text = keepTypography(plain[found.start:found.end], old, replacement)
		}
		out.WriteString(content[done:start] + withEndings(text, content[start:end], endingNear(content, start)))
		done, donePlain = end, found.end
	}
	out.WriteString(content[done:])
	if loose && out.String() == content {
		return editResult{}, fmt.Errorf("old was not found exactly, and the file has new already.%s",
			describeNearest(plain, old))
	}
	return editResult{content: out.String(), count: len(spans), line: lineAt(0), loose: loose}, nil
}

// advance returns the offset that is n bytes after offset, where CRLF counts as one byte.
func advance(content string, offset, n int) int {
	for range n {
		if strings.HasPrefix(content[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

// lineEnding returns "\r\n", "\n" or, for a line with no ending, "".
func lineEnding(line string) string { return line[len(strings.TrimSuffix(toLF(line), "\n")):] }

// endingNear returns the ending of the line at an offset or, if that line has none, of the line before it.
func endingNear(content string, offset int) string {
	end := offset + strings.IndexByte(content[offset:], '\n')
	if end < offset {
		end = strings.LastIndexByte(content, '\n')
	}
	if end > 0 && content[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// withEndings restores the line endings of a replacement. A line that was in the matched text keeps its ending, and a
// new line gets the ending of the line that it replaces or follows. last is the ending to start with.
func withEndings(replacement, matched, last string) string {
	olds, news := slices.Collect(strings.Lines(matched)), slices.Collect(strings.Lines(replacement))
	var out strings.Builder
	for i, line := range news {
		body, ended := strings.CutSuffix(line, "\n")
		same := slices.IndexFunc(olds, func(old string) bool { return toLF(old) == line })
		switch {
		case same >= 0:
			last, olds = lineEnding(olds[same]), olds[same+1:]
		case len(olds) > 0 && lineEnding(olds[0]) != "" && !slices.Contains(news[i+1:], toLF(olds[0])):
			last, olds = lineEnding(olds[0]), olds[1:]
		}
		out.WriteString(body)
		if ended {
			out.WriteString(last)
		}
	}
	return out.String()
}
