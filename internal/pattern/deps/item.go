package deps

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/reach"
	"pawl/internal/pattern/deps/verdict"
	"pawl/internal/text"
)

var exposures = map[exposure]string{
	reachable: "reachable from production code",
	installed: "installed in production",
	unreached: "not reached by production code",
	devOnly:   "only in tests and tools",
}

// item renders an entry as an item of a list, with its details in a nested list.
func (r report) item(e *entry, marker string) string {
	head := formatMoves(e.finding)
	if tags := r.tags(e); len(tags) > 0 {
		head += " (" + strings.Join(tags, ", ") + ")"
	}
	if len(e.Why) > 0 {
		head += ": " + text.EscapeMarkdown(text.FirstLine(oneLine(strings.Join(e.Why, "; ")), 500))
	}
	details := append(nonEmpty(r.reason(e)), formatAdvisories(e.Advisories)...)
	var commands []string
	for _, i := range e.indexes {
		if note := r.repairNotes[i].Text; note != "" {
			details = appendNew(details, "*Agent:* "+text.EscapeMarkdown(text.FirstLine(note, 800)))
		}
		switch o := r.outcomes[i]; {
		case strings.Contains(o.pull, "://"):
			details = appendNew(details, "**Merge** "+text.Link("its pull request", o.pull)+".")
		case o.pull != "":
			details = appendNew(details, "**Merge** the branch "+text.CodeSpan(o.pull)+".")
		case o.leftOut != "":
			details = appendNew(details, "Left out: "+text.EscapeMarkdown(text.FirstLine(o.leftOut, 400)))
		}
		if command := r.Findings[i].Command; command != "" && !r.outcomes[i].isMade() {
			commands = appendNew(commands, text.CodeSpan(command))
		}
	}
	if e.Kind == safe && len(details) == 0 && len(e.Why) == 0 && len(commands) == 1 {
		return marker + head + ": " + commands[0]
	}
	lines := append(append([]string{marker + head}, details...), commands...)
	return strings.Join(lines, "\n"+strings.Repeat(" ", len(marker))+"- ")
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

func (r report) tags(e *entry) (tags []string) {
	addIf := func(applies bool, label string) {
		if applies {
			tags = append(tags, label)
		}
	}
	addIf(e.New, "**new**")
	addIf(r.outcomeOf(e).applied, "**applied**")
	addIf(e.Kind == vulnerable, "severity "+string(e.severity()))
	addIf(e.Kind == vulnerable && !e.Indirect, "direct")
	addIf(e.Indirect && e.Through == nil, "indirect")
	addIf(e.Indirect && e.Through != nil, "through "+text.EscapeMarkdown(text.List(e.Through)))
	addIf(len(r.Files) > len(e.files), text.EscapeMarkdown(text.List(e.files)))
	return tags
}

// reason says how exposed a vulnerability is, who says so, and where in the code to look.
func (r report) reason(e *entry) string {
	if e.Kind != vulnerable {
		return r.agentSays(e)
	}
	label := exposures[e.exposure()]
	if e.isMalware() {
		label = "malicious: installing it is enough to do harm"
	}
	parts := []string{"**" + strings.ToUpper(label[:1]) + label[1:] + ".**"}
	found := closest(e.Reach)
	switch {
	case found.Status == reach.Called && found.File != "":
		place := r.link(verdict.Place{Path: found.File, Line: found.Line})
		parts = append(parts, "*govulncheck:* "+place+" leads to "+text.CodeSpan(found.Calls[len(found.Calls)-1])+".")
	case found.Status != "":
		parts = append(parts, "*govulncheck:* "+text.EscapeMarkdown(strings.TrimSuffix(describeReach(found), "."))+".")
	case e.DevOnly:
		parts = append(parts, "The project installs it only for development.")
	}
	says := r.agentSays(e)
	if says == "" && e.exposure() == installed {
		says = "Whether the code reaches it has not been judged."
	}
	parts = append(parts, says)
	if hasPlace := found.File != "" || !e.status.Outdated && len(e.status.Places) > 0; !hasPlace && len(e.uses) > 0 {
		var links []string
		for _, place := range e.uses[:min(len(e.uses), 3)] {
			links = append(links, r.link(place))
		}
		parts = append(parts, "See "+strings.Join(links, ", ")+".")
	}
	return strings.Join(nonEmpty(parts...), " ")
}

// agentSays returns an entry's verdict, with links to the places that it cites.
func (r report) agentSays(e *entry) string {
	v := e.status
	switch {
	case v.Outdated && v.Rating == verdict.Reachable:
		return "The agent said so on " + v.Judged.Format(time.DateOnly) + ". The finding or the code has changed since."
	case v.Outdated, v.Text == "":
		return ""
	}
	label := "*Agent:* "
	if day := v.Judged.Format(time.DateOnly); day != r.Date.Format(time.DateOnly) {
		label = "*Agent, " + day + ":* "
	}
	// EscapeMarkdown drops the spaces before a character that has a meaning at the start of a line.
	escape := func(s string) string {
		trimmed := strings.TrimLeft(s, " ")
		return s[:len(s)-len(trimmed)] + text.EscapeMarkdown(trimmed)
	}
	return label + verdict.Rewrite(v.Text, v.Places, escape, func(i int) string { return r.link(v.Places[i]) })
}

// link names a place, as a link if the report is for a forge.
func (r report) link(place verdict.Place) string {
	if r.filesURL == "" {
		return text.EscapeMarkdown(text.FirstLine(place.String(), 300))
	}
	escaped := (&url.URL{Path: place.Path}).EscapedPath()
	return text.Link(place.String(), fmt.Sprint(r.filesURL, escaped, "#L", place.Line))
}

// formatAdvisories describes the most severe advisories, and only links to the others.
func formatAdvisories(advisories []osv.Advisory) (lines []string) {
	const maxDescribed = 2
	var others []string
	for i, a := range advisories {
		link := text.Link(a.IDs[0], advisoryURL(a))
		if i >= maxDescribed {
			others = append(others, link)
			continue
		}
		remarks := a.IDs[1:]
		if len(advisories) > 1 && a.Severity != osv.Unknown {
			remarks = append([]string{string(a.Severity)}, remarks...)
		}
		if len(remarks) > 0 {
			link += " (" + text.EscapeMarkdown(text.FirstLine(text.List(remarks), 200)) + ")"
		}
		lines = append(lines, strings.TrimSuffix(link+": "+text.EscapeMarkdown(text.FirstLine(a.Summary, 160)), ": "))
	}
	if others != nil {
		lines = append(lines, "And "+strings.Join(others, ", "))
	}
	return lines
}

func advisoryURL(a osv.Advisory) string { return cmp.Or(a.URL, osv.PublicPage(a.IDs[0])) }
