// Package osv finds the advisories that affect packages, in OSV's API or in a folder of its records.
package osv

import (
	"cmp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
)

// Package is one version of a package.
type Package struct {
	Ecosystem     ecosystem.Ecosystem
	Name, Version string
}

// Record is the part of an OSV record that Pawl reads.
type Record struct {
	ID, Summary, Details, Withdrawn string
	Aliases                         []string
	Severity                        []score
	Affected                        []affected
	Database                        label `json:"database_specific"`
}

type affected struct {
	Package struct {
		Ecosystem ecosystem.Ecosystem
		Name      string
	}
	Severity []score
	Versions []string
	Ranges   []struct {
		Type   string
		Events []event
	}
	Specific struct {
		Imports []struct {
			Path    string
			Symbols []string
		}
	} `json:"ecosystem_specific"`
}

// event has one of its fields set.
type event struct {
	Introduced, Fixed string
	LastAffected      string `json:"last_affected"`
}

// spelled returns a version of OSV's as its ecosystem writes it.
func spelled(e ecosystem.Ecosystem, version string) string {
	if e == ecosystem.Go {
		return "v" + strings.TrimPrefix(version, "v")
	}
	return version
}

// about returns the parts of a record that are about a package, whatever its version.
func (r *Record) about(p Package) (parts []affected) {
	for _, a := range r.Affected {
		if a.Package.Ecosystem == p.Ecosystem && p.Ecosystem.Canonical(a.Package.Name) == p.Name {
			parts = append(parts, a)
		}
	}
	return parts
}

// Affects reports whether a record holds for a version of a package.
func (r *Record) Affects(p Package) bool {
	e := p.Ecosystem
	for _, a := range r.about(p) {
		if slices.ContainsFunc(a.Versions, func(v string) bool { return e.Compare(spelled(e, v), p.Version) == 0 }) {
			return true
		}
		for _, span := range a.Ranges {
			if span.Type != "GIT" && within(e, span.Events, p.Version) {
				return true
			}
		}
	}
	return false
}

// within lets the last event at or below a version decide, as the OSV schema has it.
func within(e ecosystem.Ecosystem, events []event, version string) bool {
	inside, decidedAt := false, ""
	for _, event := range events {
		if event.Introduced == "0" {
			inside = inside || decidedAt == ""
			continue
		}
		at := cmp.Or(event.Introduced, event.Fixed, event.LastAffected)
		if at == "" {
			continue
		}
		at = spelled(e, at)
		order := e.Compare(at, version)
		if order > 0 || order == 0 && event.LastAffected != "" {
			continue
		}
		// At one version, a range that begins follows one that is fixed, and comes before its own last.
		if later := e.Compare(at, decidedAt); decidedAt == "" || later > 0 || later == 0 && event.Fixed == "" {
			inside, decidedAt = event.Introduced != "", at
		}
	}
	return inside
}

// Advisory is one vulnerability of one package, with all the records that tell of it.
type Advisory struct {
	// IDs are those of the records, then their other aliases.
	IDs      []string `json:"ids"`
	Severity Severity `json:"severity"`
	Summary  string   `json:"summary"`
	// Details and Symbols say what is vulnerable.
	Details string   `json:"-"`
	Symbols []string `json:"-"`
	// Fixes are the versions that the records call fixed.
	Fixes []string `json:"-"`

	records []*Record
}

// Affects reports whether any of the advisory's records holds for a version.
func (a Advisory) Affects(p Package) bool {
	return slices.ContainsFunc(a.records, func(r *Record) bool { return r.Affects(p) })
}

// Merge makes one advisory of the records that are aliases of each other, and returns them gravest first. Withdrawn records do not count.
func Merge(p Package, records []*Record) []Advisory {
	var groups [][]*Record
	for _, r := range records {
		if r.Withdrawn != "" {
			continue
		}
		joined := []*Record{r}
		groups = slices.DeleteFunc(groups, func(group []*Record) bool {
			same := slices.ContainsFunc(group, r.isAlias)
			if same {
				joined = append(joined, group...)
			}
			return same
		})
		groups = append(groups, joined)
	}
	advisories := make([]Advisory, len(groups))
	for i, group := range groups {
		advisories[i] = merged(p, group)
	}
	slices.SortFunc(advisories, func(a, b Advisory) int {
		return cmp.Or(b.Severity.Compare(a.Severity), cmp.Compare(b.IDs[0], a.IDs[0]))
	})
	return advisories
}

func (r *Record) isAlias(other *Record) bool {
	names := func(id string) bool { return id == other.ID || slices.Contains(other.Aliases, id) }
	return names(r.ID) || slices.ContainsFunc(r.Aliases, names)
}

func merged(p Package, records []*Record) Advisory {
	slices.SortFunc(records, func(a, b *Record) int { return cmp.Compare(a.ID, b.ID) })
	a := Advisory{Severity: Unknown, records: records}
	var aliases []string
	for _, r := range records {
		a.IDs, aliases = append(a.IDs, r.ID), append(aliases, r.Aliases...)
		a.Summary, a.Details = cmp.Or(a.Summary, r.Summary), cmp.Or(a.Details, r.Details)
		scores := r.Severity
		for _, part := range r.about(p) {
			scores = slices.Concat(scores, part.Severity)
			for _, imported := range part.Specific.Imports {
				a.Symbols = append(a.Symbols, strings.TrimSuffix(imported.Path+": "+strings.Join(imported.Symbols, ", "), ": "))
			}
			for _, span := range part.Ranges {
				for _, event := range span.Events {
					if fix := spelled(p.Ecosystem, event.Fixed); span.Type != "GIT" && p.Ecosystem.IsVersion(fix) {
						a.Fixes = append(a.Fixes, fix)
					}
				}
			}
		}
		a.Severity = graver(a.Severity, rate(r.Database, scores))
	}
	a.IDs, a.Summary = slices.Compact(a.IDs), cmp.Or(a.Summary, a.Details)
	for _, alias := range slices.Compact(slices.Sorted(slices.Values(aliases))) {
		if !slices.Contains(a.IDs, alias) {
			a.IDs = append(a.IDs, alias)
		}
	}
	return a
}
