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

const byteOrderMark = "\uFEFF"

type editInput struct{ Path, Old, New string }

var editTool = define("edit", "Replace old with new in a file. old must occur exactly once, with its spaces and tabs as in the file.",
	`"path":{"type":"string"},"old":{"type":"string"},"new":{"type":"string"}`, []string{"path", "old", "new"},
	func(s *Set, _ context.Context, in editInput) (string, error) {
		return s.within(in.Path, func(root *os.Root, name string) (string, error) {
			data, err := disk.ReadFile(root.OpenFile, name, MaxFile)
			if err != nil {
				return "", err
			}
			if isBinary(data) {
				return "", fmt.Errorf("%s is binary or UTF-16: use shell to change it", name)
			}
			edited, line, err := replace(string(data), in.Old, in.New)
			if err != nil {
				return "", fmt.Errorf("%s is unchanged: %w", name, err)
			}
			if err := writeFile(root, name, edited); err != nil {
				return "", err
			}
			return fmt.Sprintf("edited %s at line %d", name, line), nil
		})
	})

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// replace changes the one place where old occurs, and returns its line. CRLF
// and LF match each other. No byte outside the match changes.
func replace(content, old, replacement string) (edited string, line int, err error) {
	plain, old, replacement := toLF(content), toLF(old), toLF(replacement)
	at := strings.Index(plain, old)
	switch {
	case old == "":
		return "", 0, errors.New("old is empty. To create a file, use write")
	case old == replacement:
		return "", 0, errors.New("old and new are the same")
	case at < 0:
		return "", 0, fmt.Errorf("old was not found.%s", nearest(plain, old))
	}
	lineAt := func(offset int) int { return 1 + strings.Count(plain[:offset], "\n") }
	if next := strings.Index(plain[at+1:], old); next >= 0 {
		return "", 0, fmt.Errorf("old occurs at line %d and again at line %d. Give more of the text around it", lineAt(at), lineAt(at+1+next))
	}
	start := advance(content, 0, at)
	end := advance(content, start, len(old))
	return content[:start] + withEndings(replacement, content[start:end], endingNear(content, start)) + content[end:], lineAt(at), nil
}

// advance moves n characters on from an offset, where CRLF counts as one.
func advance(content string, offset, n int) int {
	for range n {
		if strings.HasPrefix(content[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

func ending(line string) string { return line[len(strings.TrimSuffix(toLF(line), "\n")):] }

// endingNear returns the ending of the line at an offset, or else of the line before it.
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

// withEndings gives the lines of a replacement their endings. A line that was
// in the matched text keeps its own; a new one takes that of the line it replaces or follows.
func withEndings(replacement, matched, last string) string {
	olds, news := slices.Collect(strings.Lines(matched)), slices.Collect(strings.Lines(replacement))
	var out strings.Builder
	for i, line := range news {
		body, ended := strings.CutSuffix(line, "\n")
		same := slices.IndexFunc(olds, func(old string) bool { return toLF(old) == line })
		switch {
		case same >= 0:
			last, olds = ending(olds[same]), olds[same+1:]
		case len(olds) > 0 && ending(olds[0]) != "" && !slices.Contains(news[i+1:], toLF(olds[0])):
			last, olds = ending(olds[0]), olds[1:]
		}
		if out.WriteString(body); ended {
			out.WriteString(last)
		}
	}
	return out.String()
}
