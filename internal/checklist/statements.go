package checklist

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// startsWithBox matches the text of an item that is a task.
var startsWithBox = regexp.MustCompile(`^\[[ xX]\]`)

// Statements returns what the sections with a title state, each statement on one line. A statement is an item of a
// list, with all that is below it, or a paragraph. A paragraph that ends in a colon belongs to each statement of the
// block that follows it. The items of a checklist are tasks, and are left out.
func Statements(markdown, title string) (statements []string) {
	source := []byte(markdown)
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	level := 0 // of the section's heading, or 0 outside such a section
	lead := ""
	for block := document.FirstChild(); block != nil; block = block.NextSibling() {
		content := oneLine(block, source)
		heading, isHeading := block.(*ast.Heading)
		switch {
		case isHeading && (level == 0 || heading.Level <= level):
			level = 0
			if strings.EqualFold(strings.Trim(content, "*_:.0123456789 "), title) {
				level = heading.Level
			}
		case level == 0, isHeading, content == "":
		case block.Kind() == ast.KindList:
			for item := block.FirstChild(); item != nil; item = item.NextSibling() {
				if line := oneLine(item, source); line != "" && !startsWithBox.MatchString(line) {
					statements = append(statements, lead+line)
				}
			}
		case block.Kind() == ast.KindParagraph && strings.HasSuffix(content, ":"):
			lead = content + " "
			continue
		default:
			statements = append(statements, lead+content)
		}
		lead = ""
	}
	return statements
}

// oneLine returns the source of a block and of the blocks inside it, without line breaks and without HTML.
func oneLine(block ast.Node, source []byte) string {
	if block.Type() != ast.TypeBlock || block.Kind() == ast.KindHTMLBlock {
		return ""
	}
	parts := []string{string(block.Lines().Value(source))}
	for child := block.FirstChild(); child != nil; child = child.NextSibling() {
		parts = append(parts, oneLine(child, source))
	}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
