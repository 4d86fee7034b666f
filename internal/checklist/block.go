package checklist

import (
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

var (
	// checkBox matches a box and captures its mark. Kiro puts a star after the box of an optional item. A letter other
	// than x makes no box, because spec-kit's notes start with "[P]".
	checkBox = regexp.MustCompile(`^\[ ?([xX]|[^\pL\pN\s\[\]]\x{FE0F}?|[ \x{A0}]?) ?\](?:\\?\*)?(?:\s+|$)`)
	// leadIn matches a line that introduces the list below it: one that ends in a colon, or that is bold.
	leadIn = regexp.MustCompile(`^(?:.*:[*_]*|\*\*[^*]+\*\*)$`)
)

// doneMarks are the marks of a finished item. Any other mark, such as the "-" of an item in progress, leaves the item
// open, so that no work is dropped.
const doneMarks = "xX✓✔✅☑√"

type kind int

const (
	prose kind = iota
	code
	heading
	rule
	// label introduces some items, as the text of a list item does for the items that are nested in it.
	label
	openItem
	doneItem
)

// A block is a run of whole lines. The blocks of a document follow each other without gaps.
type block struct {
	kind kind
	// start is the offset of the block's first line, and text is all of its lines.
	start int
	text  string
	// level is the level of a heading.
	level int
	// contentStart is the offset of the text after an item's box.
	contentStart int
	// labels are the blocks that introduce an item.
	labels []*block
}

// scanner flattens the tree of a Markdown document into blocks.
type scanner struct {
	source string
	blocks []*block
	// hasBox holds the nodes that are or contain a list item with a box.
	hasBox map[ast.Node]bool
	// afterItem means that an item has been seen since the last heading.
	afterItem bool
}

// scan returns the blocks of a document. An open item is one block, together with everything that is nested in it.
func scan(source string) []*block {
	s := scanner{source: source, hasBox: map[ast.Node]bool{}}
	document := goldmark.DefaultParser().Parse(text.NewReader([]byte(hideNestedFences(source))))
	s.findBoxes(document)
	s.addChildren(document, nil)
	end := len(source)
	for i, b := range slices.Backward(s.blocks) {
		if i == 0 {
			b.start = 0
		}
		b.text, end = source[b.start:end], b.start
	}
	return s.blocks
}

func (s *scanner) findBoxes(node ast.Node) bool {
	_, _, found := s.box(node)
	for child := node.FirstChild(); child != nil && child.Type() == ast.TypeBlock; child = child.NextSibling() {
		found = s.findBoxes(child) || found
	}
	s.hasBox[node] = found
	return found
}

// box reports whether node is a list item that starts with a box. It returns the item's kind, and the offset of the
// text after the box.
func (s *scanner) box(node ast.Node) (k kind, contentStart int, ok bool) {
	first := node.FirstChild()
	if node.Kind() != ast.KindListItem || first == nil || !isParagraph(first) || first.Lines().Len() == 0 {
		return 0, 0, false
	}
	at := first.Lines().At(0).Start
	match := checkBox.FindStringSubmatch(s.source[at:])
	switch {
	case match == nil:
		return 0, 0, false
	case strings.ContainsAny(match[1], doneMarks):
		return doneItem, at + len(match[0]), true
	default:
		return openItem, at + len(match[0]), true
	}
}

func isParagraph(node ast.Node) bool {
	return node.Kind() == ast.KindTextBlock || node.Kind() == ast.KindParagraph
}

// addChildren adds the blocks of a node's children. labels introduce the items among them.
func (s *scanner) addChildren(parent ast.Node, labels []*block) {
	var leadIns []*block
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		k, contentStart, isItem := s.box(node)
		switch {
		case isItem && (k == openItem || !s.hasNestedBox(node)):
			s.add(node, &block{kind: k, contentStart: contentStart, labels: labels})
			s.afterItem = true
		case isItem:
			// A finished item keeps its number, and its text introduces the items that are nested in it.
			s.add(node, &block{kind: doneItem})
			s.addChildren(node, labels)
		case s.hasBox[node]:
			s.addChildren(node, slices.Concat(labels, leadIns))
			leadIns = nil
		case parent.Kind() == ast.KindListItem && node.PreviousSibling() == nil:
			labels = append(slices.Clip(labels), s.add(node, &block{kind: label}))
		case s.isLeadIn(node):
			leadIns = []*block{s.add(node, &block{kind: label})}
		default:
			s.addText(node)
		}
	}
}

func (s *scanner) hasNestedBox(item ast.Node) bool {
	for child := item.FirstChild(); child != nil; child = child.NextSibling() {
		if s.hasBox[child] {
			return true
		}
	}
	return false
}

// isLeadIn reports whether node stands between two items, and introduces the second instead of continuing the first.
func (s *scanner) isLeadIn(node ast.Node) bool {
	if !s.afterItem || !isParagraph(node) || node.Lines().Len() != 1 || !s.hasBox[node.NextSibling()] {
		return false
	}
	line := node.Lines().At(0)
	_, _, startsWithItem := s.box(node.NextSibling().FirstChild())
	return startsWithItem && leadIn.MatchString(strings.TrimSpace(s.source[line.Start:line.Stop]))
}

// addText adds a node that contains no item.
func (s *scanner) addText(node ast.Node) {
	b := s.add(node, &block{kind: prose})
	switch node := node.(type) {
	case *ast.Heading:
		if node.Parent().Kind() == ast.KindDocument {
			b.kind, b.level = heading, node.Level
			s.afterItem = false
		}
	case *ast.ThematicBreak:
		b.kind = rule
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		b.kind = code
	}
}

// add appends a block that starts on the first line of node, and returns the block.
func (s *scanner) add(node ast.Node, b *block) *block {
	at := node.Pos()
	if at < 0 && node.Lines().Len() > 0 {
		at = node.Lines().At(0).Start
	}
	b.start = strings.LastIndexByte(s.source[:min(max(0, at), len(s.source))], '\n') + 1
	if n := len(s.blocks); n > 0 {
		b.start = max(b.start, s.blocks[n-1].start)
	}
	s.blocks = append(s.blocks, b)
	return b
}
