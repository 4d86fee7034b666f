// Package ci is the pattern that watches the gates on the mainline.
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
	reportTask = "The gates below fail on the default branch, and failed again when they were rerun. Find the cause; git log and git show tell what changed last. " +
		"Report what is broken, by which commit if you can tell, and how to mend it, with files and lines."
	fixTask = "The gates fail on the default branch, and failed again when they were rerun. Find the cause; git log and git show tell what changed last. " +
		"Mend it with the smallest change that keeps what the breaking commit meant to do."
)

// Watch is the pattern.
type Watch struct {
	// Prompt is what the loop adds to the task, and Fixes is true for a run that may change files.
	Prompt string
	Fixes  bool
}

// Scan implements [pattern.Pattern]. Each broken commit is new work. A gate that passes on a second try is none.
func (w Watch) Scan(ctx context.Context, site pattern.Site) (pattern.Findings, error) {
	gates, err := site.Gates(ctx)
	var red, flaky, outputs []string
	for _, gate := range gates {
		switch gate.Base {
		case run.Red:
			red, outputs = append(red, gate.Name), append(outputs, fmt.Sprintf("$ %s\n%s", gate.Run, gate.Output))
		case run.Flaky:
			flaky = append(flaky, gate.Name)
		case run.Green:
		}
	}
	base := site.Base()
	switch {
	case err != nil:
		return pattern.Findings{}, err
	case red == nil && flaky == nil:
		return pattern.Findings{Clean: true, Text: "the gates pass on " + base.Name}, nil
	case red == nil:
		return pattern.Findings{Text: "flaky and not broken, having failed once and then passed: " + text.List(flaky)}, nil
	}
	return pattern.Findings{
		HasWork: true, FixesRedGates: true, Text: strings.Join(outputs, "\n\n"), Digest: string(base.Commit),
		WorkItem: run.WorkItem{
			ID: "fix", Digest: string(base.Commit), Title: "Make " + text.List(red) + " pass again",
			Task: fmt.Sprintf("At %s these gates fail: %s.", base.Commit, text.List(red)),
		},
	}, nil
}

// Task implements [pattern.Pattern]. A run that fixes is told of the failures with its gates.
func (w Watch) Task(scanned run.Scanned) string {
	if w.Fixes {
		return strings.TrimSpace(fixTask + "\n\n" + w.Prompt)
	}
	return pattern.WithData(reportTask, w.Prompt, "Their output, which is", scanned.Findings)
}
