package cli

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// printTree draws a run's tasks, each below its parent.
func printTree(s *screen, r run.Run) {
	var rows [][]string
	for i, t := range r.Tasks {
		state, spent, after := t.Ending.String(), "", ""
		if t.Outcome == run.Running && r.Outcome != run.Running {
			state = "unfinished"
		}
		if t.Omitted {
			state += ", left out"
		}
		if t.Outcome != "" {
			spent = text.Count(t.Steps, "step") + ", " + t.Cost.String()
		}
		if t.Repairs > 0 {
			spent += ", repaired"
		}
		if t.After != nil {
			after = " (after " + text.List(t.After) + ")"
		}
		rows = append(rows, []string{
			s.paint(plain, branches(r.Tasks[i+1:], t.Name)+path.Base(t.Name)), s.paint(outcomeStyle(cmp.Or(t.Outcome, run.Skipped)), cmp.Or(state, "not begun")),
			s.paint(faint, spent), s.paint(plain, text.FirstLine(t.Title, 60)+after),
		})
	}
	if rows != nil {
		s.labelled(faint, "tasks", "")
		s.table(make([]string, 4), rows)
	}
}

// branches draws the lines that lead to a task, given the tasks that follow it.
func branches(later []run.Task, name string) (drawn string) {
	for more, last := "├─ ", "└─ "; strings.Contains(name, "/"); name, more, last = path.Dir(name), "│  ", "   " {
		if slices.ContainsFunc(later, func(t run.Task) bool { return path.Dir(t.Name) == path.Dir(name) }) {
			drawn = more + drawn
		} else {
			drawn = last + drawn
		}
	}
	return drawn
}
