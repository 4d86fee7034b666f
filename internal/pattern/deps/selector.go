package deps

import (
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/pattern/deps/osv"
	"pawl/internal/run"
)

// selectors are the entries of the `ignore` option, or of one set in `together`. Each is a name, a name@version, or the
// ID of an advisory.
type selectors []string

// ignoredAt returns the entries of the `ignore` option that apply at a time.
func ignoredAt(options run.PatternOptions, now time.Time) selectors {
	entries := slices.Clone(options.Ignore)
	for _, exception := range options.Exceptions {
		if !exception.HasEnded(now) {
			entries = append(entries, exception.Name)
		}
	}
	return entries
}

// matchGlob matches a package's name against a pattern, in which * also matches slashes.
func matchGlob(e ecosystem.Ecosystem, pattern, name string) bool {
	flatten := func(s string) string { return strings.ReplaceAll(strings.ToLower(s), "/", " ") }
	return doublestar.MatchUnvalidated(flatten(e.Canonical(pattern)), flatten(name))
}

func (entries selectors) matchName(e ecosystem.Ecosystem, name string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool { return matchGlob(e, entry, name) })
}

// matchVersion reports whether an entry specifies a version, or a prefix of its numbers: 5 matches every 5.x.
func (entries selectors) matchVersion(e ecosystem.Ecosystem, name, version string) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		at := strings.LastIndex(entry, "@")
		if at <= 0 || !matchGlob(e, entry[:at], name) {
			return false
		}
		prefix := strings.TrimRight(strings.TrimPrefix(entry[at+1:], "v"), ".x*") + "."
		return strings.HasPrefix(strings.TrimPrefix(version, "v")+".", prefix)
	})
}

func (entries selectors) matchAdvisory(a osv.Advisory) bool {
	return slices.ContainsFunc(entries, func(entry string) bool {
		return slices.ContainsFunc(a.IDs, func(id string) bool { return strings.EqualFold(id, entry) })
	})
}
