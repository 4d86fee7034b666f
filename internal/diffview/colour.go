package diffview

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pawl/internal/outline"
	"pawl/internal/toolchain"
)

// TokenKind says how a token is coloured. It is empty for plain code.
type TokenKind string

// The kinds of token.
const (
	Comment TokenKind = "comment"
	String  TokenKind = "string"
	Number  TokenKind = "number"
	Keyword TokenKind = "keyword"
	// Invisible is the escape sequence of a character that could not otherwise be seen.
	Invisible TokenKind = "invisible"
)

// Token is a part of a line.
type Token struct {
	Kind TokenKind
	Text string
}

// keywords has the usual keywords of many languages. A wrong colour does no harm, so no language has its own list.
var keywords = strings.Fields(`abstract as async await break case catch class const continue def default defer del do
	done elif else enum esac except export extends false False fi final finally fn for from fun func function go if impl
	implements import in interface lambda let loop match mod mut namespace new nil None not null package private
	protected pub public raise range return select static struct switch then this throw throws trait true True try type
	typedef use val var void when while with yield`)

// groupKinds has the kind of each group of a [tokenPattern]. A word is a keyword only if it is one of [keywords].
var groupKinds = []TokenKind{Comment, String, Number, Keyword}

// patterns holds a [tokenPattern] for each toolchain, once it has been needed.
var patterns sync.Map

// tokenPattern returns the regexp that finds a file's tokens, or nil if the file is not source.
func tokenPattern(path string) *regexp.Regexp {
	t := toolchain.ForSource(path)
	if t == nil {
		return nil
	}
	if known, ok := patterns.Load(t); ok {
		return known.(*regexp.Regexp)
	}
	comments, quoted := outline.Syntax(t.Source.Language)
	const nothing = `[^\s\S]`
	pattern := regexp.MustCompile(`(` + cmp.Or(comments, nothing) + `)|(` + quoted + `)|(\d[\w.]*)|([\pL_]\w*)`)
	patterns.Store(t, pattern)
	return pattern
}

// colour splits each of a file's lines into tokens. Each side of each hunk is read as a text of its own, so that a
// comment or a string can span lines. One that begins before its hunk is not recognized.
func colour(file *File) {
	pattern := tokenPattern(file.Path)
	var oldSide, newSide []*Line
	endHunk := func() {
		if slices.ContainsFunc(oldSide, func(line *Line) bool { return line.Kind == Deleted }) {
			tokenize(oldSide, pattern)
		}
		tokenize(newSide, pattern)
		oldSide, newSide = nil, nil
	}
	for i := range file.Lines {
		line := &file.Lines[i]
		if line.Kind == Hunk {
			endHunk()
		}
		switch line.Kind {
		case Context:
			oldSide, newSide = append(oldSide, line), append(newSide, line)
		case Deleted:
			oldSide = append(oldSide, line)
		case Added:
			newSide = append(newSide, line)
		default:
			line.add("", line.text)
		}
	}
	endHunk()
}

// tokenize replaces the tokens of consecutive lines. pattern may be nil.
func tokenize(lines []*Line, pattern *regexp.Regexp) {
	texts := make([]string, len(lines))
	for i, line := range lines {
		texts[i], line.Tokens = line.text, nil
	}
	source := strings.Join(texts, "\n")
	var done, current int
	emit := func(kind TokenKind, end int) {
		for part := range strings.Lines(source[done:end]) {
			part, endsLine := strings.CutSuffix(part, "\n")
			lines[current].add(kind, part)
			if endsLine {
				current++
			}
		}
		done = end
	}
	if pattern != nil {
		for _, match := range pattern.FindAllStringSubmatchIndex(source, -1) {
			kind := groupKinds[slices.IndexFunc(match[2:], func(at int) bool { return at >= 0 })/2]
			if kind == Keyword && !slices.Contains(keywords, source[match[0]:match[1]]) {
				continue
			}
			emit("", match[0])
			emit(kind, match[1])
		}
	}
	emit("", len(source))
}

// invisibleChar matches control and formatting characters other than tab.
var invisibleChar = regexp.MustCompile(`[\x00-\x08\x0a-\x1f\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]`)

// add appends a token. Invisible characters become escape sequences, because a reviewer must see all of a change.
func (l *Line) add(kind TokenKind, text string) {
	for text != "" {
		at := invisibleChar.FindStringIndex(text)
		if at == nil {
			l.Tokens = append(l.Tokens, Token{kind, text})
			return
		}
		l.add(kind, text[:at[0]])
		l.Tokens = append(l.Tokens, Token{Invisible, escape(text[at[0]:at[1]])})
		text = text[at[1]:]
	}
}

func escape(char string) string { return strings.Trim(strconv.QuoteToASCII(char), `"`) }

// Name returns the file's path, with escape sequences for invisible characters.
func (f File) Name() string {
	return invisibleChar.ReplaceAllStringFunc(strings.ToValidUTF8(f.Path, "\uFFFD"), escape)
}
