// Package osv finds the security advisories that affect packages, using the API of the Open Source Vulnerabilities
// database or a local directory of its records.
package osv

import (
	"cmp"
	"net/url"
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
	References                      []struct{ Type, URL string }
	Database                        databaseInfo `json:"database_specific"`
}

// publicPrefixes start the IDs of the databases that OSV's site has for the supported ecosystems.
var publicPrefixes = []string{"CVE", "GHSA", "GO", "MAL", "OSV", "PYSEC", "RUSTSEC"}

// page returns the URL that describes the record: on OSV's site, unless it is from another database and has its own.
func (r *Record) page() string {
	if prefix, _, _ := strings.Cut(r.ID, "-"); !slices.Contains(publicPrefixes, prefix) {
		for _, reference := range r.References {
			if reference.Type == "ADVISORY" && strings.HasPrefix(reference.URL, "https://") {
				return reference.URL
			}
		}
	}
	return PublicPage(r.ID)
}

// PublicPage returns the URL of a record on OSV's site.
func PublicPage(id string) string { return "https://osv.dev/vulnerability/" + url.PathEscape(id) }

// affected is the part of a record that is about one package.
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
		// Affects is how RustSec names the vulnerable functions.
		Affects struct{ Functions []string }
		Imports []struct {
			Path    string
			Symbols []string
		}
	} `json:"ecosystem_specific"`
	Database struct {
		// Informational is how RustSec marks a record that is not about a vulnerability. Elsewhere it may be any value.
		Informational any
	} `json:"database_specific"`
}

// event is a boundary of an affected range. Only one of its fields is set.
type event struct {
	Introduced, Fixed string
	LastAffected      string `json:"last_affected"`
}

// entriesFor returns the record's entries for a package, regardless of the package's version.
func (r *Record) entriesFor(p Package) (entries []affected) {
	for _, a := range r.Affected {
		if a.Package.Ecosystem == p.Ecosystem && p.Ecosystem.Canonical(a.Package.Name) == p.Name {
			entries = append(entries, a)
		}
	}
	return entries
}

// saysUnmaintained reports whether the record is a notice that nobody maintains a package.
func (r *Record) saysUnmaintained(p Package) bool {
	isNotice := func(a affected) bool { return a.Database.Informational == "unmaintained" }
	return slices.ContainsFunc(r.entriesFor(p), isNotice)
}

// Affects reports whether the record applies to a version of a package.
func (r *Record) Affects(p Package) bool {
	e := p.Ecosystem
	version := e.WithoutLocal(p.Version)
	for _, a := range r.entriesFor(p) {
		if slices.ContainsFunc(a.Versions, func(v string) bool { return e.Compare(e.FromOSV(v), version) == 0 }) {
			return true
		}
		for _, span := range a.Ranges {
			if span.Type != "GIT" && inRange(e, span.Events, version) {
				return true
			}
		}
	}
	return false
}

// inRange reports whether a version is in an affected range. The last event at or below the version decides, as the OSV
// schema specifies.
func inRange(e ecosystem.Ecosystem, events []event, version string) bool {
	inside := false
	decidedAt := "" // The version of the event that last set inside.
	for _, event := range events {
		if event.Introduced == "0" {
			inside = inside || decidedAt == ""
			continue
		}
		at := cmp.Or(event.Introduced, event.Fixed, event.LastAffected)
		if at == "" {
			continue
		}
		at = e.FromOSV(at)
		order := e.Compare(at, version)
		if order > 0 || order == 0 && event.LastAffected != "" {
			continue
		}
		// Among events at the same version, "fixed" comes first, then "introduced", then "last_affected".
		later := e.Compare(at, decidedAt)
		if decidedAt == "" || later > 0 || later == 0 && event.Fixed == "" {
			inside = event.Introduced != ""
			decidedAt = at
		}
	}
	return inside
}
