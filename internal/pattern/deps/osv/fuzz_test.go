package osv

import (
	"encoding/json"
	"slices"
	"testing"

	"pawl/internal/pattern/deps/ecosystem"
)

// FuzzRecords checks that merging loses nothing: each record is in an advisory that affects the same versions.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(`[
		{
			"id": "A", "aliases": ["B"], "severity": [{"score": "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:H/A:H"}],
			"affected": [{
				"package": {"ecosystem": "npm", "name": "a"},
				"ranges": [{"type": "SEMVER", "events": [
					{"introduced": "0"}, {"fixed": "1.2.0"}, {"introduced": "2.0.0"}, {"last_affected": "2.1.0"}
				]}]
			}]
		},
		{"id": "B", "database_specific": {"severity": "MODERATE"}},
		{"id": "C", "withdrawn": "2020"}
	]`), "1.0.0")
	f.Add([]byte(`[{"id": "G", "affected": [{
		"package": {"ecosystem": "Go", "name": "a"},
		"ranges": [{"events": [{"introduced": "1.0.0"}, {"fixed": "x"}]}],
		"ecosystem_specific": {"imports": [{"path": "a", "symbols": ["F"]}]}
	}]}]`), "v1.5.0")
	f.Add([]byte(`[{"id": "P", "affected": [{
		"package": {"ecosystem": "PyPI", "name": "A"}, "versions": ["1!2.0rc1"]
	}]}]`), "1!2.0rc1")
	f.Fuzz(func(t *testing.T, data []byte, version string) {
		var records []*Record
		if json.Unmarshal(data, &records) != nil {
			return
		}
		records = slices.DeleteFunc(records, func(r *Record) bool { return r == nil || r.ID == "" })
		for _, e := range ecosystem.All() {
			if e.IsVersion(version) {
				checkMerge(t, Package{e, "a", version}, records)
			}
		}
	})
}

func checkMerge(t *testing.T, p Package, records []*Record) {
	t.Helper()
	advisories := Merge(p, records)
	for _, r := range records {
		covers := func(a Advisory) bool { return slices.Contains(a.IDs, r.ID) && (a.Affects(p) || !r.Affects(p)) }
		if r.Withdrawn == "" && !slices.ContainsFunc(advisories, covers) {
			t.Errorf("%s is missing from %+v", r.ID, advisories)
		}
	}
	for i, a := range advisories {
		if !slices.Contains(severityOrder, a.Severity) || i > 0 && a.Severity.Compare(advisories[i-1].Severity) > 0 {
			t.Errorf("the advisories are not in order of severity: %+v", advisories)
		}
		if slices.ContainsFunc(a.Fixes, func(fix string) bool { return !p.Ecosystem.IsVersion(fix) }) {
			t.Errorf("the fixes are not all versions: %q", a.Fixes)
		}
	}
}
