package deps

import (
	"fmt"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/reach"
	"pawl/internal/run"
	"pawl/internal/text"
)

const reviewTask = "A scan of this repository's dependencies made the numbered findings below. " +
	"Read the code, and add what only the code can tell. The dependencies are not installed, but their source is " +
	"listed at the end.\n\n" +
	"Your report is one line for each finding, which starts with its number. For a vulnerable package, one of " +
	"these words comes next:\n" +
	"- Reachable: production code can run the vulnerable code, directly or through another package;\n" +
	"- Unused: it cannot;\n" +
	"- Development: only tests and tools can;\n" +
	"- Unclear: you could not tell.\n" +
	"For a breaking or a deprecated one, say what an update or a replacement would touch.\n" +
	"Give your reason in a sentence or two, with each place in this repository as path:line: " +
	"\"[2] Reachable: src/load.js:14 calls merge on request data.\"\n\n" +
	"The runner checks that the places exist, and keeps your answer until that code changes. " +
	"It keeps every finding and every version whatever you say."

const repairTask = "The runner has made the updates below, apart from any that are listed as left out, and the gates " +
	"fail. Change the code so that it works with the new versions.\n" +
	"Do not undo an update: if the gates cannot be made to pass, say why, " +
	"and the runner will leave out the updates that break them."

const (
	// maxAdvisoriesForAgent limits how many of one finding's advisories the task describes.
	maxAdvisoriesForAgent = 8
	// maxAdvisoryText limits, in bytes, the text of an advisory that the agent can read in a file.
	maxAdvisoryText = 16 << 10
)

// advisoryWidths are the lengths to which the task cuts each advisory, until all the findings fit.
var advisoryWidths = []int{3000, 1200, 500}

// AgentPrompt implements [pattern.Pattern]. The task is empty if no finding needs the agent to read the code.
func (p Pattern) AgentPrompt(scanned run.Scanned) string {
	if scanned.Findings == "" {
		return ""
	}
	task := reviewTask
	if p.AppliesUpdates {
		task = repairTask
	}
	return pattern.FormatPrompt(task, p.Prompt, "The findings, which are", scanned.Findings)
}

// describeUpdates lists the updates that the run makes, for the agent's repair.
func (p Pattern) describeUpdates(findings []finding) string {
	var lines []string
	for i, f := range findings {
		if f.Script != "" {
			lines = append(lines, fmt.Sprintf("[%d] %s", i+1, f.changeName()))
		}
	}
	all := strings.Join(lines, "\n")
	if p.Limit == 0 {
		return all
	}
	return text.TruncateMiddle(all, p.Limit)
}

// questions is what the agent is asked about.
type questions struct {
	text string
	// advisoryTexts has, by ID, the advisories that the text does not have in full.
	advisoryTexts map[string]string
	// deferred lists the entries that did not fit. A later run asks about them.
	deferred []*entry
}

// ask describes as many entries as fit in the agent's task, and at least one.
func (p Pattern) ask(entries []*entry) (q questions) {
	for _, width := range advisoryWidths {
		q = questions{}
		for i, e := range entries {
			description := describeEntry(e, width)
			if i > 0 && p.Limit > 0 && len(q.text)+len(description) > p.Limit {
				q.deferred = entries[i:]
				break
			}
			q.text += description + "\n"
			q.keepFullTexts(e, width)
		}
		if q.deferred == nil {
			break
		}
	}
	q.text = strings.TrimSpace(q.text)
	return q
}

func (q *questions) keepFullTexts(e *entry, width int) {
	for i, a := range e.Advisories {
		if full := advisoryText(a); i >= maxAdvisoriesForAgent || len(oneLine(full)) > width {
			if q.advisoryTexts == nil {
				q.advisoryTexts = map[string]string{}
			}
			q.advisoryTexts[a.IDs[0]] = text.TruncateMiddle(full, maxAdvisoryText)
		}
	}
}

// describeEntry describes an entry to the agent. Only its first line is not indented.
func describeEntry(e *entry, width int) string {
	head := fmt.Sprintf("[%d] %s in %s: %s. %s", e.number(), e.Kind, text.List(e.files), e.name(),
		text.FirstLine(oneLine(strings.Join(e.Why, "; ")), 500))
	lines := []string{head}
	if len(e.Through) > 0 {
		lines = append(lines, "It comes in through "+text.List(e.Through)+".")
	}
	if e.DevOnly {
		lines = append(lines, "The project installs it only for tests and tools.")
	}
	if len(e.uses) > 0 {
		places := make([]string, len(e.uses))
		for i, place := range e.uses {
			places[i] = place.String()
		}
		lines = append(lines, "A search for imports found "+text.List(places)+".")
	}
	if last := e.status; last.Outdated && last.Text != "" {
		lines = append(lines, fmt.Sprintf("The finding or the code has changed since this answer of %s: %s %s",
			last.Judged.Format(time.DateOnly), last.Rating, last.Text))
	}
	for i, a := range e.Advisories[:min(len(e.Advisories), maxAdvisoriesForAgent)] {
		details := text.FirstLine(oneLine(advisoryText(a)), width)
		lines = append(lines, fmt.Sprintf("%s (%s): %s", a.IDs[0], a.Severity, details))
		if i < len(e.Reach) {
			lines = append(lines, "govulncheck: "+describeReach(e.Reach[i]))
		}
	}
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return strings.Join(lines, "\n  ")
}

// advisoryText returns all that an advisory says about its vulnerability.
func advisoryText(a osv.Advisory) string {
	parts := []string{strings.TrimSuffix(a.Summary, ".") + "."}
	if len(a.Symbols) > 0 {
		parts = append(parts, "Affected: "+strings.Join(a.Symbols, "; ")+".")
	}
	if a.Details != a.Summary {
		parts = append(parts, a.Details)
	}
	return strings.Join(parts, "\n\n")
}

func describeReach(r reach.Result) string {
	switch r.Status {
	case reach.Called:
		place := "the code"
		if r.File != "" {
			place = fmt.Sprint(r.File, ":", r.Line)
		}
		return place + " calls it, by way of " + strings.Join(r.Calls, " → ")
	case reach.NotCalled:
		return "the code calls none of the vulnerable functions"
	case reach.NotBuilt:
		return "the code is built without this module, apart from tests and tools"
	default:
		return "no answer, because " + r.Reason
	}
}
