package deps

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/osv"
	"pawl/internal/pattern/deps/reach"
	"pawl/internal/pattern/deps/verdict"
)

// entry is a finding as people and the agent see it: once, however many files have it.
type entry struct {
	// finding combines those of all the files.
	finding
	// indexes are the positions of those findings in the scan's result.
	indexes []int
	files   []string

	subject verdict.Subject
	status  verdict.Status
	// uses lists the lines that use the package, or the packages that bring it in.
	uses []verdict.Place
}

// number identifies the entry to the agent.
func (e *entry) number() int { return e.indexes[0] + 1 }

// combine returns the entries for some findings, in the same order.
func combine(findings []finding) (entries []*entry) {
	byKey := map[string]*entry{}
	for i, f := range findings {
		withoutFile := f
		withoutFile.File = string(f.Ecosystem)
		e := byKey[withoutFile.key()]
		if e == nil {
			e = &entry{finding: f}
			e.Why, e.Through, e.Reach = slices.Clone(f.Why), slices.Clone(f.Through), slices.Clone(f.Reach)
			byKey[withoutFile.key()] = e
			entries = append(entries, e)
		}
		e.add(i, f)
	}
	return entries
}

func (e *entry) add(index int, f finding) {
	e.indexes, e.files = append(e.indexes, index), appendNew(e.files, f.File)
	e.Why, e.Through = appendNew(e.Why, f.Why...), appendNew(e.Through, f.Through...)
	e.Indirect, e.DevOnly = e.Indirect && f.Indirect, e.DevOnly && f.DevOnly
	for i, result := range f.Reach[:min(len(f.Reach), len(e.Reach))] {
		e.Reach[i] = closest([]reach.Result{e.Reach[i], result})
	}
}

// appendNew appends the items that a list does not have yet.
func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// closest returns the answer of govulncheck that comes closest to a vulnerability. It has no status if there is none.
func closest(results []reach.Result) reach.Result {
	for _, status := range []reach.Status{reach.Called, reach.Unknown, reach.NotCalled, reach.NotBuilt} {
		if i := slices.IndexFunc(results, func(r reach.Result) bool { return r.Status == status }); i >= 0 {
			return results[i]
		}
	}
	return reach.Result{}
}

// needsVerdict reports whether reading the code can add anything to the entry.
func (e *entry) needsVerdict() bool { return e.Kind != safe && e.Kind != trap }

// releaseLine matches the part of a version that its compatible releases share.
var releaseLine = regexp.MustCompile(`^v?(0\.)*\d+`)

// identity stays the same while an entry changes. What a major update touches does not depend on its latest patch.
func (e *entry) identity() string {
	parts := []string{string(e.Kind), string(e.Ecosystem)}
	for _, m := range e.Moves {
		if e.Kind == breaking {
			parts = append(parts, m.Name, releaseLine.FindString(m.From), releaseLine.FindString(m.To))
		} else {
			parts = append(parts, m.Name, m.From)
		}
	}
	return strings.Join(parts, " ")
}

// exposure says how close production code comes to a vulnerability. A lower value is more urgent.
type exposure int

const (
	reachable exposure = iota
	// installed is a package in production of which nothing more is known.
	installed
	unreached
	devOnly
)

// exposure combines the evidence. Any evidence that the vulnerability is reached outweighs all other, even a verdict
// that is out of date. Only a current verdict can make it less urgent.
func (e *entry) exposure() exposure {
	rating, status := e.status.Rating, closest(e.Reach).Status
	switch {
	case rating == verdict.Reachable, status == reach.Called, e.isMalware():
		return reachable
	case e.DevOnly, status == reach.NotBuilt, rating == verdict.Development && !e.status.Outdated:
		return devOnly
	case status == reach.NotCalled, rating == verdict.Unused && !e.status.Outdated:
		return unreached
	default:
		return installed
	}
}

func (e *entry) isMalware() bool { return slices.ContainsFunc(e.Advisories, osv.Advisory.IsMalware) }

// isUrgent reports whether an entry belongs among the week's actions. The agent reads text that strangers wrote, so its
// word alone does not move a critical vulnerability out of sight.
func (e *entry) isUrgent() bool {
	withoutAgent := entry{finding: e.finding}
	return e.Kind == vulnerable &&
		(e.exposure() <= installed || e.severity() == "critical" && withoutAgent.exposure() <= installed)
}

// byRisk sorts the vulnerabilities by their exposure, and otherwise keeps the order of the scan.
func byRisk(a, b *entry) int {
	if a.Kind == vulnerable && b.Kind == vulnerable {
		return cmp.Or(cmp.Compare(a.exposure(), b.exposure()), a.number()-b.number())
	}
	return a.number() - b.number()
}
