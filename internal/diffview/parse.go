package diffview

import (
	"bufio"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"pawl/internal/toolchain"
)

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)(?:,\d+)? \+(\d+)`)

// Read reads a patch in which no file is renamed, as `git diff-tree -p` prints it.
func Read(patch io.Reader, options Options) (Diff, error) {
	p := parser{Options: options, bytesLeft: options.Lines * bytesPerLine}
	reader := bufio.NewReaderSize(patch, 64<<10)
	for {
		line, err := readLine(reader)
		if line != "" {
			p.add(strings.TrimSuffix(line, "\n"))
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return Diff{}, err
		}
	}
	for i := range p.diff.Files {
		colour(&p.diff.Files[i])
	}
	return p.diff, nil
}

// readLine returns the next line, or as much of it as fits the reader's buffer.
func readLine(reader *bufio.Reader) (string, error) {
	start, err := reader.ReadSlice('\n')
	line := string(start)
	for errors.Is(err, bufio.ErrBufferFull) {
		_, err = reader.ReadSlice('\n')
	}
	return line, err
}

type parser struct {
	Options
	diff Diff
	// file is the current file. It is not part of diff if there are too many files.
	file *File
	// keep is true while the current file's lines are kept.
	keep bool
	// inHunks is true once the current file's header has ended.
	inHunks bool
	// oldLine and newLine are the numbers of the next line.
	oldLine, newLine int
	kept, bytesLeft  int
}

func (p *parser) add(line string) {
	// No line of a hunk can be mistaken for a header, because each starts with a mark.
	header, isHeader := strings.CutPrefix(line, "diff --git ")
	switch {
	case isHeader:
		p.startFile(pathOf(header))
	case p.file == nil, line == "":
	case strings.HasPrefix(line, "@@ "):
		if numbers := hunkHeader.FindStringSubmatch(line); numbers != nil {
			p.oldLine, _ = strconv.Atoi(numbers[1]) // The pattern has matched digits.
			p.newLine, _ = strconv.Atoi(numbers[2])
		}
		p.inHunks = true
		p.addLine(Line{Kind: Hunk, text: line})
	case !p.inHunks:
		p.addHeader(line)
	case line[0] == '+':
		p.addLine(Line{Kind: Added, New: p.newLine, text: line[1:]})
		p.newLine++
		p.file.Added++
		p.diff.Added++
	case line[0] == '-':
		p.addLine(Line{Kind: Deleted, Old: p.oldLine, text: line[1:]})
		p.oldLine++
		p.file.Deleted++
		p.diff.Deleted++
	case line[0] == ' ':
		p.addLine(Line{Kind: Context, Old: p.oldLine, New: p.newLine, text: line[1:]})
		p.oldLine++
		p.newLine++
	default:
		p.addLine(Line{Kind: Remark, text: strings.TrimPrefix(line, `\ `)})
	}
}

// pathOf returns the path in a header such as `a/x b/x`. Both halves have the same length, whatever the path contains.
func pathOf(header string) string {
	path := header[:len(header)/2]
	if unquoted, err := strconv.Unquote(path); err == nil {
		path = unquoted
	}
	return strings.TrimPrefix(path, "a/")
}

func (p *parser) startFile(path string) {
	p.file, p.inHunks = &File{Path: path, Folded: toolchain.IsLockfile(path)}, false
	for _, survivor := range p.Survivors {
		if survivor.Path == path {
			p.file.Survivors++
		}
	}
	p.keep = p.Only == "" || p.Only == path
	if len(p.diff.Files) >= maxFiles && p.Only != path {
		p.diff.MoreFiles++
		p.keep = false
		return
	}
	p.diff.Files = append(p.diff.Files, *p.file)
	p.file = &p.diff.Files[len(p.diff.Files)-1]
}

// modeNotes describes the kinds of file that are not plain.
var modeNotes = map[string]string{"100755": "executable", "120000": "symbolic link", "160000": "submodule"}

func (p *parser) addHeader(line string) {
	note := func(text string) {
		if text != "" {
			p.file.Notes = append(p.file.Notes, text)
		}
	}
	mode := line[strings.LastIndexByte(line, ' ')+1:]
	switch {
	case strings.HasPrefix(line, "new file mode "):
		note("new file")
		note(modeNotes[mode])
	case strings.HasPrefix(line, "deleted file mode "):
		note("deleted")
		p.file.Folded = true
	case strings.HasPrefix(line, "new mode "):
		note("mode changed to " + mode)
	case strings.HasPrefix(line, "index "):
		note(modeNotes[mode])
	case line == "GIT binary patch", strings.HasPrefix(line, "Binary files "):
		note("binary, not shown")
	}
}

func (p *parser) addLine(line Line) {
	p.keep = p.keep && p.kept < p.Lines && len(p.file.Lines) < p.LinesPerFile && p.bytesLeft > 0
	if !p.keep {
		p.file.Omitted++
		return
	}
	if p.Redact != nil {
		line.text = p.Redact(line.text)
	}
	if len(line.text) > maxLineBytes {
		line.text, line.Cut = strings.Clone(line.text[:maxLineBytes]), true
	}
	line.text = strings.ToValidUTF8(line.text, "\uFFFD")
	for _, survivor := range p.Survivors {
		if survivor.Line == line.New && line.New > 0 && survivor.Path == p.file.Path {
			line.Faults = append(line.Faults, survivor.Change)
		}
	}
	p.kept++
	p.bytesLeft -= len(line.text)
	p.file.Lines = append(p.file.Lines, line)
}
