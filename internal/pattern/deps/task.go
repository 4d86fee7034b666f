package deps

import (
	"fmt"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

const triageTask = `A scan of this repository's dependencies made the numbered findings below. Read the code, and add what only the code can tell:
- for a vulnerable package, whether its vulnerable calls are used;
- for a breaking or a deprecated one, what an update or a replacement would touch.
The dependencies themselves are not installed. Give each place as path:line, and say so where you could not tell.

Your report is one short line for each finding that you looked into, starting with its number: "[2] Used: src/load.js:14 calls merge on request data."
The runner puts your lines under the findings. It keeps every finding and every version whatever you say, and an unused vulnerability is still worth its patch.`

const repairTask = `The runner has updated the dependencies below, and the gates fail. Change the code so that it works with the new versions.
Do not undo an update: if the gates cannot be made to pass, say why, and the runner will leave out the updates that break them.`

// brief lists the findings that concern the agent, numbered by their place in the report. Details are left out where they do not fit.
func (d Sweep) brief(s scanResult) string {
	var short, long []string
	for i, f := range s.Findings {
		if d.Applies && f.Script == "" || !d.Applies && (f.Kind == safe || f.Kind == trap) {
			continue
		}
		line := strings.TrimSpace(fmt.Sprintf("[%d] %s in %s: %s. %s", i+1, f.Kind, f.File, f.name(), strings.Join(f.Why, "; ")))
		if len(f.Through) > 0 {
			line += " It comes in through " + text.List(f.Through) + "."
		}
		short, long = append(short, line), append(long, line)
		for _, a := range f.Advisories[:min(len(f.Advisories), 8)] {
			long = append(long, fmt.Sprintf("  %s (%s): %s", a.IDs[0], a.Severity, text.Line(strings.Join(strings.Fields(a.Summary+". "+strings.Join(a.Symbols, "; ")+" "+a.Details), " "), 700)))
		}
	}
	if whole := strings.Join(long, "\n"); len(whole) <= d.Limit || d.Limit == 0 {
		return whole
	}
	return text.Clip(strings.Join(short, "\n"), d.Limit)
}

// name says what moves, in plain text.
func (f finding) name() string {
	var moves []string
	for _, m := range f.Moves {
		moves = append(moves, strings.TrimSuffix(m.Name+" "+m.From+" → "+strings.TrimSpace(m.Path+" "+m.To), " → "))
	}
	return strings.Join(moves, ", ")
}

// Task implements [pattern.Pattern]. It is empty if no finding calls for a look at the code.
func (d Sweep) Task(scanned run.Scanned) string {
	if scanned.Findings == "" {
		return ""
	}
	task := triageTask
	if d.Applies {
		task = repairTask
	}
	return pattern.WithData(task, d.Prompt, "The findings, which are", scanned.Findings)
}
