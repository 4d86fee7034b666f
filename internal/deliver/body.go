package deliver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// maxTaskReports is the most characters that the reports of a plan's tasks take together.
	maxTaskReports = 10_000
	// maxUndone is the most lines that are listed as left undone.
	maxUndone = 10
)

const draftLead = "**This is a draft because"

var (
	// draftLine matches the line that says why a pull request is a draft.
	draftLine = regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(draftLead) + `[^\r\n]*`)
	// undoneLine matches a line in which an agent says that it has left something undone. The agent is asked to
	// start such a line with "Not done:", but outside agents use their own words.
	undoneLine = regexp.MustCompile(`(?i)\b(left (undone|unfinished)|` +
		`not (yet )?(done|fixed|implemented|finished|completed|addressed)|` +
		`(could|did) ?n[o']t (fix|implement|finish|complete|address))\b`)
	// nothingUndone matches a line that only says that nothing is left.
	nothingUndone = regexp.MustCompile(`(?i)^\W*((not done|left undone)\W*(nothing|none)|nothing \w* ?left undone)\W*$`)
)

// Description holds what the body of a pull request is made from.
type Description struct {
	Run run.Run
	// Task says what was asked for.
	Task string
	// Files lists all the files that the branch changes.
	Files []string
	Draft bool
	// TaskReports holds the report of each of a plan's tasks, by the task's name.
	TaskReports map[string]string
	// LastReport is the part of the run's report that is about the user's last request. What an earlier part left
	// undone may have been done since. If LastReport is empty, the whole report counts.
	LastReport string
}

// String returns the body. Each part is shortened separately, so that a long report cannot push out the results of
// the gates.
func (d Description) String() string {
	var parts []string
	if d.Draft {
		tests := codeList(slices.Concat(d.Run.ChangedTests, run.MissingTests(d.Run.Gates)))
		parts = append(parts, draftLead+" it passes only with its own edits to these tests:** "+tests+
			". Please check whether those edits are right.")
	}
	if d.Run.Proof.IsAboutSource() {
		parts = append(parts, proof.Markdown(*d.Run.Proof))
	}
	parts = append(parts, "## Task", text.TruncateMarkdown(d.Task, 4000))
	if undone := d.undone(); undone != nil {
		parts = append(parts, "## Left undone", strings.Join(undone, "\n"))
	}
	plan := d.plan()
	report := text.TruncateMarkdown(d.Run.Report, MaxPullReport-min(len(plan), maxTaskReports))
	parts = append(parts, "## What changed", report, "Files: "+codeList(d.Files))
	if plan != "" {
		parts = append(parts, "## Plan", plan)
	}
	return strings.Join(append(parts, Verification(d.Run)), "\n\n")
}

// planTasks returns the last attempt at each task of a plan. It leaves out the tasks of subagents.
func (d Description) planTasks() (tasks []run.Task) {
	for _, task := range d.Run.Tasks {
		if task.Agent == "" && (task.Outcome == run.Done || task.Omitted) {
			tasks = append(tasks, task)
		}
	}
	return tasks
}

// plan lists the tasks of a plan, each with its report.
func (d Description) plan() string {
	var items []string
	tasks := d.planTasks()
	for _, task := range tasks {
		title := text.EscapeMarkdown(text.FirstLine(task.Title, maxNameWidth))
		if task.Omitted {
			items = append(items, "- [ ] "+title+" (left out)")
			continue
		}
		items = append(items, "- [x] "+title)
		if report := text.TruncateMiddle(d.TaskReports[task.Name], maxTaskReports/len(tasks)); report != "" {
			items = append(items, "  "+strings.ReplaceAll(text.BlockQuote(report), "\n", "\n  "))
		}
	}
	return strings.Join(items, "\n")
}

// undone lists the tasks that the user left out, and the lines in which an agent says that it left something undone.
// A supervisor's report may keep quiet about those.
func (d Description) undone() (items []string) {
	add := func(who, report string) {
		for _, line := range undoneLines(report) {
			items = append(items, fmt.Sprintf("- %s says: %s", who, text.EscapeMarkdown(text.FirstLine(line, 300))))
		}
	}
	for _, task := range d.planTasks() {
		name := "task " + text.CodeSpan(run.TaskLabel(task.Name))
		if task.Omitted {
			items = append(items, "- The user left out the "+name+".")
		} else {
			add("The agent of the "+name, d.TaskReports[task.Name])
		}
	}
	if !d.Run.PawlWroteReport {
		add("The agent", cmp.Or(d.LastReport, d.Run.Report))
	}
	if more := len(items) - maxUndone; more > 0 {
		items = append(items[:maxUndone], fmt.Sprintf("- There are %d more.", more))
	}
	return items
}

// undoneLines returns the lines of a report that say what was left undone. If such a line is a heading, or introduces
// a list, the lines below it are returned in its place.
func undoneLines(report string) (lines []string) {
	var inSection, hasItem bool
	for raw := range strings.Lines(report) {
		line := stripMarkup(strings.TrimSpace(raw))
		isHeading := strings.HasPrefix(raw, "#") || strings.HasSuffix(line, ":")
		switch {
		case line == "":
			inSection = inSection && !hasItem
		case isHeading:
			inSection, hasItem = undoneLine.MatchString(line), false
		case nothingUndone.MatchString(line), inSection && nothingUndone.MatchString("not done: "+line):
			inSection = false
		case inSection, undoneLine.MatchString(line):
			lines, hasItem = append(lines, line), true
		}
	}
	return lines
}
