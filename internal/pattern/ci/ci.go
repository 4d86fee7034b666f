// Package ci is the pattern that runs the gates on the default branch, and reports or fixes those that fail.
package ci

import (
	"context"
	"fmt"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	reportTask = "The gates below fail on the default branch, and failed again when they were rerun. " +
		"Find the cause; git log and git show tell what changed last. " +
		"Report what is broken, by which commit if you can tell, and how to fix it, with files and lines."
	fixTask = "The gates fail on the default branch, and failed again when they were rerun. " +
		"Find the cause; git log and git show tell what changed last. " +
		"Fix it with the smallest change that keeps what the breaking commit meant to do."
)

// Pattern implements [pattern.Pattern] for a ci loop.
type Pattern struct {
	// Prompt is the text that the loop adds to the task.
	Prompt string
	// Fixes is true if the run may change files.
	Fixes bool
}

// Scan runs the gates on the base. Each broken commit is new work. A gate that passes when it is rerun is not work.
func (p Pattern) Scan(ctx context.Context, env pattern.Environment) (pattern.Findings, error) {
	gates, err := env.Gates(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	return findings(env.Base(), gates), nil
}

// findings turns the results of the gates on a base into findings.
func findings(base run.Base, gates []run.GateResult) pattern.Findings {
	var failed, flaky, outputs []string
	for _, gate := range gates {
		switch gate.Base {
		case run.Red:
			failed = append(failed, gate.Name)
			outputs = append(outputs, fmt.Sprintf("$ %s\n%s", gate.Command(), gate.Output))
		case run.Flaky:
			flaky = append(flaky, gate.Name)
		case run.Green:
		}
	}
	switch {
	case failed == nil && flaky == nil:
		return pattern.Findings{Clean: true, Text: "the gates pass on " + base.Name}
	case failed == nil:
		return pattern.Findings{Text: "no gate is broken, but these are flaky (failed, then passed): " + text.List(flaky)}
	}
	return pattern.Findings{
		HasWork:       true,
		FixesRedGates: true,
		Text:          strings.Join(outputs, "\n\n"),
		Digest:        string(base.Commit),
		WorkItem: run.WorkItem{
			ID:     "fix",
			Digest: string(base.Commit),
			Title:  "Make " + text.List(failed) + " pass again",
			Task:   fmt.Sprintf("At %s these gates fail: %s.", base.Commit, text.List(failed)),
		},
	}
}

// AgentPrompt implements [pattern.Pattern]. The prompt of a run that fixes leaves out the output of the gates, because
// the pipeline gives the agent that output anyway.
func (p Pattern) AgentPrompt(scanned run.Scanned) string {
	if p.Fixes {
		return strings.TrimSpace(fixTask + "\n\n" + p.Prompt)
	}
	return pattern.FormatPrompt(reportTask, p.Prompt, "Their output, which is", scanned.Findings)
}
