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
	// checkLine is a line below an item that gives it a gate or an eval.
	checkLine = regexp.MustCompile(`(?im)^[ \t]*(?:[-*+][ \t]+)?[*_]*(gate|eval)s?[*_]*:(?:\*\*|__)?[ \t]*(.*?)[ \t]*$`)
	// oneCommand is a gate as one span of code, or with no backtick at all.
	oneCommand = regexp.MustCompile("^(?:`([^`]+)`|([^`]+))$")
)

// item is one of a checklist. An open one has all that is nested in it.
type item struct {
	checked bool
	text    string
	// start and end bound its lines in the source.
	start, end int
}

func checklistItems(source string) (items []item) {
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader([]byte(source))), func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		first := node.FirstChild()
		if !entering || node.Kind() != ast.KindListItem || first == nil || first.Kind() != ast.KindTextBlock && first.Kind() != ast.KindParagraph || first.Lines().Len() == 0 {
			return ast.WalkContinue, nil
		}
		at := first.Lines().At(0).Start
		box := checkBox.FindStringSubmatch(source[at:])
		if box == nil {
			return ast.WalkContinue, nil
		}
		start, end := strings.LastIndexByte(source[:at], '\n')+1, len(source)
		for outer := node; outer != nil && end == len(source); outer = outer.Parent() {
			if next := outer.NextSibling(); next != nil && next.Pos() > at {
				end = strings.LastIndexByte(source[:next.Pos()], '\n') + 1
			}
		}
		if box[1] != " " {
			// What is open below it is still to do.
			items = append(items, item{checked: true, start: start, end: first.Lines().At(first.Lines().Len() - 1).Stop})
			return ast.WalkContinue, nil
		}
		items = append(items, item{text: source[min(end, at+len(box[0])):end], start: start, end: end})
		return ast.WalkSkipChildren, nil
	}) // The walk's only errors are those above.
	return items
}

// checklist reads the open items of a Markdown checklist as a plan, in which each is after the one before. It is nil if there is no checklist.
func checklist(source string) (plan []run.PlanItem, err error) {
	items := checklistItems(source)
	for n, item := range items {
		if item.checked {
			continue
		}
		task := run.PlanItem{ID: strconv.Itoa(n + 1)}
		first, rest, _ := strings.Cut(item.text, "\n")
		for _, line := range checkLine.FindAllStringSubmatch(rest, -1) {
			switch command := oneCommand.FindStringSubmatch(line[2]); {
			case strings.EqualFold(line[1], "eval"):
				task.Evals = append(task.Evals, line[2])
			case task.Gate != "":
				return nil, fmt.Errorf("the item %q has two gates: join them with &&", first)
			case command == nil:
				return nil, fmt.Errorf("the item %q has a gate that is not one command: write it on one line, like gate: `make test`", first)
			default:
				task.Gate = strings.TrimSpace(command[1] + command[2])
			}
		}
		if task.Task = strings.TrimSpace(first + "\n" + checkLine.ReplaceAllString(rest, "")); plan != nil {
			task.After = []string{plan[len(plan)-1].ID}
		}
		plan = append(plan, task)
	}
	switch {
	case items == nil:
		return nil, nil
	case plan == nil:
		return nil, errors.New("the plan is empty, as every item of the checklist is checked")
	default:
		return run.OrderPlan(plan)
	}
}

// WithoutChecklist returns what a spec says around its checklist.
func WithoutChecklist(source string) string {
	var rest strings.Builder
	at := 0
	for _, item := range checklistItems(source) {
		rest.WriteString(source[min(at, item.start):item.start])
		at = item.end
	}
	return strings.TrimSpace(rest.String() + source[at:])
}
