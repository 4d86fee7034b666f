package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"pawl/internal/run"
)

var (
	checkBox = regexp.MustCompile(`^\[([ xX])\]\s+`)
	// checkLine matches a line below an item that gives the item a gate or an eval.
	checkLine = regexp.MustCompile(
		`(?im)^[ \t]*(?:[-*+][ \t]+)?[*_]*(gate|eval)s?[*_]*:(?:\*\*|__)?[ \t]*(.*?)[ \t]*$`)
	// oneCommand matches a gate that is a single code span, or that has no backticks.
	oneCommand = regexp.MustCompile("^(?:`([^`]+)`|([^`]+))$")
)

// A checklistItem is a list item that starts with a check box.
type checklistItem struct {
	checked bool
	// text is the content of an unchecked item, including everything that is nested in it.
	text string
	// start and end are the byte offsets of the item's lines in the source.
	start, end int
}

func checklistItems(source string) []checklistItem {
	var items []checklistItem
	document := goldmark.DefaultParser().Parse(text.NewReader([]byte(source)))
	// The walk cannot fail, because the callback returns no errors.
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		item, ok := asChecklistItem(source, node)
		if !ok {
			return ast.WalkContinue, nil
		}
		items = append(items, item)
		if item.checked {
			return ast.WalkContinue, nil // Unchecked items below a checked one still have to be done.
		}
		return ast.WalkSkipChildren, nil
	})
	return items
}

// asChecklistItem converts node, and reports whether it is a list item that starts with a check box.
func asChecklistItem(source string, node ast.Node) (checklistItem, bool) {
	first := node.FirstChild()
	if node.Kind() != ast.KindListItem || first == nil {
		return checklistItem{}, false
	}
	isText := first.Kind() == ast.KindTextBlock || first.Kind() == ast.KindParagraph
	if !isText || first.Lines().Len() == 0 {
		return checklistItem{}, false
	}
	lines := first.Lines()
	at := lines.At(0).Start
	box := checkBox.FindStringSubmatch(source[at:])
	if box == nil {
		return checklistItem{}, false
	}
	start := lineStart(source, at)
	if box[1] != " " {
		return checklistItem{checked: true, start: start, end: lines.At(lines.Len() - 1).Stop}, true
	}
	end := blockEnd(source, node, at)
	return checklistItem{text: source[min(end, at+len(box[0])):end], start: start, end: end}, true
}

// blockEnd returns the offset of the line on which the block after node starts. The node's text starts at offset at.
func blockEnd(source string, node ast.Node, at int) int {
	end := len(source)
	for outer := node; outer != nil && end == len(source); outer = outer.Parent() {
		if next := outer.NextSibling(); next != nil && next.Pos() > at {
			end = lineStart(source, next.Pos())
		}
	}
	return end
}

func lineStart(source string, offset int) int {
	return strings.LastIndexByte(source[:offset], '\n') + 1
}

// parseChecklist turns the unchecked items of a Markdown checklist into a plan in which each task depends on the
// previous one. It returns nil if there is no checklist.
func parseChecklist(source string) ([]run.PlanItem, error) {
	items := checklistItems(source)
	if items == nil {
		return nil, nil
	}
	var plan []run.PlanItem
	for i, item := range items {
		if item.checked {
			continue
		}
		task, err := parseTask(item.text)
		if err != nil {
			return nil, err
		}
		task.ID = strconv.Itoa(i + 1)
		if plan != nil {
			task.After = []string{plan[len(plan)-1].ID}
		}
		plan = append(plan, task)
	}
	if plan == nil {
		return nil, errors.New("the plan is empty, because every item of the checklist is checked")
	}
	return run.OrderPlan(plan)
}

// parseTask splits the text of a checklist item into its task, its gate and its evals.
func parseTask(item string) (run.PlanItem, error) {
	first, rest, _ := strings.Cut(item, "\n")
	task := run.PlanItem{Task: strings.TrimSpace(first + "\n" + checkLine.ReplaceAllString(rest, ""))}
	for _, line := range checkLine.FindAllStringSubmatch(rest, -1) {
		kind, content := line[1], line[2]
		if strings.EqualFold(kind, "eval") {
			task.Evals = append(task.Evals, content)
			continue
		}
		if task.Gate != "" {
			return task, fmt.Errorf("the item %q has two gates: join them with &&", first)
		}
		command := oneCommand.FindStringSubmatch(content)
		if command == nil {
			return task, fmt.Errorf(
				"the item %q has a gate that is not one command: write it on one line, like gate: `make test`", first)
		}
		task.Gate = strings.TrimSpace(command[1] + command[2])
	}
	return task, nil
}

// WithoutChecklist returns the text of a spec with its checklist removed.
func WithoutChecklist(source string) string {
	var rest strings.Builder
	at := 0
	for _, item := range checklistItems(source) {
		rest.WriteString(source[min(at, item.start):item.start])
		at = item.end
	}
	return strings.TrimSpace(rest.String() + source[at:])
}
