package cli

import (
	"fmt"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	source "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"pawl/internal/text"
)

var (
	headingStyle = lipgloss.NewStyle().Bold(true).Underline(true)
	codeStyle    = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	emphasis     = map[int]lipgloss.Style{1: lipgloss.NewStyle().Italic(true), 2: lipgloss.NewStyle().Bold(true)}
)

// glue stands for a space in code while lines are wrapped, so that a command can be copied whole. Plain text holds none.
const glue = "\x1f"

// markdown writes a report: laid out on a terminal, and as it is anywhere else.
// Libraries that do this load a syntax highlighter, which adds 13 ms to the start of every command.
func (s *screen) markdown(report string) {
	if report = text.StripControl(report); s.terminal {
		r := renderer{s, []byte(report)}
		report = r.blocks(goldmark.DefaultParser().Parse(source.NewReader(r.source)), min(s.width(), 120), "\n\n")
	}
	s.line(report)
}

type renderer struct {
	*screen
	source []byte
}

func (r renderer) blocks(parent ast.Node, width int, gap string) string {
	var parts []string
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		parts = append(parts, r.block(node, width))
	}
	return strings.Join(parts, gap)
}

func (r renderer) block(node ast.Node, width int) string {
	switch node := node.(type) {
	case *ast.Heading:
		return r.paint(headingStyle, ansi.Strip(r.inlines(node, plain, " ")))
	case *ast.Paragraph, *ast.TextBlock:
		return wrap(r.inlines(node, plain, glue), width)
	case *ast.Blockquote:
		bar := r.paint(faint, "│ ")
		return hang(bar, bar, r.blocks(node, width-2, "\n\n"))
	case *ast.List:
		var items []string
		for item := node.FirstChild(); item != nil; item = item.NextSibling() {
			mark := "• "
			if node.IsOrdered() {
				mark = fmt.Sprintf("%d. ", node.Start+len(items))
			} else if node.Parent().Kind() == ast.KindListItem {
				mark = "  "
			}
			indent := ansi.StringWidth(mark)
			items = append(items, hang(mark, strings.Repeat(" ", indent), r.blocks(item, width-indent, "\n")))
		}
		return strings.Join(items, "\n")
	case *ast.ThematicBreak:
		return r.paint(faint, "───")
	default: // Code, or HTML, which is shown as code.
		return hang("  ", "  ", r.paint(codeStyle, strings.TrimRight(string(node.Lines().Value(r.source)), "\n")))
	}
}

// inlines writes a node's text in a style. space stands for the spaces of its code.
func (r renderer) inlines(parent ast.Node, style lipgloss.Style, space string) string {
	var out strings.Builder
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		switch node := node.(type) {
		case *ast.Text:
			if value := node.Value(r.source); node.IsRaw() {
				out.WriteString(strings.ReplaceAll(r.paint(style, string(value)), " ", space))
			} else {
				out.WriteString(r.paint(style, string(util.UnescapePunctuations(value))))
			}
			// A line break is kept, as a table has nothing else to keep it readable.
			if node.SoftLineBreak() || node.HardLineBreak() {
				out.WriteByte('\n')
			}
		case *ast.CodeSpan:
			out.WriteString(r.inlines(node, codeStyle, space))
		case *ast.Emphasis:
			out.WriteString(r.inlines(node, emphasis[node.Level], space))
		case *ast.Link:
			out.WriteString(r.inlines(node, style, space) + r.paint(faint, " ("+string(node.Destination)+")"))
		case *ast.AutoLink:
			out.WriteString(r.paint(style, string(node.URL(r.source))))
		case *ast.RawHTML:
			out.WriteString(r.paint(style, string(node.Segments.Value(r.source))))
		default:
			out.WriteString(r.inlines(node, style, space))
		}
	}
	return out.String()
}

// wrap breaks lines at spaces only: a name or a command is never cut at a hyphen.
func wrap(painted string, width int) string {
	var lines []string
	for paragraph := range strings.SplitSeq(painted, "\n") {
		line, used := "", -1
		for word := range strings.SplitSeq(paragraph, " ") {
			word = strings.ReplaceAll(word, glue, " ")
			size := ansi.StringWidth(word)
			switch {
			case used < 0:
				line, used = word, size
			case used+1+size > width:
				lines, line, used = append(lines, line), word, size
			default:
				line, used = line+" "+word, used+1+size
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func hang(first, rest, block string) string {
	return first + strings.ReplaceAll(block, "\n", "\n"+rest)
}

// fit wraps text that is to be indented, in a terminal.
func (s *screen) fit(painted string, indent int) string {
	if !s.terminal {
		return painted
	}
	return wrap(painted, s.width()-indent)
}
