package todos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/text"
)

// otherCategory is for a comment that the agent saw but did not classify.
const otherCategory = "other"

// sections are the parts of the report, most urgent first. The last lists the comments that the agent has not seen.
var sections = []struct{ category, heading string }{
	{"bug", "Bugs"},
	{"question", "Questions"},
	{"debt", "Debt"},
	{"stale", "Stale"},
	{otherCategory, "Others"},
	{"", "Not sorted yet"},
}

// categoryAndReason matches a note that starts with a category.
var categoryAndReason = regexp.MustCompile(`(?i)^\W*(bug|question|debt|stale)\b[\s*:,.—–-]*(.*)`)

// report renders the comments as Markdown.
type report struct {
	todos []todo
	// agentText is the part of the agent's report that is not about one comment.
	agentText string
	// warning says why the agent's part is missing.
	warning string
}

// Report implements [pattern.Reporter]. It lists every comment, so that it can replace the last report.
func (Pattern) Report(_ context.Context, _ pattern.Environment, result pattern.Result) (pattern.Report, error) {
	var r report
	if err := json.Unmarshal(result.Data, &r.todos); err != nil {
		return pattern.Report{}, err
	}
	count := strings.Count(result.Findings, "\n") + 1
	notes, rest := pattern.ReadNotes(result.AgentReport, count, result.Files)
	r.agentText = rest
	for i, t := range r.todos {
		if t.Number > 0 && result.AgentReport != "" {
			r.todos[i].Category, r.todos[i].Why = parseNote(notes[t.Number-1].Text)
		}
	}
	rank := func(t todo) int { return cmp.Or(notes[t.Number-1].Rank, math.MaxInt32) }
	slices.SortStableFunc(r.todos, func(a, b todo) int { return rank(a) - rank(b) })
	if result.NoReportReason != "" && result.Findings != "" {
		reason := text.FirstLine(result.NoReportReason, 400)
		r.warning = "The agent has not sorted the new comments: " + text.EscapeMarkdown(reason)
	}
	return pattern.Report{Text: r.String(), Keys: encodeKeys(r.todos)}, nil
}

// parseNote splits the agent's note on a comment into a category and an explanation.
func parseNote(note string) (category, why string) {
	match := categoryAndReason.FindStringSubmatch(note)
	if match == nil {
		return otherCategory, text.FirstLine(note, maxText)
	}
	return strings.ToLower(match[1]), text.FirstLine(match[2], maxText)
}

func (r report) String() string {
	newCount := 0
	for _, t := range r.todos {
		if t.Number > 0 || t.Category == "" {
			newCount++
		}
	}
	parts := []string{"# TODO comments", fmt.Sprintf("%s, %d new.", text.Count(len(r.todos), "comment"), newCount)}
	for _, section := range sections {
		if entries := r.entries(section.category); entries != nil {
			parts = append(parts, "## "+section.heading, strings.Join(entries, "\n"))
		}
	}
	if r.agentText != "" {
		parts = append(parts, "## From the agent", text.BlockQuote(text.TruncateMiddle(r.agentText, 6000)))
	}
	parts = append(parts, r.warning)
	return strings.TrimSpace(strings.Join(parts, "\n\n"))
}

// entries returns the list items for the comments of one category.
func (r report) entries(category string) (entries []string) {
	const limit = 100
	for _, t := range r.todos {
		if t.Category == category {
			entries = append(entries, t.entry())
		}
	}
	if len(entries) > limit {
		return append(entries[:limit], fmt.Sprintf("- And %d more.", len(entries)-limit))
	}
	return entries
}

func (t todo) entry() string {
	entry := "- " + text.CodeSpan(fmt.Sprintf("%s:%d", t.Path, t.Line)) + " " + text.EscapeMarkdown(t.Text)
	if t.Since != "" {
		entry += " (since " + t.Since + ")"
	}
	if t.Number > 0 {
		entry += " **new**"
	}
	if t.Why != "" {
		entry += "\n  - *Agent:* " + text.EscapeMarkdown(t.Why)
	}
	return entry
}
