package proof

import (
	"fmt"
	"slices"
	"strings"

	"pawl/internal/run"
	"pawl/internal/text"
)

// These limits keep a report short. The JSON has the complete lists.
const (
	maxNamed     = 5
	maxSurvivors = 10
	maxNameWidth = 160
)

// Markdown returns the verdict in one sentence, and then the evidence.
func Markdown(p run.Proof) string {
	headline := "**" + p.Label() + ":** " + p.Detail + "."
	return strings.TrimSpace(headline + "\n\n" + describe(p, text.CodeSpan, text.EscapeMarkdown))
}

// Text is like [Markdown], in plain text.
func Text(p run.Proof) string { return strings.TrimSpace(p.Headline() + "\n\n" + Evidence(p)) }

// Evidence returns a list, in plain text, of what failed without the change and of the lines to read with care.
func Evidence(p run.Proof) string { return describe(p, text.StripControl, text.StripControl) }

// describe lists the evidence. quote is applied to names and messages, and prose to notes.
func describe(p run.Proof, quote, prose func(string) string) string {
	var lines []string
	name := func(s string) string { return quote(text.FirstLine(s, maxNameWidth)) }
	addList := func(title string, items []string, total int) {
		if len(items) > 0 {
			lines = append(lines, "- "+title+":\n  - "+strings.Join(items, "\n  - "))
			if total > len(items) {
				lines = append(lines, fmt.Sprintf("  - and %d more", total-len(items)))
			}
		}
	}
	addNames := func(title string, names []string) {
		var items []string
		for _, n := range names[:min(len(names), maxNamed)] {
			items = append(items, name(n))
		}
		addList(title, items, len(names))
	}

	var failures []string
	for _, f := range p.Failures {
		item := name(f.Name)
		if f.MissingName {
			item += " (does not load)"
		}
		if f.Message != "" {
			item += ": " + quote(f.Message)
		}
		failures = append(failures, item)
	}
	addList("Fails without the change", failures, len(p.FailedBefore))
	addNames("Fails only some of the time", p.FlakyBefore)
	if p.Verdict != run.Proven {
		addNames("Passes without the change too", p.PassedBefore)
	}
	var survivors []string
	for _, s := range p.Faults.Survivors[:min(len(p.Faults.Survivors), maxSurvivors)] {
		survivors = append(survivors, name(fmt.Sprintf("%s:%d", s.Path, s.Line))+": "+name(s.Change))
	}
	addList("Read these lines with care, because no test noticed a fault in them", survivors, len(p.Faults.Survivors))
	for _, note := range p.Notes {
		lines = append(lines, "- "+prose(note))
	}
	return strings.Join(lines, "\n")
}

// describeUnseeded names the changed files about which the faults say nothing.
func describeUnseeded(files []string) string {
	list := strings.Join(files[:min(len(files), maxNamed)], ", ")
	if len(files) > maxNamed {
		list += fmt.Sprintf(" and %d more", len(files)-maxNamed)
	}
	return "No fault could be seeded in the change to " + text.FirstLine(list, maxNamed*maxNameWidth) + "."
}

// Missing tells an agent what an unproven change lacks.
func Missing(p run.Proof) string {
	const (
		assertion = "Add a test that fails on an assertion without your change to the source, and passes with it."
		most      = "tests that notice at least three in four of the faults"
	)
	switch {
	case slices.ContainsFunc(p.Failures, func(f run.ProofFailure) bool { return !f.MissingName }):
		return "Add assertions that fail if the changed lines are wrong."
	case len(p.FlakyBefore) > 0:
		return "Make the flaky tests give the same result every time. " + assertion
	case p.Faults.Seeded == 0:
		return assertion
	case len(p.Failures) > 0:
		return "A test that does not load shows only that a name is new. Add " + most + "."
	default:
		return assertion + " If the change alters no behaviour, add " + most + " instead."
	}
}
