package toolchain

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxBuildFiles limits the files that are read for one project.
	maxBuildFiles = 100
	// maxBlockDepth limits how deeply the blocks of a build file are nested.
	maxBlockDepth = 100
)

var errUnbalanced = errors.New("a bracket or a block is not closed, or was not opened")

// buildLanguage is the syntax of CMake or Meson: a list of statements, some of which open and close blocks.
type buildLanguage struct {
	// token matches every token and every comment. A comment starts with "#".
	token func() *regexp.Regexp
	// blocks are the statements that open a block. The same name after "end" closes it.
	blocks []string
	// separator stands between two items of a list.
	separator string
	// endsWithLine is true if a statement ends with its line, and false if it ends with its closing parenthesis.
	endsWithLine bool
}

// block is a file, or the body of a condition, a loop or a function.
type block struct {
	statements []statement
	// end is the text after the last statement, including the statement that closes the block.
	end string
}

// statement is one command. Its text starts with the space and the comments before it.
type statement struct {
	text   string
	tokens []token
	// body is set if the statement opens a block.
	body *block
}

type token struct {
	text string
	// start is the token's offset in the text of its statement.
	start int
}

// value returns the token without its quotes.
func (t token) value() string { return strings.Trim(t.text, `"'`) }

// name returns the statement's first word, in lower case.
func (s statement) name() string { return strings.ToLower(s.tokens[0].text) }

// arguments returns the values between the parentheses of a call. It returns nil for any other statement.
func (s statement) arguments() []string {
	if len(s.tokens) < 3 || s.tokens[1].text != "(" {
		return nil
	}
	var values []string
	for _, t := range s.tokens[2 : len(s.tokens)-1] {
		values = append(values, t.value())
	}
	return values
}

// String returns the source of the block.
func (b block) String() string {
	var source strings.Builder
	for _, s := range b.statements {
		source.WriteString(s.text)
		if s.body != nil {
			source.WriteString(s.body.String())
		}
	}
	return source.String() + b.end
}

// flatten returns the statements of the block and of all the blocks in it, in order.
func (b block) flatten() []statement {
	var statements []statement
	for _, s := range b.statements {
		statements = append(statements, s)
		if s.body != nil {
			statements = append(statements, s.body.flatten()...)
		}
	}
	return statements
}

// parse returns the statements of a file, whose String is the source byte for byte.
func (l buildLanguage) parse(source string) (block, error) {
	statements, rest, err := l.split(source)
	if err != nil {
		return block{}, err
	}
	open := []*block{{end: rest}}
	for _, s := range statements {
		current := open[len(open)-1]
		closed, isEnd := strings.CutPrefix(s.name(), "end")
		if isEnd && slices.Contains(l.blocks, closed) {
			current.end = s.text
			if open = open[:len(open)-1]; len(open) == 0 {
				return block{}, errUnbalanced
			}
			continue
		}
		if slices.Contains(l.blocks, s.name()) && len(s.tokens) > 1 && s.tokens[1].text != "=" {
			s.body = &block{}
			if open = append(open, s.body); len(open) > maxBlockDepth {
				return block{}, errUnbalanced
			}
		}
		current.statements = append(current.statements, s)
	}
	if len(open) > 1 {
		return block{}, errUnbalanced
	}
	return *open[0], nil
}

// split returns the statements of a file without regard to blocks, and the text after the last.
func (l buildLanguage) split(source string) (statements []statement, rest string, err error) {
	var (
		tokens            []token
		start, end, depth int
	)
	finish := func() {
		if tokens != nil {
			statements = append(statements, statement{text: source[start:end], tokens: tokens})
			tokens, start = nil, end
		}
	}
	skipped := len(source) - len(strings.TrimPrefix(source, "\ufeff"))
	for _, match := range l.token().FindAllStringIndex(source[skipped:], -1) {
		from, to := skipped+match[0], skipped+match[1]
		word := source[from:to]
		if word == "\n" && depth == 0 {
			finish()
		}
		if word[0] == '#' || strings.HasSuffix(word, "\n") {
			continue
		}
		tokens, end = append(tokens, token{text: word, start: from - start}), to
		switch {
		case word == "(", l.endsWithLine && (word == "[" || word == "{"):
			depth++
		case word == ")", l.endsWithLine && (word == "]" || word == "}"):
			if depth--; depth < 0 {
				return nil, "", errUnbalanced
			}
			if depth == 0 && !l.endsWithLine {
				finish()
			}
		}
	}
	if depth > 0 {
		return nil, "", errUnbalanced
	}
	finish()
	return statements, source[start:], nil
}

// readFile returns all the statements of a file, in order.
func (l buildLanguage) readFile(files Files, name string) ([]statement, error) {
	source, err := files.Read(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	file, err := l.parse(source)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file.flatten(), nil
}

// walk calls visit for each statement of a file, and of the files that visit returns. It skips the files that
// cannot be parsed. It reports false if there were too many files to read them all.
func (l buildLanguage) walk(files Files, first string, visit func(file string, s statement) []string) (complete bool) {
	queue := []string{first}
	seen := map[string]bool{first: true}
	for range maxBuildFiles {
		if len(queue) == 0 {
			break
		}
		file := queue[0]
		queue = queue[1:]
		statements, _ := l.readFile(files, file) // The build itself reports a broken file.
		for _, s := range statements {
			for _, included := range visit(file, s) {
				switch {
				case seen[included]:
				case mentionsTests().MatchString(included):
					queue = slices.Insert(queue, 0, included)
				default:
					queue = append(queue, included)
				}
				seen[included] = true
			}
		}
	}
	return len(queue) == 0
}

// subdirectoryFiles returns the build file of a subdirectory of dir. If there is no such subdirectory, its name is
// taken for a variable, and the result has the build files of all the subdirectories.
func subdirectoryFiles(files Files, dir, subdirectory, name string) []string {
	if file := path.Join(dir, subdirectory, name); files.Has(file) {
		return []string{file}
	}
	if dir == "." {
		dir = ""
	}
	var found []string
	for _, file := range pathsIn(files.Paths, dir) {
		if _, rest, _ := strings.Cut(file, "/"); rest == name {
			found = append(found, path.Join(dir, file))
		}
	}
	return found
}
