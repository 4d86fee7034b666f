// Package deps is the dependency sweep. Its scan reads lockfiles, registries and advisories, and
// sorts what it finds by rule. The report is made from that, in code: an agent only adds notes to it.
package deps

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/registry"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Sweep is the pattern.
type Sweep struct {
	// With holds the loop's settings. A folder of advisories is named from Root.
	With run.PatternOptions
	Root string
	// Prompt is what the loop adds to the agent's task.
	Prompt string
	// Applies is true for a run that makes the safe updates.
	Applies bool
	// Limit is about the most bytes of findings that the agent gets.
	Limit    int
	Settings registry.Settings
	Now      time.Time

	// publicOSV takes the place of OSV's own API in tests.
	publicOSV string
}

// Scan implements [pattern.Pattern].
func (d Sweep) Scan(ctx context.Context, site pattern.Site) (pattern.Findings, error) {
	files, err := site.Files(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	last, err := site.Last(ctx)
	if err != nil {
		return pattern.Findings{}, err
	}
	s := d.survey(ctx, files)
	if ctx.Err() != nil {
		return pattern.Findings{}, context.Cause(ctx)
	}

	found := pattern.Findings{HasWork: len(s.Findings) > 0, Keys: s.compare(last)}
	keys := found.Keys
	if len(s.Unread) > 0 {
		// What could not be looked at may well be there still, and is then not new next time.
		found.Keys = slices.Compact(slices.Sorted(slices.Values(slices.Concat(keys, last.Findings))))
	}
	var sources []string
	for _, u := range s.Unread {
		sources = append(sources, u.Source)
	}
	switch {
	case !found.HasWork && len(sources) == 0:
		found.Clean, found.Text = true, strings.TrimSpace(s.clean()+" "+strings.Join(s.Remarks, " "))
		return found, nil
	case !found.HasWork:
		found.Report = report{scanResult: s}.String()
		return found, run.ErrorScan.Errorf("it is not known whether there is work, as this could not be read: %s", text.List(slices.Compact(sources)))
	}
	found.Digest, found.Report = text.Digest(slices.Concat(keys, slices.Compact(sources))...), report{scanResult: s}.String()
	found.Text = d.brief(s)
	// All safe updates share one pull request, which is brought up to date when they change.
	found.WorkItem = run.WorkItem{ID: "updates", Task: "Apply the safe dependency updates."}
	for _, f := range s.Findings {
		if f.Script != "" {
			found.WorkItem.Digest = text.Digest(found.WorkItem.Digest, f.changeName())
		}
	}
	found.Data, err = json.Marshal(s)
	return found, err
}

// compare marks what is new since a run, and returns the keys of all findings.
func (s *scanResult) compare(last run.Run) (keys []string) {
	before := map[string]bool{}
	for _, key := range last.Findings {
		before[key] = true
	}
	for i, f := range s.Findings {
		keys = append(keys, f.key())
		s.Findings[i].New = last.ID != "" && !before[keys[i]]
	}
	for _, key := range keys {
		delete(before, key)
	}
	// What could not be looked at is not known to be gone.
	if s.Since = last.Started; len(s.Unread) == 0 {
		s.Gone = len(before)
	}
	return keys
}

func (s scanResult) clean() string {
	if len(s.Files) == 0 {
		return "no lockfile is committed, so there is nothing to look up."
	}
	return "nothing is vulnerable or out of date among " + s.scope() + "."
}

func (s scanResult) scope() string {
	return text.Count(s.Packages, "package") + " in " + text.List(s.Files)
}

func stored(scanned run.Scanned) (s scanResult, err error) {
	err = json.Unmarshal(scanned.Data, &s)
	return s, err
}
