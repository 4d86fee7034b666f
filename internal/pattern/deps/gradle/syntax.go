package gradle

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// maxNesting is far above what any real script needs.
const maxNesting = 200

type kind int

const (
	// name is an identifier or a number. It includes the dots of a qualified name.
	name kind = iota + 1
	// plainString is a string in which a dollar sign has no special meaning.
	plainString
	// template is a string that may contain variables.
	template
	// symbol is any other single character, including a newline.
	symbol
	parentheses
	brackets
	braces
)

// node is a token of a Groovy or Kotlin script, or a bracketed group of nodes.
type node struct {
	kind kind
	// text is the content of a token. A string's text has no quotes.
	text string
	// offset is the position of text in the script.
	offset   int
	children nodes
}

func (n node) isSymbol(s string) bool { return n.kind == symbol && n.text == s }

func (n node) isString() bool { return n.kind == plainString || n.kind == template }

// lastName returns the last part of a qualified name, or "" for any other node.
func (n node) lastName() string {
	if n.kind != name {
		return ""
	}
	return n.text[strings.LastIndexByte(n.text, '.')+1:]
}

type nodes []node

// at returns the node at an index, or the zero node.
func (ns nodes) at(i int) node {
	if i < 0 || i >= len(ns) {
		return node{}
	}
	return ns[i]
}

// split divides the nodes at a symbol, and leaves out empty parts.
func (ns nodes) split(separator string) (parts []nodes) {
	for len(ns) > 0 {
		end := slices.IndexFunc(ns, func(n node) bool { return n.isSymbol(separator) })
		if end < 0 {
			return append(parts, ns)
		}
		if end > 0 {
			parts = append(parts, ns[:end])
		}
		ns = ns[end+1:]
	}
	return parts
}

// statements divides the content of a block. A statement continues past a line that ends in an operator or a comma.
func (ns nodes) statements() (all []nodes) {
	var current nodes
	for i, n := range ns {
		last, next := current.at(len(current)-1), ns.at(i+1)
		continues := last.kind == symbol && strings.ContainsAny(last.text, ",=+:") ||
			next.kind == braces || next.kind == name && next.text[0] == '.'
		switch {
		case n.isSymbol("\n") && continues:
		case !n.isSymbol("\n") && !n.isSymbol(";"):
			current = append(current, n)
		case current != nil:
			all, current = append(all, current), nil
		}
	}
	if current != nil {
		all = append(all, current)
	}
	return all
}

// scanner reads the syntax that Groovy and Kotlin share: comments, strings, names and brackets.
type scanner struct {
	source   string
	at       int
	isKotlin bool
}

func parse(source string, isKotlin bool) (nodes, error) {
	s := &scanner{source: source, isKotlin: isKotlin}
	all, err := s.group(0, 0)
	if err != nil {
		return nil, fmt.Errorf("line %d: %w", lineAt(source, s.at), err)
	}
	return all, nil
}

func lineAt(source string, offset int) int {
	return strings.Count(source[:min(offset, len(source))], "\n") + 1
}

// group reads nodes up to a closing bracket or, if that is 0, to the end of the script.
func (s *scanner) group(closing byte, depth int) (all nodes, err error) {
	if depth > maxNesting {
		return nil, errors.New("its brackets are nested too deeply")
	}
	for s.skipSpace(); s.at < len(s.source); s.skipSpace() {
		c := s.source[s.at]
		n := node{offset: s.at}
		switch i := strings.IndexByte("([{", c); {
		case c == ')' || c == ']' || c == '}':
			if c != closing {
				return nil, fmt.Errorf("%c closes nothing", c)
			}
			s.at++
			return all, nil
		case i >= 0:
			s.at++
			n.kind = []kind{parentheses, brackets, braces}[i]
			n.children, err = s.group(")]}"[i], depth+1)
		case c == '"' || c == '\'' || c == '`' || c == '/' && s.startsRegexp(all.at(len(all)-1)):
			n, err = s.quoted(depth)
		default:
			n = s.token()
		}
		if err != nil {
			return nil, err
		}
		// A newline ends a statement only in a block.
		if !n.isSymbol("\n") || closing == 0 || closing == '}' {
			all = append(all, n)
		}
	}
	if closing != 0 {
		return nil, fmt.Errorf("a %c is missing", closing)
	}
	return all, nil
}

// skipSpace skips comments, and white space other than the end of a line.
func (s *scanner) skipSpace() {
	for s.at < len(s.source) {
		switch rest := s.source[s.at:]; {
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#!"):
			line, _, _ := strings.Cut(rest, "\n")
			s.at += len(line)
		case strings.HasPrefix(rest, "/*"):
			_, after, _ := strings.Cut(rest[2:], "*/")
			s.at = len(s.source) - len(after)
		case strings.HasPrefix(rest, "\\\n"):
			s.at += 2
		case rest[0] == ' ', rest[0] == '\t', rest[0] == '\r':
			s.at++
		default:
			return
		}
	}
}

func isNameByte(c byte) bool {
	return c == '_' || c == '.' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// token reads a name or a symbol.
func (s *scanner) token() node {
	start := s.at
	for s.at < len(s.source) && isNameByte(s.source[s.at]) {
		s.at++
	}
	if s.at > start {
		return node{kind: name, text: s.source[start:s.at], offset: start}
	}
	s.at++
	return node{kind: symbol, text: s.source[start:s.at], offset: start}
}

// startsRegexp reports whether a slash opens one of Groovy's slashy strings, rather than dividing.
func (s *scanner) startsRegexp(previous node) bool {
	line, _, _ := strings.Cut(s.source[s.at+1:], "\n")
	return !s.isKotlin && (previous.kind == 0 || previous.kind == symbol) && strings.Contains(line, "/")
}

// quoted reads a string.
func (s *scanner) quoted(depth int) (node, error) {
	quote := s.source[s.at : s.at+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(s.source[s.at:], triple) {
		quote = triple
	}
	s.at += len(quote)
	n := node{kind: plainString, offset: s.at}
	if quote[0] == '"' {
		n.kind = template
	}
	isRaw := s.isKotlin && len(quote) > 1
	for s.at < len(s.source) && (len(quote) > 1 || s.source[s.at] != '\n') {
		switch rest := s.source[s.at:]; {
		case strings.HasPrefix(rest, quote) && (!isRaw || !strings.HasPrefix(rest[1:], quote)):
			n.text = s.source[n.offset:s.at]
			s.at += len(quote)
			return n, nil
		case rest[0] == '\\' && !isRaw:
			s.at += 2
		case n.kind == template && strings.HasPrefix(rest, "${"):
			s.at += 2
			if _, err := s.group('}', depth+1); err != nil {
				return n, err
			}
		default:
			s.at++
		}
	}
	return n, errors.New("a string is not closed")
}
