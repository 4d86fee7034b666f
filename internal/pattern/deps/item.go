package deps

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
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
	details := nonEmpty(r.reason(e), formatAdvisories(e.Advisories))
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
			commands = appendNew(commands, command)
		}
	}
	if e.Kind == safe && len(details) == 0 && len(e.Why) == 0 && len(commands) == 1 {
		return marker + head + ": " + text.CodeSpan(commands[0])
	}
	indent := "\n" + strings.Repeat(" ", len(marker))
	if len(commands) == 1 {
		details = append(details, text.CodeSpan(commands[0]))
	}
	item := strings.Join(append([]string{marker + head}, details...), indent+"- ")
	if len(commands) > 1 {
		// A forge does not wrap the lines of a block, and has one button that copies them all.
		block := text.CodeBlock(text.StripControl(strings.Join(commands, "\n")))
		item += indent + strings.ReplaceAll(block, "\n", indent)
	}
	return item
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
	addIf(len(r.Files) > len(e.files), "in "+text.EscapeMarkdown(text.List(e.files)))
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
		for _, place := range e.uses[:min(len(e.uses), 2)] {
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
	label := "*Agent"
	if day := v.Judged.Format(time.DateOnly); day != r.Date.Format(time.DateOnly) {
		label += ", " + day
	}
	if e.Kind == vulnerable && v.Rating == verdict.Unclear {
		label += ", not sure"
	}
	label += ":* "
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

// formatAdvisories describes the most severe advisory, and only links to the others.
func formatAdvisories(advisories []osv.Advisory) string {
	if len(advisories) == 0 {
		return ""
	}
	worst := advisories[0]
	line := text.Link(worst.IDs[0], advisoryURL(worst))
	if i := slices.IndexFunc(worst.IDs, func(id string) bool { return strings.HasPrefix(id, "CVE-") }); i > 0 {
		line += " (" + text.EscapeMarkdown(text.FirstLine(worst.IDs[i], 40)) + ")"
	}
	line = strings.TrimSuffix(line+": "+text.EscapeMarkdown(summarize(worst)), ": ")
	var others []string
	for _, a := range advisories[1:] {
		others = append(others, text.Link(a.IDs[0], advisoryURL(a)))
	}
	if others != nil {
		line = strings.Replace(line+".", "….", "…", 1) + " Also " + strings.Join(others, ", ")
	}
	return line
}

// introduction matches the sentence with which a description says what the package is, and the versions after it.
var introduction = regexp.MustCompile(
	`^(\S+ ){1,4}(is an?|provides) [^.]*\. ((Prior to|Before|From|In versions?) [^,]*, )?`)

// summarize returns a short line about an advisory. Some databases have no summary, but only a long description.
func summarize(a osv.Advisory) string {
	const width = 140
	summary := text.FirstLine(a.Summary, 1000)
	if len(summary) > width {
		summary = cmp.Or(introduction.ReplaceAllString(summary, ""), summary)
	}
	return strings.TrimSuffix(text.FirstLine(summary, width), ".")
}

func advisoryURL(a osv.Advisory) string { return cmp.Or(a.URL, osv.PublicPage(a.IDs[0])) }
