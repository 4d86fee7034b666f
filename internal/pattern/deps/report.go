package deps

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// maxActions keeps the list of actions on the first screen.
const maxActions = 5

// report renders a scan's result as Markdown. All text that Pawl did not write must go through [text.EscapeMarkdown] or
// [text.CodeSpan]. On a forge, each section under a third-level heading is folded.
type report struct {
	scanResult
	// entries are in order of risk.
	entries []*entry
	// filesURL starts the URL of each file of the scanned commit. It is empty if the report is not for a forge.
	filesURL string
	// agentText is the part of the agent's report that is not about one finding.
	agentText string
	// warning says why the agent's verdicts or the updates are missing.
	warning string
	// outcomes says, by the index of a finding, what has become of its update.
	outcomes map[int]outcome
	// repairNotes has, by the index of a finding, what the agent's repair says about it.
	repairNotes map[int]pattern.Note
}

func newReport(env pattern.Environment, result scanResult, t *triage) report {
	r := report{scanResult: result, entries: t.entries, outcomes: map[int]outcome{}}
	if len(r.entries) > 0 && env.Publisher().Forge != nil {
		r.filesURL = env.Publisher().Forge.FilesURL(env.Base().Commit)
	}
	return r
}

// Report implements [pattern.Reporter]. It also stores the agent's verdicts.
func (p Pattern) Report(ctx context.Context, env pattern.Environment, result pattern.Result) (pattern.Report, error) {
	scanned, err := decodeResult(result.Scanned)
	if err != nil {
		return pattern.Report{}, err
	}
	scanned.Date = cmp.Or(scanned.Date, p.Now.UTC())
	t, err := p.newTriage(ctx, env, scanned)
	if err != nil {
		return pattern.Report{}, err
	}
	notes, agentText := readAnswers(result, len(scanned.Findings))
	if !p.AppliesUpdates && result.AgentReport != "" {
		if err := t.record(ctx, env, scanned, result.Findings, notes); err != nil {
			return pattern.Report{}, err
		}
	}
	r := newReport(env, scanned, t)
	r.agentText = agentText
	switch {
	case result.WithheldReason != "":
		r.warning = "No update was applied in this run: " + text.EscapeMarkdown(result.WithheldReason)
	case p.AppliesUpdates:
		r.repairNotes = notes
		p.readOutcomes(&r, result)
	case result.NoReportReason != "":
		r.warning = "This report is rule-based only, apart from the verdicts of earlier runs, because the agent did " +
			"not finish reading your code: " + text.EscapeMarkdown(text.FirstLine(result.NoReportReason, 400))
	}
	if scanned.WorkID != "" {
		return pattern.Report{Text: r.ownWork(result.Findings), Commit: r.commitMessage()}, nil
	}
	if p.OpensPullRequests {
		tracker := env.Publisher().Tracker
		tracker.Invalidate() // Child runs may have opened pull requests since the scan.
		if err := withdrawObsolete(ctx, tracker, scanned); err != nil {
			return pattern.Report{}, deliver.WrapForgeError(err)
		}
	}
	if err := p.readChildOutcomes(ctx, env, &r, result); err != nil {
		return pattern.Report{}, err
	}
	change := r.ownWork(result.Findings)
	return pattern.Report{Text: r.String(), Change: change, Commit: r.commitMessage(), Alerts: r.alerts()}, nil
}

func (r report) String() string {
	actions, rest := r.actions()
	// Failures come first, because the summary cannot be trusted without them.
	parts := []string{"# Dependency sweep", r.failureList(), r.summary(), r.endedExceptions(), r.warning}
	if len(r.entries) > 0 {
		parts = append(parts, "## Act this week", r.actionList(actions, rest))
	}
	if sections := nonEmpty(r.sections(rest)...); len(sections) > 0 {
		parts = slices.Concat(parts, []string{"## Everything else"}, sections)
	}
	return strings.Join(nonEmpty(parts...), "\n\n")
}

// ownWork lists only the findings that the run has updated, tried to update, or asked the agent about.
func (r report) ownWork(questions string) string {
	asked := askedNumbers(questions)
	var items []string
	for _, e := range r.entries {
		isOwn := func(i int) bool { return r.outcomes[i].applied || r.WorkID != workReview && r.Findings[i].Script != "" }
		if asked[e.number()] || slices.ContainsFunc(e.indexes, isOwn) {
			items = append(items, r.item(e, "- "))
		}
	}
	return strings.Join(nonEmpty(r.warning, strings.Join(items, "\n"), r.quoteAgent()), "\n\n")
}

// actions separates the entries for the top of the report from the rest.
func (r report) actions() (actions, rest []*entry) {
	for _, e := range r.entries {
		if e.isUrgent() && len(actions) < maxActions {
			actions = append(actions, e)
		} else {
			rest = append(rest, e)
		}
	}
	return actions, rest
}

func (r report) actionList(actions, rest []*entry) string {
	var items []string
	for i, e := range actions {
		items = append(items, r.item(e, fmt.Sprint(i+1, ". ")))
	}
	var lines []string
	switch {
	case len(actions) > 0:
	case len(r.Failures) > 0:
		lines = append(lines, "Nothing that could be checked is urgent.")
	default:
		lines = append(lines, "Nothing is urgent.")
	}
	addLine := func(lead string, includes func(*entry) bool) {
		var names []string
		for _, e := range rest {
			if e.Kind == vulnerable && includes(e) {
				names = append(names, e.Moves[0].Name+" ("+string(e.severity())+")")
			}
		}
		if names != nil {
			lines = append(lines, lead+" "+text.EscapeMarkdown(text.List(names))+".")
		}
	}
	addLine("**After those:**", (*entry).isUrgent)
	for _, level := range []exposure{unreached, devOnly} {
		addLine("**Can wait**, "+exposures[level]+":", func(e *entry) bool { return !e.isUrgent() && e.exposure() == level })
	}
	return strings.Join(nonEmpty(strings.Join(items, "\n"), strings.Join(lines, "\n\n")), "\n\n")
}

// heading names the section of an entry that is not among the actions.
func heading(e *entry) string {
	switch {
	case e.isUrgent():
		return "Vulnerable, in production"
	case e.Kind == vulnerable && e.exposure() == unreached:
		return "Vulnerable, but not reached"
	case e.Kind == vulnerable:
		return "Vulnerable, only in tests and tools"
	case e.Kind == deprecated:
		return "Deprecated or withdrawn"
	case e.Kind == trap:
		return "Traps"
	case e.Kind == safe:
		return "Safe updates"
	default:
		return "Breaking updates"
	}
}

// sections returns the sections below the actions. Some may be empty.
func (r report) sections(entries []*entry) (sections []string) {
	var headings []string
	items := map[string][]string{}
	for _, e := range entries {
		headings = appendNew(headings, heading(e))
		items[heading(e)] = append(items[heading(e)], r.item(e, "- "))
	}
	for _, exception := range r.Exceptions {
		if !exception.HasEnded(r.Date) {
			headings = appendNew(headings, "Ignored")
			items["Ignored"] = append(items["Ignored"], "- "+text.EscapeMarkdown(describeException(exception)))
		}
	}
	for _, title := range headings {
		list := items[title]
		sections = append(sections, fmt.Sprintf("### %s (%d)\n\n%s", title, len(list), strings.Join(list, "\n")))
	}
	if r.agentText != "" {
		sections = append(sections, "### From the agent\n\n"+r.quoteAgent())
	}
	if len(r.Remarks) > 0 {
		sections = append(sections, "### What was not checked\n\n"+text.EscapeMarkdown(strings.Join(r.Remarks, " ")))
	}
	return sections
}

func (r report) quoteAgent() string {
	if r.agentText == "" {
		return ""
	}
	return text.BlockQuote(text.TruncateMiddle(r.agentText, 6000))
}

func (r report) endedExceptions() string {
	var lines []string
	for _, exception := range r.Exceptions {
		if exception.HasEnded(r.Date) {
			lines = append(lines, "**No longer ignored:** "+text.EscapeMarkdown(describeException(exception))+".")
		}
	}
	return strings.Join(lines, "\n\n")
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
	var newCount, appliedCount, leftOutCount int
	for _, e := range r.entries {
		counts[e.Kind]++
		if e.New {
			newCount++
		}
		switch o := r.outcomeOf(e); {
		case o.leftOut != "":
			leftOutCount++
		case o != outcome{}:
			appliedCount++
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
	if appliedCount+leftOutCount > 0 {
		line += fmt.Sprintf(" **Applied: %d. Left out: %d.**", appliedCount, leftOutCount)
	}
	return line
}

// outcomeOf returns what has become of an entry's update. It counts as made only if it was made in every file.
func (r report) outcomeOf(e *entry) outcome {
	for _, i := range e.indexes {
		if o := r.outcomes[i]; !o.isMade() {
			return o
		}
	}
	return r.outcomes[e.indexes[0]]
}

// alerts lists each vulnerability of each package once.
func (r report) alerts() (alerts []run.Alert) {
	var keys []string
	for _, e := range r.entries {
		for _, a := range e.Advisories {
			m := e.Moves[0]
			summary := summarize(a)
			line := fmt.Sprintf("%s %s (severity %s, %s): %s", m.Name, m.From, a.Severity, exposures[e.exposure()], summary)
			alert := run.Alert{Package: m.Name, IDs: a.IDs, Text: strings.TrimSuffix(line, ": "), URL: advisoryURL(a)}
			if !alert.IsAmong(keys) {
				alerts, keys = append(alerts, alert), append(keys, alert.Key())
			}
		}
	}
	return alerts
}

// commitMessage describes the updates that were made.
func (r report) commitMessage() string {
	var moves, lines []string
	for i, f := range r.Findings {
		if !r.outcomes[i].applied {
			continue
		}
		for _, m := range f.Moves {
			moves = appendNew(moves, m.Name+" to "+m.To)
			lines = appendNew(lines, fmt.Sprintf("- %s %s → %s in %s", m.Name, m.From, m.To, f.File))
		}
	}
	subject := "Apply " + text.Count(len(moves), "dependency update")
	if r.WorkID == workSecurity {
		subject = "Apply " + text.Count(len(moves), "security update")
	} else if r.WorkID != "" && len(moves) > 0 {
		subject = "Update " + text.List(moves)
	}
	return strings.TrimSpace(subject + "\n\n" + strings.Join(lines, "\n") + "\n\n" + r.agentText)
}
