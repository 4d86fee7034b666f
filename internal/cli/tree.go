package cli

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// printTaskTree draws a run's tasks, each below its parent.
func printTaskTree(s *stream, r run.Run) {
	if len(r.Tasks) == 0 {
		return
	}
	rows := make([]row, len(r.Tasks))
	for i, task := range r.Tasks {
		title := text.FirstLine(task.Title, 60)
		if task.After != nil {
			title += " (after " + text.List(task.After) + ")"
		}
		rows[i] = row{
			{text: treePrefix(task.Name, r.Tasks[i+1:]) + path.Base(task.Name)},
			{text: taskState(task, r.Outcome), style: outcomeStyle(cmp.Or(task.Outcome, run.Skipped))},
			{text: taskSpend(task), style: faint},
			{text: title},
		}
	}
	s.labelled(faint, "tasks", "")
	s.table(nil, rows)
}

func taskState(task run.Task, runOutcome run.Outcome) string {
	state := task.Ending.String()
	if task.Outcome == run.Running && runOutcome != run.Running {
		state = "unfinished"
	}
	if task.Omitted {
		state += ", left out"
	}
	return cmp.Or(state, "not begun")
}

func taskSpend(task run.Task) string {
	var spend string
	if task.Outcome != "" {
		spend = text.Count(task.Steps, "step") + ", " + task.Cost.String()
	}
	if task.Repairs > 0 {
		spend += ", repaired"
	}
	return spend
}

// treePrefix draws the lines that lead to the named task, given the tasks that are listed after it.
func treePrefix(name string, later []run.Task) string {
	var prefix string
	middle, last := "├─ ", "└─ "
	for ; strings.Contains(name, "/"); name = path.Dir(name) {
		if slices.ContainsFunc(later, func(t run.Task) bool { return path.Dir(t.Name) == path.Dir(name) }) {
			prefix = middle + prefix
		} else {
			prefix = last + prefix
		}
		middle, last = "│  ", "   " // The task's ancestors get only a vertical line.
	}
	return prefix
}
