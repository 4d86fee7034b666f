package deps

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

// scanResult is everything that a scan found. It is stored with the run, so its JSON names must not change.
type scanResult struct {
	// Findings are in order of urgency.
	Findings []finding `json:"findings"`
	// Failures are in order of source.
	Failures []failure `json:"unread,omitempty"`
	// Remarks say what was deliberately not checked.
	Remarks []string `json:"remarks,omitempty"`
	// Files lists the lockfiles that were read.
	Files []string `json:"files"`
	// Packages is the number of packages that were checked.
	Packages int `json:"packages"`
	// Since is the time of the last report.
	Since time.Time `json:"since,omitzero"`
	// Gone is the number of findings in the last report that no longer apply.
	Gone int `json:"gone,omitempty"`
	// Date is the time of the scan.
	Date       time.Time       `json:"date,omitzero"`
	Exceptions []run.Exception `json:"exceptions,omitzero"`
	// AdvisoryTexts has, by ID, the advisories that are too long for the agent's task.
	AdvisoryTexts map[string]string `json:"advisory_texts,omitzero"`
	// WorkID is set in a child run, which has only the findings of its own work.
	WorkID string `json:"work,omitzero"`
	// Questions is the task of a child run that judges findings.
	Questions string `json:"questions,omitzero"`
}

// failure is a source that could not be read, which means that findings may be missing.
type failure struct {
	Source string `json:"source"`
	Cause  string `json:"cause"`
	// Packages lists the affected packages. It is empty if the failure affects all of them.
	Packages []string `json:"packages,omitempty"`
}

// decodeResult returns the result that a scan stored.
func decodeResult(scanned run.Scanned) (result scanResult, err error) {
	err = json.Unmarshal(scanned.Data, &result)
	return result, err
}

func (s *scanResult) keys() (keys []string) {
	for _, f := range s.Findings {
		keys = append(keys, f.key())
	}
	return keys
}

func (s *scanResult) failedSources() (sources []string) {
	for _, f := range s.Failures {
		sources = append(sources, f.Source)
	}
	return slices.Compact(sources)
}

// compareWith marks the findings that are new since an earlier run, and counts those that are gone.
func (s *scanResult) compareWith(last run.Run) {
	// A finding with another target or another advisory is new, but the one that it replaces is not gone.
	withoutTarget := func(key string) string {
		installed, _, _ := strings.Cut(keyWithoutFile(key), "→")
		words := strings.Fields(installed)
		return strings.Join(words[:min(len(words), 3)], " ")
	}
	earlier, gone := map[string]bool{}, map[string]bool{}
	for _, key := range last.Findings {
		earlier[keyWithoutFile(key)], gone[withoutTarget(key)] = true, true
	}
	for i, key := range s.keys() {
		s.Findings[i].New = last.ID != "" && !earlier[keyWithoutFile(key)]
		delete(gone, withoutTarget(key))
	}
	s.Since = last.Started
	// A finding that could not be checked is not known to be gone.
	if len(s.Failures) == 0 {
		s.Gone = len(gone)
	}
}

// describeClean tells the user what a scan without findings has checked.
func (s *scanResult) describeClean() string {
	summary := "nothing is vulnerable or out of date among " + s.scope() + "."
	if len(s.Files) == 0 {
		summary = "no lockfile is committed, so there is nothing to look up."
	}
	parts := append([]string{summary}, s.Remarks...)
	for _, exception := range s.Exceptions {
		if !exception.HasEnded(s.Date) {
			parts = append(parts, "The loop ignores "+describeException(exception)+".")
		}
	}
	return strings.Join(parts, " ")
}

func describeException(e run.Exception) string {
	line := e.Name
	if !e.Until.IsZero() {
		line += " until " + e.Until.Format(time.DateOnly)
	}
	return strings.TrimSuffix(line+": "+strings.TrimSuffix(text.FirstLine(e.Reason, 300), "."), ": ")
}

func (s *scanResult) scope() string {
	return text.Count(s.Packages, "package") + " in " + text.List(s.Files)
}
