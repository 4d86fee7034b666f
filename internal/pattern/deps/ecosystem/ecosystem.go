// Package ecosystem holds each packaging system's rules for names and versions.
package ecosystem

import (
	"regexp"
	"strings"

	"deps.dev/util/semver"
	"golang.org/x/mod/module"
	gosemver "golang.org/x/mod/semver"
)

// Ecosystem is a packaging system, under the name that OSV gives it.
type Ecosystem string

// The ecosystems.
const (
	Go     Ecosystem = "Go"
	NPM    Ecosystem = "npm"
	Python Ecosystem = "PyPI"
	Cargo  Ecosystem = "crates.io"
)

// Stdlib is the name of Go's standard library among modules.
const Stdlib = "stdlib"

func (e Ecosystem) system() semver.System {
	return map[Ecosystem]semver.System{Go: semver.Go, NPM: semver.NPM, Python: semver.PyPI, Cargo: semver.Cargo}[e]
}

// Language names what runs the ecosystem's packages.
func (e Ecosystem) Language() string {
	return map[Ecosystem]string{Go: "Go", NPM: "Node", Python: "Python", Cargo: "Rust"}[e]
}

var (
	pythonSeparators = regexp.MustCompile(`[-_.]+`)
	// Names and versions go into commands, addresses and Markdown, so only these forms are taken for one.
	nameForm    = regexp.MustCompile(`^@?\w[\w.~+-]*(/\.?[\w~+-][\w.~+-]*)*$`)
	versionForm = regexp.MustCompile(`^v?(?:(\d+)!)?(\d+)(?:\.(\d+))?(?:\.(\d+))?([\w.+-]*)$`)
	pythonEarly = regexp.MustCompile(`(?i)^[\d.]*[._-]?(a|b|c|rc|pre|dev)|^[^+]*dev`)
	lowerBound  = regexp.MustCompile(`^\{[\[(]?(\d+(?:\.\d+)*)`)
)

// Canonical returns the spelling by which a package's names compare equal.
func (e Ecosystem) Canonical(name string) string {
	if e == Python {
		return pythonSeparators.ReplaceAllString(strings.ToLower(name), "-")
	}
	return name
}

// IsName reports whether s can name a package of a registry.
func IsName(s string) bool { return nameForm.MatchString(s) }

// IsVersion reports whether s is one version, and not a range, a path or an address.
func (e Ecosystem) IsVersion(s string) bool {
	if e == Go {
		return gosemver.IsValid(s)
	}
	v, err := e.system().Parse(s)
	return err == nil && !v.IsWildcard() && versionForm.MatchString(s)
}

// Compare orders two versions.
func (e Ecosystem) Compare(a, b string) int {
	if e == Go {
		return gosemver.Compare(a, b)
	}
	return e.system().Compare(a, b)
}

// IsPrerelease reports whether a version comes ahead of a release. A Go pseudo-version is only a commit, and is not one.
func (e Ecosystem) IsPrerelease(version string) bool {
	parts := versionForm.FindStringSubmatch(version)
	switch {
	case parts == nil, e == Go && module.IsPseudoVersion(version):
		return false
	case e == Python:
		return pythonEarly.MatchString(parts[5])
	default:
		return strings.HasPrefix(parts[5], "-")
	}
}

// numbers returns a version's epoch, major, minor and patch, without leading zeros. Zero is empty.
func numbers(version string) (n [4]string) {
	if parts := versionForm.FindStringSubmatch(version); parts != nil {
		for i := range n {
			n[i] = strings.TrimLeft(parts[i+1], "0")
		}
	}
	return n
}

// SameRelease reports whether two versions are, or lead up to, the same release.
func SameRelease(a, b string) bool { return numbers(a) == numbers(b) }

// Breaks says why the version numbers promise nothing for an update. It is empty if they promise compatibility.
func (e Ecosystem) Breaks(from, to string) string {
	a, b := numbers(from), numbers(to)
	switch {
	case a[0] != b[0], a[1] != b[1]:
		return "a new major version"
	case a[1] == "" && a[2] != b[2]:
		return "a new 0.x minor version"
	case e == Go && a[1]+a[2]+a[3] == "" && module.IsPseudoVersion(from):
		return "a move from an untagged commit"
	case a[1]+a[2] == "" && a[3] != b[3] && (e == NPM || e == Cargo):
		return "a new 0.0.x version"
	case e.IsPrerelease(from), e.IsPrerelease(to):
		return "a prerelease promises no compatibility"
	default:
		return ""
	}
}

// Allows reports whether a range admits a version. A range that does not parse admits none.
func (e Ecosystem) Allows(constraint, version string) bool {
	c, err := e.system().ParseConstraint(constraint)
	return err == nil && c.Match(version)
}

// Floor returns the lowest version of the language that a range admits, or "" if it has no lower bound.
func (e Ecosystem) Floor(constraint string) string {
	c, err := e.system().ParseConstraint(constraint)
	if err != nil {
		return ""
	}
	if bound := lowerBound.FindStringSubmatch(c.Set().String()); bound != nil && strings.Trim(bound[1], "0.") != "" {
		return strings.TrimSuffix(bound[1], ".0")
	}
	return ""
}

// Raises reports whether one floor of a language is above another. No floor is below all.
func Raises(from, to string) bool { return gosemver.Compare("v"+dotted(to), "v"+dotted(from)) > 0 }

// dotted drops what follows a version's numbers, as in Go's 1.21rc1.
func dotted(version string) string {
	if end := strings.IndexFunc(version, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }); end >= 0 {
		return version[:end]
	}
	return version
}
