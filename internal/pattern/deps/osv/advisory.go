package osv

import (
	"cmp"
	"slices"
	"strings"
)

// Advisory is one vulnerability of one package, merged from all the records that describe it.
// It is stored with a run, so its JSON names must not change.
type Advisory struct {
	// IDs lists the IDs of the records, followed by their other aliases.
	IDs      []string `json:"ids"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	// URL is the page that describes the advisory.
	URL string `json:"url,omitzero"`
	// Details is the full description.
	Details string `json:"-"`
	// Symbols lists the vulnerable functions, by import path.
	Symbols []string `json:"-"`
	// Fixes lists the versions that the records declare fixed.
	Fixes []string `json:"-"`

	// Unmaintained means that all records only say that nobody maintains the package, which is no vulnerability.
	Unmaintained bool `json:"-"`

	records []*Record
}

// Affects reports whether any of the advisory's records applies to a version of a package.
func (a Advisory) Affects(p Package) bool {
	return slices.ContainsFunc(a.records, func(r *Record) bool { return r.Affects(p) })
}

// IsMalware reports whether the package itself is malicious, so that installing it is enough to do harm.
func (a Advisory) IsMalware() bool {
	return slices.ContainsFunc(a.IDs, func(id string) bool { return strings.HasPrefix(id, "MAL-") })
}

// Merge combines records that are aliases of each other into advisories, and returns the most severe first.
// It ignores withdrawn records.
func Merge(p Package, records []*Record) []Advisory {
	var groups [][]*Record
	for _, r := range records {
		if r.Withdrawn != "" {
			continue
		}
		joined := []*Record{r}
		var unrelated [][]*Record
		for _, group := range groups {
			if slices.ContainsFunc(group, r.isAliasOf) {
				joined = append(joined, group...)
			} else {
				unrelated = append(unrelated, group)
			}
		}
		groups = slices.Concat(unrelated, [][]*Record{joined})
	}
	advisories := make([]Advisory, len(groups))
	for i, group := range groups {
		advisories[i] = newAdvisory(p, group)
	}
	slices.SortFunc(advisories, func(a, b Advisory) int {
		return cmp.Or(b.Severity.Compare(a.Severity), cmp.Compare(b.IDs[0], a.IDs[0]))
	})
	return advisories
}

func (r *Record) isAliasOf(other *Record) bool {
	namesOther := func(id string) bool { return id == other.ID || slices.Contains(other.Aliases, id) }
	return namesOther(r.ID) || slices.ContainsFunc(r.Aliases, namesOther)
}

func newAdvisory(p Package, records []*Record) Advisory {
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.ID, b.ID) })
	a := Advisory{Severity: Unknown, Unmaintained: true, records: records}
	var aliases []string
	for _, r := range records {
		a.add(p, r)
		aliases = append(aliases, r.Aliases...)
	}
	a.IDs = slices.Compact(a.IDs)
	a.Summary = cmp.Or(a.Summary, a.Details)
	a.URL = records[0].page()
	slices.Sort(aliases)
	for _, alias := range aliases {
		if !slices.Contains(a.IDs, alias) {
			a.IDs = append(a.IDs, alias)
		}
	}
	return a
}

// add merges what one record says about a package into the advisory.
func (a *Advisory) add(p Package, r *Record) {
	a.IDs = append(a.IDs, r.ID)
	a.Summary = cmp.Or(a.Summary, r.Summary)
	a.Details = cmp.Or(a.Details, r.Details)
	a.Unmaintained = a.Unmaintained && r.saysUnmaintained(p)
	scores := r.Severity
	for _, entry := range r.entriesFor(p) {
		scores = slices.Concat(scores, entry.Severity)
		a.Symbols = append(a.Symbols, entry.Specific.Affects.Functions...)
		for _, imported := range entry.Specific.Imports {
			symbols := imported.Path + ": " + strings.Join(imported.Symbols, ", ")
			a.Symbols = append(a.Symbols, strings.TrimSuffix(symbols, ": "))
		}
		for _, span := range entry.Ranges {
			for _, event := range span.Events {
				if fix := p.Ecosystem.FromOSV(event.Fixed); span.Type != "GIT" && p.Ecosystem.IsVersion(fix) {
					a.Fixes = append(a.Fixes, fix)
				}
			}
		}
	}
	a.Severity = moreSevere(a.Severity, severityOf(r.Database, scores))
}
