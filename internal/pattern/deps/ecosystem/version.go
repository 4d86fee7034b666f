package ecosystem

import (
	"regexp"
	"strings"

	"golang.org/x/mod/semver"
)

var (
	// versionForm matches the epoch, major, minor, patch and suffix of a version.
	// It is strict because versions are put into commands, URLs and Markdown.
	versionForm = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+)(?:\.(\d+))?(?:\.(\d+))?([\w.+-]*)$`)
	// lowerBoundForm matches the first version in a printed set of versions.
	lowerBoundForm = regexp.MustCompile(`^\{[\[(]?(\d+(?:\.\d+)*)`)
)

// versionParts is a parsed version. The numbers have no leading zeros, so zero is the empty string.
type versionParts struct{ epoch, major, minor, patch, suffix string }

// splitVersion returns the zero value for a string that is not a version.
func splitVersion(version string) versionParts {
	match := versionForm.FindStringSubmatch(version)
	if match == nil {
		return versionParts{}
	}
	number := func(i int) string { return strings.TrimLeft(match[i], "0") }
	return versionParts{epoch: number(1), major: number(2), minor: number(3), patch: number(4), suffix: match[5]}
}

// IsVersion reports whether s is a single version, rather than a range, a path or a URL.
func (e Ecosystem) IsVersion(s string) bool {
	r := e.rules()
	if r.isVersion != nil {
		return r.isVersion(s)
	}
	v, err := r.system.Parse(s)
	return err == nil && !v.IsWildcard() && versionForm.MatchString(s)
}

// FromOSV converts a version from OSV's spelling to the ecosystem's.
func (e Ecosystem) FromOSV(version string) string {
	prefix := e.rules().versionPrefix
	return prefix + strings.TrimPrefix(version, prefix)
}

// WithoutLocal removes the part of a version that names a local build, as in Python's 2.1+cpu.
func (e Ecosystem) WithoutLocal(version string) string {
	if separator := e.rules().localSeparator; separator != "" {
		version, _, _ = strings.Cut(version, separator)
	}
	return version
}

// ToOSV converts a version from the ecosystem's spelling to OSV's.
func (e Ecosystem) ToOSV(version string) string {
	return strings.TrimPrefix(e.WithoutLocal(version), e.rules().versionPrefix)
}

// Compare returns a negative number, zero or a positive number if version a is below, equal to or above b.
func (e Ecosystem) Compare(a, b string) int {
	r := e.rules()
	if r.compare != nil {
		return r.compare(a, b)
	}
	return r.system.Compare(a, b)
}

func (e Ecosystem) isUntagged(version string) bool {
	isUntagged := e.rules().isUntagged
	return isUntagged != nil && isUntagged(version)
}

// IsPrerelease reports whether a version is a preview of a release. An untagged commit is not a prerelease.
func (e Ecosystem) IsPrerelease(version string) bool {
	if e.isUntagged(version) {
		return false
	}
	if isPrerelease := e.rules().isPrerelease; isPrerelease != nil {
		return isPrerelease(version)
	}
	return strings.HasPrefix(splitVersion(version).suffix, "-")
}

// Variant returns what tells a version from other builds of the same release, such as the "android" of 33.0-android or
// the "cpu" of 2.1+cpu. It is empty for an ordinary version. An update must keep the variant.
func (e Ecosystem) Variant(version string) string {
	if variant := e.rules().variant; variant != nil {
		return variant(version)
	}
	return ""
}

// SameRelease reports whether two versions differ only in their suffixes, like a release and its prereleases.
func SameRelease(a, b string) bool {
	x, y := splitVersion(a), splitVersion(b)
	x.suffix, y.suffix = "", ""
	return x == y
}

// WhyBreaking says why an update may be incompatible, judging by its version numbers.
// It returns "" if the numbers promise compatibility.
func (e Ecosystem) WhyBreaking(from, to string) string {
	a, b := splitVersion(from), splitVersion(to)
	zeroZero := a.major == "" && a.minor == ""
	switch {
	case a.epoch != b.epoch, a.major != b.major, !versionForm.MatchString(from):
		return "a new major version"
	case a.major == "" && a.minor != b.minor:
		return "a new 0.x minor version"
	case zeroZero && a.patch == "" && e.isUntagged(from):
		return "a move from an untagged commit"
	case zeroZero && a.patch != b.patch && e.rules().strictZeroPatch:
		return "a new 0.0.x version"
	case e.IsPrerelease(from), e.IsPrerelease(to):
		return "a prerelease promises no compatibility"
	default:
		return ""
	}
}

// IsCompatible reports whether the version numbers promise that an update breaks nothing.
func (e Ecosystem) IsCompatible(from, to string) bool { return e.WhyBreaking(from, to) == "" }

// Allows reports whether a range includes a version. An invalid range includes none.
func (e Ecosystem) Allows(constraint, version string) bool {
	c, err := e.rules().system.ParseConstraint(constraint)
	return err == nil && c.Match(version)
}

// Excludes reports whether a range rules a version out. An empty or invalid range rules out none.
func (e Ecosystem) Excludes(constraint, version string) bool {
	if constraint == "" {
		return false
	}
	c, err := e.rules().system.ParseConstraint(constraint)
	return err == nil && !c.Match(version)
}

// LowerBound returns the lowest version that a range includes, or "" if the range has no lower bound.
func (e Ecosystem) LowerBound(constraint string) string {
	c, err := e.rules().system.ParseConstraint(constraint)
	if err != nil {
		return ""
	}
	bound := lowerBoundForm.FindStringSubmatch(c.Set().String())
	if bound == nil || strings.Trim(bound[1], "0.") == "" {
		return ""
	}
	return strings.TrimSuffix(bound[1], ".0")
}

// RaisesMinimum reports whether the language version to is above from. An empty version is below all others.
func RaisesMinimum(from, to string) bool {
	return semver.Compare("v"+numericPrefix(to), "v"+numericPrefix(from)) > 0
}

// numericPrefix removes the text after a version's numbers, such as the rc1 of Go 1.21rc1.
func numericPrefix(version string) string {
	if end := strings.IndexFunc(version, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }); end >= 0 {
		return version[:end]
	}
	return version
}
