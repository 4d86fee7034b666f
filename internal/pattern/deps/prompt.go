package deps

import (
	"fmt"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/run"
	"pawl/internal/text"
)

const reviewTask = "A scan of this repository's dependencies made the numbered findings below. " +
	"Read the code, and add what only the code can tell:\n" +
	"- for a vulnerable package, whether its vulnerable calls are used;\n" +
	"- for a breaking or a deprecated one, what an update or a replacement would touch.\n" +
	"The dependencies themselves are not installed. " +
	"Give each place as path:line, and say so where you could not tell.\n\n" +
	"Your report is one short line for each finding that you looked into, starting with its number: " +
	"\"[2] Used: src/load.js:14 calls merge on request data.\"\n" +
	"The runner puts your lines under the findings. It keeps every finding and every version whatever you say, " +
	"and an unused vulnerability is still worth its patch."

const repairTask = "The runner has made the updates below, apart from any that are listed as left out, and " +
	"the gates fail. " +
	"Change the code so that it works with the new versions.\n" +
	"Do not undo an update: if the gates cannot be made to pass, say why, " +
	"and the runner will leave out the updates that break them."

// maxAdvisoriesForAgent limits how many of one finding's advisories the agent gets.
const maxAdvisoriesForAgent = 8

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

// describeForAgent lists the findings that concern the agent, numbered by their position in the report.
// It leaves out the advisories if they do not fit.
func (p Pattern) describeForAgent(findings []finding) string {
	var short, detailed []string
	for i, f := range findings {
		if !p.concernsAgent(f) {
			continue
		}
		line := fmt.Sprintf("[%d] %s in %s: %s. %s", i+1, f.Kind, f.File, f.name(), strings.Join(f.Why, "; "))
		line = strings.TrimSpace(line)
		if len(f.Through) > 0 {
			line += " It comes in through " + text.List(f.Through) + "."
		}
		short = append(short, line)
		detailed = append(detailed, line)
		for _, a := range f.Advisories[:min(len(f.Advisories), maxAdvisoriesForAgent)] {
			detailed = append(detailed, describeAdvisory(a))
		}
	}
	if all := strings.Join(detailed, "\n"); len(all) <= p.Limit || p.Limit == 0 {
		return all
	}
	return text.TruncateMiddle(strings.Join(short, "\n"), p.Limit)
}

func (p Pattern) concernsAgent(f finding) bool {
	if p.AppliesUpdates {
		return f.Script != ""
	}
	return f.Kind != safe && f.Kind != trap
}

func describeAdvisory(a osv.Advisory) string {
	details := oneLine(a.Summary + ". " + strings.Join(a.Symbols, "; ") + " " + a.Details)
	return fmt.Sprintf("  %s (%s): %s", a.IDs[0], a.Severity, text.FirstLine(details, 700))
}
