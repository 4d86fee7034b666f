package cli

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	goldmarktext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"pawl/internal/text"
)

// maxReportWidth keeps the lines of a report readable in a wide terminal.
const maxReportWidth = 120

// markdown writes a report. It is formatted in a terminal, and left as Markdown in a pipe.
func (s *stream) markdown(report string) {
	report = text.StripControl(report)
	if !s.isTTY {
		s.line(report)
		return
	}
	r := markdownRenderer{paint: s.paint, source: []byte(report)}
	document := goldmark.DefaultParser().Parse(goldmarktext.NewReader(r.source))
	s.line(r.blocks(document, min(s.width(), maxReportWidth), "\n\n"))
}

// A markdownRenderer formats Markdown for a terminal. The libraries that do this load a syntax highlighter, which would
// add 13 ms to the start of every command.
type markdownRenderer struct {
	paint  func(lipgloss.Style, string) string
	source []byte
}

// blocks renders the children of parent, with a separator between them.
func (r markdownRenderer) blocks(parent ast.Node, width int, separator string) string {
	var parts []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		parts = append(parts, r.block(node, width))
	}
	return strings.Join(parts, separator)
}

func (r markdownRenderer) block(node ast.Node, width int) string {
	switch node := node.(type) {
	case *ast.Heading:
		return r.paint(headingStyle, ansi.Strip(r.inlines(node, plain, " ")))
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(r.inlines(node, plain, unbreakableSpace), width)
	case *ast.Blockquote:
		bar := r.paint(faint, "│ ")
		return indent(bar, bar, r.blocks(node, width-2, "\n\n"))
	case *ast.List:
		return r.list(node, width)
	case *ast.ThematicBreak:
		return r.paint(faint, "───")
	default: // The node is code, or HTML, which is shown as code.
		code := strings.TrimRight(string(node.Lines().Value(r.source)), "\n")
		return indent("  ", "  ", r.paint(codeStyle, code))
	}
}

func (r markdownRenderer) list(list *ast.List, width int) string {
	var items []string
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		marker := "• "
		if list.IsOrdered() {
			marker = fmt.Sprintf("%d. ", list.Start+len(items))
		} else if list.Parent().Kind() == ast.KindListItem {
			marker = "  "
		}
		margin := ansi.StringWidth(marker)
		items = append(items, indent(marker, strings.Repeat(" ", margin), r.blocks(item, width-margin, "\n")))
	}
	return strings.Join(items, "\n")
}

// inlines renders the text of parent in a style. Spaces in code spans are replaced with codeSpace.
func (r markdownRenderer) inlines(parent ast.Node, style lipgloss.Style, codeSpace string) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			if value := node.Value(r.source); node.IsRaw() {
				out.WriteString(strings.ReplaceAll(r.paint(style, string(value)), " ", codeSpace))
			} else {
				out.WriteString(r.paint(style, string(util.UnescapePunctuations(value))))
			}
			// Line breaks are kept because tables are parsed as paragraphs, and would be unreadable without them.
			if node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			out.WriteString(r.inlines(node, codeStyle, codeSpace))
		case *ast.Emphasis:
			emphasis := italic
			if node.Level > 1 {
				emphasis = bold
			}
			out.WriteString(r.inlines(node, emphasis, codeSpace))
		case *ast.Link:
			out.WriteString(r.inlines(node, style, codeSpace) + r.paint(faint, " ("+string(node.Destination)+")"))
		case *ast.AutoLink:
			out.WriteString(r.paint(style, string(node.URL(r.source))))
		case *ast.RawHTML:
			out.WriteString(r.paint(style, string(node.Segments.Value(r.source))))
		default:
			out.WriteString(r.inlines(node, style, codeSpace))
		}
	}
	return out.String()
}
