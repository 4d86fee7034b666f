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
	earlier := map[string]bool{}
	for _, key := range last.Findings {
		earlier[key] = true
	}
	keys := s.keys()
	for i, key := range keys {
		s.Findings[i].New = last.ID != "" && !earlier[key]
	}
	for _, key := range keys {
		delete(earlier, key)
	}
	s.Since = last.Started
	// A finding that could not be checked is not known to be gone.
	if len(s.Failures) == 0 {
		s.Gone = len(earlier)
	}
}

// describeClean tells the user what a scan without findings has checked.
func (s *scanResult) describeClean() string {
	summary := "nothing is vulnerable or out of date among " + s.scope() + "."
	if len(s.Files) == 0 {
		summary = "no lockfile is committed, so there is nothing to look up."
	}
	return strings.Join(append([]string{summary}, s.Remarks...), " ")
}

func (s *scanResult) scope() string {
	return text.Count(s.Packages, "package") + " in " + text.List(s.Files)
}
