// Package checklist turns a Markdown checklist into a plan. It reads the plans that spec-kit, Kiro, ralphex and
// superpowers write, as well as a plain list of check boxes.
//
// Each open item is a task. The rest of the text belongs to an item, to a section, or to the whole plan.
package checklist

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// maxTasks is the number of open items that a checklist may have.
	maxTasks = 500
	// maxContextBytes limits the text that a task gets from its sections, because every task has its own copy.
	maxContextBytes = 16 << 10
)

// contextHeading separates an item's own text from the text that it gets from its sections.
const contextHeading = "\n\nThe part of the plan that this task is in:\n"

var (
	// checkLine matches a line below an item that gives the item a gate or an eval.
	checkLine = regexp.MustCompile(`(?i)^[ \t]*(?:[-*+][ \t]+)?[*_]*(gate|eval)s?[*_]*:(?:\*\*|__)?[ \t]*(.*?)\s*$`)
	// parallelMark matches the start of an item that is marked as spec-kit does it, with or without an ID before the mark.
	parallelMark = regexp.MustCompile(`^\s*(?:\S+ +)?\[[Pp]\]`)
	// oneCommand matches a gate that is a single code span, or that has no backticks.
	oneCommand = regexp.MustCompile("^(?:`([^`]+)`|([^`]+))$")
)

// Parse turns the open items of a checklist into a plan in which each task depends on the previous one. Only items that
// follow each other in one section, and are all marked "[P]", do not depend on each other.
// Parse returns nil if source has no checklist.
func Parse(source string) ([]run.PlanItem, error) {
	o := newOutline(source)
	if o.root.items == 0 {
		return nil, nil
	}
	if o.root.open == 0 {
		return nil, errors.New("the plan is empty, because every item of the checklist is checked")
	}
	if o.root.open > maxTasks {
		return nil, fmt.Errorf("the plan has too many tasks: %d, where the limit is %d. Leave some to another goal",
			o.root.open, maxTasks)
	}
	var (
		plan []run.PlanItem
		// group holds the latest tasks that do not depend on each other, and before holds the tasks that they depend on.
		group, before []string
		last          *item
	)
	for i, item := range o.items {
		if item.kind != openItem {
			continue
		}
		task, err := item.task()
		if err != nil {
			return nil, err
		}
		task.ID = strconv.Itoa(i + 1)
		if err := task.Check(); err != nil {
			return nil, err
		}
		if context := o.context(item); context != "" {
			task.Task += contextHeading + text.CodeBlock(text.TruncateMiddle(context, maxContextBytes))
		}
		if last == nil || !last.isParallel() || !item.isParallel() || last.section != item.section {
			before, group = group, nil
		}
		task.After, group, last = before, append(group, task.ID), item
		plan = append(plan, task)
	}
	return plan, nil
}

// Shared returns the text of a checklist that concerns every task. [Parse] gives each task the rest of its text.
func Shared(source string) string {
	return join(newOutline(source).root.blocks)
}

// OwnText returns the text of a task from [Parse] without what it shares with the other tasks of its section.
func OwnText(task string) string {
	own, _, _ := strings.Cut(task, contextHeading)
	return own
}

func (item *item) isParallel() bool { return parallelMark.MatchString(item.content) }

// task splits an open item into its text, its gate and its evals.
func (item *item) task() (run.PlanItem, error) {
	var (
		task  run.PlanItem
		kept  strings.Builder
		first = text.FirstLine(item.content, 200)
	)
	for line, inCode := range linesOf(item.content) {
		check := checkLine.FindStringSubmatch(line)
		switch {
		case check == nil, inCode, kept.Len() == 0, item.isHeading:
			kept.WriteString(line)
		case strings.EqualFold(check[1], "eval"):
			task.Evals = append(task.Evals, check[2])
		case task.Gate != "":
			return task, fmt.Errorf("the item %q has two gates: join them with &&", first)
		default:
			command := oneCommand.FindStringSubmatch(check[2])
			if command == nil {
				return task, fmt.Errorf(
					"the item %q has a gate that is not one command: write it on one line, like gate: `make test`", first)
			}
			task.Gate = strings.TrimSpace(command[1] + command[2])
		}
	}
	task.Task = strings.TrimSpace(strings.TrimSpace(kept.String()) + "\n\n" + join(item.details))
	return task, nil
}

// context returns the text that an item gets from the sections and the lists that it is in.
func (o *outline) context(item *item) string {
	blocks := slices.Clone(item.labels)
	for s := item.section; s != o.root; s = s.parent {
		blocks = append(blocks, s.blocks...)
	}
	return join(blocks)
}

// join returns the text of blocks in the order of the source.
func join(blocks []*block) string {
	var joined strings.Builder
	for _, b := range slices.SortedFunc(slices.Values(blocks), func(a, b *block) int { return a.start - b.start }) {
		joined.WriteString(b.text)
	}
	return strings.TrimSpace(joined.String())
}
