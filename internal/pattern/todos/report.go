package todos

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/text"
)

// other is the sort of a comment that the agent saw, and gave none.
const other = "other"

// sections are in order of urgency. The last holds what the agent has not seen.
var sections = []struct{ sort, heading string }{
	{"bug", "Bugs"}, {"question", "Questions"}, {"debt", "Debt"}, {"stale", "Stale"}, {other, "Others"}, {"", "Not sorted yet"},
}

var sorted = regexp.MustCompile(`(?i)^\W*(bug|question|debt|stale)\b[\s*:,.—–-]*(.*)`)

type report struct {
	todos            []todo
	account, lacking string
}

// Report implements [pattern.Reporter]. It lists every comment, so that it can stand in the place of the last report.
func (Sorter) Report(result pattern.Result) (pattern.Report, error) {
	var r report
	if err := json.Unmarshal(result.Data, &r.todos); err != nil {
		return pattern.Report{}, err
	}
	var notes map[int]pattern.Note
	notes, r.account = pattern.ReadNotes(result.AgentReport, strings.Count(result.Findings, "\n")+1, result.Files)
	for i, t := range r.todos {
		if note := notes[t.Asked-1].Text; t.Asked > 0 && result.AgentReport != "" {
			r.todos[i].Sort, r.todos[i].Why = other, text.Line(note, 200)
			if m := sorted.FindStringSubmatch(note); m != nil {
				r.todos[i].Sort, r.todos[i].Why = strings.ToLower(m[1]), text.Line(m[2], 200)
			}
		}
	}
	rank := func(t todo) int { return cmp.Or(notes[t.Asked-1].Rank, math.MaxInt32) }
	slices.SortStableFunc(r.todos, func(a, b todo) int { return rank(a) - rank(b) })
	if result.NoReportReason != "" && result.Findings != "" {
		r.lacking = "The agent has not sorted the new comments: " + text.Escape(text.Line(result.NoReportReason, 400))
	}
	return pattern.Report{Text: r.String(), Keys: r.keys()}, nil
}

func (r report) keys() []string {
	keys := make([]string, len(r.todos))
	for i, t := range r.todos {
		keys[i] = t.remembered()
	}
	return keys
}

func (r report) String() string {
	const longest = 100
	fresh := 0
	var parts []string
	for _, section := range sections {
		var lines []string
		for _, t := range r.todos {
			if t.Sort == section.sort {
				lines = append(lines, t.entry())
			}
			if t.Sort == section.sort && (t.Asked > 0 || t.Sort == "") {
				fresh++
			}
		}
		if len(lines) > longest {
			lines = append(lines[:longest], fmt.Sprintf("- And %d more.", len(lines)-longest))
		}
		if lines != nil {
			parts = append(parts, "## "+section.heading, strings.Join(lines, "\n"))
		}
	}
	if r.account != "" {
		parts = append(parts, "## From the agent", text.Quote(text.Clip(r.account, 6000)))
	}
	head := fmt.Sprintf("# TODO comments\n\n%s, %d new.", text.Count(len(r.todos), "comment"), fresh)
	return strings.TrimSpace(strings.Join(slices.Concat([]string{head}, parts, []string{r.lacking}), "\n\n"))
}

func (t todo) entry() string {
	line := "- " + text.Code(fmt.Sprintf("%s:%d", t.Path, t.Line)) + " " + text.Escape(t.Text)
	if t.Since != "" {
		line += " (since " + t.Since + ")"
	}
	if t.Asked > 0 {
		line += " **new**"
	}
	if t.Why != "" {
		line += "\n  - *Agent:* " + text.Escape(t.Why)
	}
	return line
}
