package deps

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/text"
)

// report is a scan's result as Markdown. All that is not Pawl's own wording goes through [text.Escape] or [text.Code].
type report struct {
	scanResult
	// notes are the agent's, by the index of their finding, and account is the rest of its words.
	notes   map[int]pattern.Note
	account string
	// lacking says why the agent's part is missing.
	lacking string
	// made and leftOut say what became of each safe update, in a run that makes them.
	made    map[int]bool
	leftOut map[int]string
}

var headings = map[kind]string{vulnerable: "Vulnerable", deprecated: "Deprecated or withdrawn", trap: "Traps", safe: "Safe updates", breaking: "Breaking updates"}

// Report implements [pattern.Reporter].
func (d Sweep) Report(result pattern.Result) (pattern.Report, error) {
	s, err := stored(result.Scanned)
	r := report{scanResult: s}
	r.notes, r.account = pattern.ReadNotes(result.AgentReport, len(s.Findings), result.Files)
	switch {
	case result.Withheld != "":
		r.lacking = "No update was applied in this run: " + text.Escape(result.Withheld)
	case d.Applies:
		r.applied(result)
	case result.NoReportReason != "":
		r.lacking = "This report is by rule alone, without the agent's reading of your code: " + text.Escape(text.Line(result.NoReportReason, 400))
	}
	return pattern.Report{Text: r.String(), Commit: r.commit()}, err
}

func (r report) String() string {
	parts := []string{"# Dependency sweep"}
	if len(r.Unread) > 0 {
		lines := []string{"**Not checked, so findings may be missing:**", ""}
		for _, u := range r.Unread {
			lines = append(lines, "- "+text.Escape(strings.TrimSuffix(u.Source+" for "+text.List(u.Packages), " for ")+": "+u.Cause))
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	parts = append(parts, r.summary())
	for _, k := range kinds {
		var entries []string
		for i, f := range r.Findings {
			if f.Kind == k {
				entries = append(entries, r.entry(i, f))
			}
		}
		if entries != nil {
			parts = append(parts, "## "+headings[k], strings.Join(entries, "\n"))
		}
	}
	if r.account != "" {
		parts = append(parts, "## From the agent", text.Quote(text.Clip(r.account, 6000)))
	}
	parts = append(parts, text.Escape(strings.Join(r.Remarks, " ")), r.lacking)
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

func (r report) summary() string {
	if len(r.Files) == 0 {
		return "No package could be read."
	}
	counts, fresh := map[kind]int{}, 0
	for _, f := range r.Findings {
		counts[f.Kind]++
		if f.New {
			fresh++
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
	line := cmp.Or(strings.Join(found, ", "), "Nothing else was found") + ", among " + text.Escape(r.scope()) + "."
	if !r.Since.IsZero() && len(r.Findings) > 0 {
		line += fmt.Sprintf(" Since %s: %d new, %d gone.", r.Since.UTC().Format(time.DateOnly), fresh, r.Gone)
	}
	if len(r.made)+len(r.leftOut) > 0 {
		line += fmt.Sprintf(" **Applied: %d. Left out: %d.**", len(r.moved()), len(r.leftOut))
	}
	return line
}

// entry is one finding: a line that says what, and under it why and how.
func (r report) entry(i int, f finding) string {
	var moves, under []string
	for _, m := range f.Moves {
		line := "**" + text.Escape(m.Name) + "** " + m.From
		if to := text.Escape(strings.TrimSpace(m.Path + " " + m.To)); to != "" && f.Kind == trap {
			line += ", not " + to
		} else if to != "" {
			line += " → " + to
		}
		moves = append(moves, line)
	}
	head := strings.Join(moves, ", ")
	if tags := r.tags(i, f); len(tags) > 0 {
		head += " (" + strings.Join(tags, ", ") + ")"
	}
	if len(f.Why) > 0 {
		head += ": " + text.Escape(text.Line(strings.Join(strings.Fields(strings.Join(f.Why, "; ")), " "), 500))
	}
	under = advisoryLines(f.Advisories)
	if why, ok := r.leftOut[i]; ok {
		under = append(under, "Left out: "+text.Escape(text.Line(cmp.Or(why, "it is not in a change that passed the gates"), 400)))
	}
	if note := r.notes[i].Text; note != "" {
		under = append(under, "*Agent:* "+text.Escape(text.Line(note, 800)))
	}
	switch {
	case f.Command == "", r.made[i]:
	case f.Kind == safe && len(under)+len(f.Why) == 0:
		head += ": " + text.Code(f.Command)
	default:
		under = append(under, text.Code(f.Command))
	}
	return strings.Join(append([]string{"- " + head}, under...), "\n  - ")
}

func (r report) tags(i int, f finding) (tags []string) {
	tag := func(holds bool, words string) {
		if holds {
			tags = append(tags, words)
		}
	}
	tag(f.New, "**new**")
	tag(r.made[i], "**applied**")
	tag(f.Kind == vulnerable, "severity "+string(f.severity()))
	tag(f.Kind == vulnerable && !f.Indirect, "direct")
	tag(f.Indirect && f.Through == nil, "indirect")
	tag(f.Through != nil, "through "+text.Escape(text.List(f.Through)))
	tag(len(r.Files) > 1, text.Escape(f.File))
	return tags
}

// advisoryLines tells of the gravest advisories, and names the others.
func advisoryLines(advisories []osv.Advisory) (lines []string) {
	const told = 3
	var others []string
	for i, a := range advisories {
		if i >= told {
			others = append(others, a.IDs[0])
			continue
		}
		about := text.List(a.IDs)
		if len(advisories) > 1 && a.Severity != osv.Unknown {
			about += " (" + string(a.Severity) + ")"
		}
		lines = append(lines, text.Escape(strings.TrimSuffix(text.Line(about, 200)+": "+text.Line(a.Summary, 160), ": ")))
	}
	if others != nil {
		lines = append(lines, "And "+text.Escape(strings.Join(strings.Fields(strings.Join(others, ", ")), " ")))
	}
	return lines
}

// moved lists each package that was updated, once.
func (r report) moved() (lines []string) {
	for i, f := range r.Findings {
		for _, m := range f.Moves {
			if line := fmt.Sprintf("- %s %s → %s in %s", m.Name, m.From, m.To, f.File); r.made[i] && !slices.Contains(lines, line) {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// commit is the message for the updates that were made.
func (r report) commit() string {
	return strings.TrimSpace("Apply " + text.Count(len(r.moved()), "dependency update") + "\n\n" + strings.Join(r.moved(), "\n") + "\n\n" + r.account)
}
