package checklist

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

var (
	// afterLine matches a line that names the sections which must be done first.
	afterLine = regexp.MustCompile(`(?i)^[ \t]*(?:[-*+][ \t]+)?[*_]*after[*_]*:(?:\*\*|__)?[ \t]*(.*?)\s*$`)
	// boxLine matches the first line of a checklist's item.
	boxLine = regexp.MustCompile(`^\s*(?:[-*+]|\d+[.)])\s+\[.?\]`)
)

// Section is a heading of the second level, and all that follows it up to the next such heading.
type Section struct {
	Title string
	// Source is the section as it was written.
	Source string
}

// Sections divides a document into the text before its first section, and the sections.
func Sections(markdown string) (introduction string, sections []Section) {
	source := []byte(hideNestedFences(markdown))
	document := goldmark.DefaultParser().Parse(text.NewReader(source))
	end := len(markdown)
	for block := document.LastChild(); block != nil; block = block.PreviousSibling() {
		if heading, ok := block.(*ast.Heading); ok && heading.Level == 2 && heading.Lines().Len() > 0 {
			start := strings.LastIndexByte(markdown[:heading.Lines().At(0).Start], '\n') + 1
			section := Section{Title: oneLine(heading, source), Source: strings.TrimSpace(markdown[start:end])}
			sections, end = append([]Section{section}, sections...), start
		}
	}
	return strings.TrimSpace(markdown[:end]), sections
}

// Settings are what the lines "gate:", "eval:" and "after:" say about a section.
type Settings struct {
	Gates, Evals, After []string
}

// Settings returns the section's settings, and its text without them. Such lines below an item of a checklist belong
// to that item, and stay in the text.
func (s Section) Settings() (settings Settings, rest string, err error) {
	var kept strings.Builder
	inChecklist := false
	for line, inCode := range linesOf(s.Source) {
		inChecklist = inChecklist || !inCode && boxLine.MatchString(line)
		check, after := checkLine.FindStringSubmatch(line), afterLine.FindStringSubmatch(line)
		switch {
		case inCode, inChecklist, check == nil && after == nil:
			kept.WriteString(line)
		case after != nil:
			settings.After = append(settings.After, after[1])
		case strings.EqualFold(check[1], "eval"):
			settings.Evals = append(settings.Evals, check[2])
		default:
			command := oneCommand.FindStringSubmatch(check[2])
			if command == nil {
				return settings, "", fmt.Errorf(
					"the section %q has a gate that is not one command: write it on one line, like gate: `make test`", s.Title)
			}
			settings.Gates = append(settings.Gates, strings.TrimSpace(command[1]+command[2]))
		}
	}
	return settings, strings.TrimSpace(kept.String()), nil
}
