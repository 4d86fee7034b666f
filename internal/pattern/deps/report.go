package deps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/text"
)

// report renders a scan's result as Markdown. All text that Pawl did not write must go through [text.EscapeMarkdown] or
// [text.CodeSpan].
type report struct {
	scanResult
	// notes are the agent's notes, by the index of their finding.
	notes map[int]pattern.Note
	// agentText is the part of the agent's report that is not about one finding.
	agentText string
	// warning says why the agent's notes or the updates are missing.
	warning string
	// applied contains the indexes of the findings whose updates were made.
	applied map[int]bool
	// omitted says, by the index of a finding, why its update was left out.
	omitted map[int]string
}

var headings = map[kind]string{
	vulnerable: "Vulnerable",
	deprecated: "Deprecated or withdrawn",
	trap:       "Traps",
	safe:       "Safe updates",
	breaking:   "Breaking updates",
}

// Report implements [pattern.Reporter].
func (p Pattern) Report(_ context.Context, _ pattern.Environment, result pattern.Result) (pattern.Report, error) {
	scanned, err := decodeResult(result.Scanned)
	if err != nil {
		return pattern.Report{}, err
	}
	r := report{scanResult: scanned}
	r.notes, r.agentText = pattern.ReadNotes(result.AgentReport, len(r.Findings), result.Files)
	switch {
	case result.WithheldReason != "":
		r.warning = "No update was applied in this run: " + text.EscapeMarkdown(result.WithheldReason)
	case p.AppliesUpdates:
		r.markApplied(result, p.readProject)
	case result.NoReportReason != "":
		r.warning = "This report is rule-based only, because the agent did not finish reading your code: " +
			text.EscapeMarkdown(text.FirstLine(result.NoReportReason, 400))
	}
	return pattern.Report{Text: r.String(), Commit: r.commitMessage()}, nil
}

func (r report) String() string {
	// Failures come first, because the summary cannot be trusted without them.
	parts := []string{"# Dependency sweep", r.failureList(), r.summary()}
	for _, k := range kinds {
		var entries []string
		for i, f := range r.Findings {
			if f.Kind == k {
				entries = append(entries, r.entry(i))
			}
		}
		if entries != nil {
			parts = append(parts, "## "+headings[k], strings.Join(entries, "\n"))
		}
	}
	if r.agentText != "" {
		parts = append(parts, "## From the agent", text.BlockQuote(text.TruncateMiddle(r.agentText, 6000)))
	}
	parts = append(parts, text.EscapeMarkdown(strings.Join(r.Remarks, " ")), r.warning)
	return strings.Join(nonEmpty(parts...), "\n\n")
}

func (r report) failureList() string {
	if len(r.Failures) == 0 {
		return ""
	}
	lines := []string{"**Not checked, so findings may be missing:**", ""}
	// Files that fail for the same reason share a line.
	var causes []string
	sources := map[string][]string{}
	for _, f := range r.Failures {
		cause := ": " + f.Cause
		if len(f.Packages) > 0 {
			cause = " for " + text.List(f.Packages) + cause
		}
		if sources[cause] == nil {
			causes = append(causes, cause)
		}
		sources[cause] = append(sources[cause], f.Source)
	}
	for _, cause := range causes {
		lines = append(lines, "- "+text.EscapeMarkdown(text.List(sources[cause])+cause))
	}
	return strings.Join(lines, "\n")
}

func (r report) summary() string {
	if len(r.Files) == 0 {
		return "No package could be read."
	}
	counts := map[kind]int{}
	newCount := 0
	for _, f := range r.Findings {
		counts[f.Kind]++
		if f.New {
			newCount++
		}
	}
	var found []string
	for _, k := range kinds {
		switch n := counts[k]; {
		case n == 0:
		case k == trap:
			found = append(found, text.Count(n, "trap"))
		case k == safe, k == breaking:
			found = append(found, text.Count(n, string(k)+" update"))
		default:
			found = append(found, fmt.Sprint(n, " ", k))
		}
	}
	line := cmp.Or(strings.Join(found, ", "), "Nothing else was found") + ", among " + text.EscapeMarkdown(r.scope()) + "."
	if !r.Since.IsZero() && len(r.Findings) > 0 {
		line += fmt.Sprintf(" Since %s: %d new, %d gone.", r.Since.UTC().Format(time.DateOnly), newCount, r.Gone)
	}
	if len(r.applied)+len(r.omitted) > 0 {
		line += fmt.Sprintf(" **Applied: %d. Left out: %d.**", len(r.appliedMoves()), len(r.omitted))
	}
	return line
}

// entry renders the finding with index i as a list item, with its details in a nested list.
func (r report) entry(i int) string {
	f := r.Findings[i]
	head := formatMoves(f)
	if tags := r.tags(i); len(tags) > 0 {
		head += " (" + strings.Join(tags, ", ") + ")"
	}
	if len(f.Why) > 0 {
		head += ": " + text.EscapeMarkdown(text.FirstLine(oneLine(strings.Join(f.Why, "; ")), 500))
	}
	details := formatAdvisories(f.Advisories)
	if why, ok := r.omitted[i]; ok {
		why = cmp.Or(why, "it is not in a change that passed the gates")
		details = append(details, "Left out: "+text.EscapeMarkdown(text.FirstLine(why, 400)))
	}
	if note := r.notes[i].Text; note != "" {
		details = append(details, "*Agent:* "+text.EscapeMarkdown(text.FirstLine(note, 800)))
	}
	switch {
	case f.Command == "", r.applied[i]:
	case f.Kind == safe && len(details) == 0 && len(f.Why) == 0:
		head += ": " + text.CodeSpan(f.Command)
	default:
		details = append(details, text.CodeSpan(f.Command))
	}
	return strings.Join(append([]string{"- " + head}, details...), "\n  - ")
}

func formatMoves(f finding) string {
	separator := " → "
	if f.Kind == trap {
		separator = ", not "
	}
	var moves []string
	for _, m := range f.Moves {
		line := "**" + text.EscapeMarkdown(m.Name) + "** " + m.From
		if target := m.target(); target != "" {
			line += separator + text.EscapeMarkdown(target)
		}
		moves = append(moves, line)
	}
	return strings.Join(moves, ", ")
}

func (r report) tags(i int) (tags []string) {
	f := r.Findings[i]
	addIf := func(applies bool, label string) {
		if applies {
			tags = append(tags, label)
		}
	}
	addIf(f.New, "**new**")
	addIf(r.applied[i], "**applied**")
	addIf(f.Kind == vulnerable, "severity "+string(f.severity()))
	addIf(f.Kind == vulnerable && !f.Indirect, "direct")
	addIf(f.Indirect && f.Through == nil, "indirect")
	addIf(f.Through != nil, "through "+text.EscapeMarkdown(text.List(f.Through)))
	addIf(len(r.Files) > 1, text.EscapeMarkdown(f.File))
	return tags
}

// formatAdvisories describes the most severe advisories, and lists only the IDs of the others.
func formatAdvisories(advisories []osv.Advisory) (lines []string) {
	const maxDescribed = 3
	var others []string
	for i, a := range advisories {
		if i >= maxDescribed {
			others = append(others, a.IDs[0])
			continue
		}
		title := text.List(a.IDs)
		if len(advisories) > 1 && a.Severity != osv.Unknown {
			title += " (" + string(a.Severity) + ")"
		}
		line := text.FirstLine(title, 200) + ": " + text.FirstLine(a.Summary, 160)
		lines = append(lines, text.EscapeMarkdown(strings.TrimSuffix(line, ": ")))
	}
	if others != nil {
		lines = append(lines, "And "+text.EscapeMarkdown(oneLine(strings.Join(others, ", "))))
	}
	return lines
}

// appliedMoves returns a list item for each distinct move that was made.
func (r report) appliedMoves() (lines []string) {
	for i, f := range r.Findings {
		if !r.applied[i] {
			continue
		}
		for _, m := range f.Moves {
			if line := fmt.Sprintf("- %s %s → %s in %s", m.Name, m.From, m.To, f.File); !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// commitMessage describes the updates that were made.
func (r report) commitMessage() string {
	moves := r.appliedMoves()
	subject := "Apply " + text.Count(len(moves), "dependency update")
	return strings.TrimSpace(subject + "\n\n" + strings.Join(moves, "\n") + "\n\n" + r.agentText)
}
