package report

import (
	"math"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// Section is one table of results.
type Section struct {
	Title   string
	Results []Result
}

// Sections returns the tables that have tasks.
func (r Report) Sections() (sections []Section) {
	if len(r.Results) > 0 && r.Results[0].Tasks > 0 {
		sections = append(sections, Section{text.Count(r.Results[0].Tasks, "task") + " from the history", r.Results})
	}
	if len(r.Seeded) > 0 {
		sections = append(sections, Section{text.Count(r.Seeded[0].Tasks, "seeded fault"), r.Seeded})
	}
	return sections
}

// Chart draws the solved rate as a bar. The bar is solid up to the low end of the interval, and shaded within it.
func (r Result) Chart() string {
	const width = 20
	low, high := int(math.Round(width*r.Interval[0])), int(math.Round(width*r.Interval[1]))
	return strings.Repeat("█", low) + strings.Repeat("▒", high-low) + strings.Repeat("·", width-high)
}

// Day returns the day of a task's real fix, for a table.
func Day(t run.TaskScored) string {
	switch {
	case t.Seeded:
		return "seeded"
	case t.Date.IsZero():
		return "unknown"
	default:
		return t.Date.Format(time.DateOnly)
	}
}

// Markdown returns the whole report.
func (r Report) Markdown() string {
	var b strings.Builder
	paragraph := func(s string) { b.WriteString("\n" + s + "\n") }
	row := func(cells ...string) {
		for _, cell := range cells {
			b.WriteString("| " + strings.ReplaceAll(escape(cell), "|", `\|`) + " ")
		}
		b.WriteString("|\n")
	}
	header := func(title string, cells ...string) {
		b.WriteString("\n## " + title + "\n\n")
		row(cells...)
		b.WriteString(strings.Repeat("|---", len(cells)) + "|\n")
	}

	b.WriteString("# Benchmark\n")
	for _, section := range r.Sections() {
		header(section.Title, "Candidate", "Interval", "Solved", "Cost for each solved", "Median time", "False done")
		for _, result := range section.Results {
			row(result.Name, result.Chart(), result.Rate().String(), result.DescribeCost(), result.DescribeTime(),
				result.DescribeFalseDone())
		}
	}
	if len(r.Tasks) > 0 {
		for _, c := range r.Comparisons {
			paragraph(escape(c.String()))
		}
		columns := []string{"Date", "Task"}
		for _, result := range r.Results {
			columns = append(columns, result.Name)
		}
		header("Tasks by date", columns...)
	}
	for _, task := range r.Tasks {
		cells := []string{Day(task), task.ID + " " + task.Title}
		for _, trial := range task.Trials {
			cells = append(cells, trial.Verdict())
		}
		row(cells...)
	}
	for _, note := range r.Notes {
		paragraph(escape(note))
	}
	if c := r.Recommended; c != nil {
		paragraph("## Recommended: " + escape(c.Name))
		paragraph(escape(c.Why) + " In a loop's file:")
		paragraph(text.CodeBlock(strings.TrimSpace(c.Config)))
	}
	return b.String()
}

func escape(s string) string { return text.EscapeMarkdown(strings.Join(strings.Fields(s), " ")) }
