package deps

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/osv"
)

// selectors are the entries of `ignore`, or of a set of `together`: a name, a name@version, or an advisory's id.
type selectors []string

// matches compares a name with a pattern, in which * also stands for slashes.
func matches(e ecosystem.Ecosystem, pattern, name string) bool {
	flat := strings.NewReplacer("/", " ")
	return doublestar.MatchUnvalidated(flat.Replace(strings.ToLower(e.Canonical(pattern))), flat.Replace(strings.ToLower(name)))
}

func (entries selectors) name(e ecosystem.Ecosystem, name string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return matches(e, entry, name) })
}

// version reports whether an entry names a version, or the first of its numbers: 5 stands for every 5.x.
func (entries selectors) version(e ecosystem.Ecosystem, name, version string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		at := strings.LastIndex(entry, "@")
		start := strings.TrimRight(strings.TrimPrefix(entry[at+1:], "v"), ".x*") + "."
		return at > 0 && matches(e, entry[:at], name) && strings.HasPrefix(strings.TrimPrefix(version, "v")+".", start)
	})
}

func (entries selectors) advisory(a osv.Advisory) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		return slices.ContainsFunc(a.IDs, func(id string) bool { return strings.EqualFold(id, entry) })
	})
}
