// Package ecosystem lists the packaging systems that Pawl supports, with their rules for names and versions.
package ecosystem

import (
	"regexp"
	"strings"

	"deps.dev/util/semver"
	"golang.org/x/mod/module"
	gosemver "golang.org/x/mod/semver"
)

// Ecosystem is a packaging system. Its value is the name that OSV uses for it.
type Ecosystem string

// The supported ecosystems.
const (
	Go     Ecosystem = "Go"
	NPM    Ecosystem = "npm"
	Python Ecosystem = "PyPI"
	Cargo  Ecosystem = "crates.io"
	Maven  Ecosystem = "Maven"
)

// rules describe one ecosystem. Only the first three fields are required.
type rules struct {
	ecosystem Ecosystem
	// language is the name of the language or runtime, for messages.
	language string
	// system parses and compares versions and ranges.
	system semver.System

	// isVersion, if set, replaces the system's validation of a version.
	isVersion func(string) bool
	// compare, if set, replaces the system's order of versions.
	compare func(a, b string) int
	// canonical, if set, normalizes the name of a package.
	canonical func(name string) string
	// isUntagged, if set, reports whether a version stands for a commit instead of a release.
	isUntagged func(version string) bool
	// isName, if set, replaces the usual form of a package's name.
	isName func(string) bool
	// isPrerelease, if set, recognizes a prerelease. By default that is a version whose suffix starts with a dash.
	isPrerelease func(version string) bool
	// variant, if set, returns the part of a version that tells several builds of one release apart.
	variant func(version string) string
	// localSeparator starts a part of a version that advisories never mention.
	localSeparator string
	// versionPrefix starts every version, although OSV leaves it out.
	versionPrefix string
	// strictZeroPatch means that each 0.0.x version is incompatible with the others.
	strictZeroPatch bool
	// singleVersion means that a project uses only one version of each package.
	singleVersion bool
	// stableMinimum means that packages rarely raise the minimum version of the language that they need.
	stableMinimum bool
}

var (
	pythonSeparators = regexp.MustCompile(`[-_.]+`)
	// pythonPrerelease matches the suffix of a prerelease.
	pythonPrerelease = regexp.MustCompile(`(?i)^[\d.]*[._-]?(a|b|c|rc|pre|dev)|^[^+]*dev`)
)

func pythonCanonical(name string) string {
	return pythonSeparators.ReplaceAllString(strings.ToLower(name), "-")
}

var supported = []rules{
	{
		ecosystem:     Go,
		language:      "Go",
		system:        semver.Go,
		isVersion:     gosemver.IsValid,
		compare:       gosemver.Compare,
		isUntagged:    module.IsPseudoVersion,
		versionPrefix: "v",
		singleVersion: true,
	},
	{ecosystem: NPM, language: "Node", system: semver.NPM, strictZeroPatch: true, stableMinimum: true},
	{
		ecosystem:    Python,
		language:     "Python",
		system:       semver.PyPI,
		canonical:    pythonCanonical,
		isPrerelease: func(version string) bool { return pythonPrerelease.MatchString(splitVersion(version).suffix) },
		variant: func(version string) string {
			_, local, _ := strings.Cut(version, "+")
			return pythonCanonical(local)
		},
		localSeparator: "+",
	},
	{ecosystem: Cargo, language: "Rust", system: semver.Cargo, strictZeroPatch: true},
	{
		ecosystem:    Maven,
		language:     "Java",
		system:       semver.Maven,
		isVersion:    isMavenVersion,
		isName:       func(s string) bool { return mavenName().MatchString(s) },
		isPrerelease: isMavenPrerelease,
		variant:      mavenVariant,
	},
}

// All returns the supported ecosystems.
func All() []Ecosystem {
	all := make([]Ecosystem, len(supported))
	for i, r := range supported {
		all[i] = r.ecosystem
	}
	return all
}

// rules returns the default rules for an unsupported ecosystem, which an OSV record may name.
func (e Ecosystem) rules() rules {
	for _, r := range supported {
		if r.ecosystem == e {
			return r
		}
	}
	return rules{}
}

// Language returns the name of the language or runtime that the ecosystem's packages run on.
func (e Ecosystem) Language() string { return e.rules().language }

// HasSingleVersion reports whether a project uses only one version of each package.
func (e Ecosystem) HasSingleVersion() bool { return e.rules().singleVersion }

// HasStableMinimum reports whether it is unusual for a package to raise the minimum version of the language.
func (e Ecosystem) HasStableMinimum() bool { return e.rules().stableMinimum }

// Canonical normalizes the name of a package, so that equivalent names compare equal.
func (e Ecosystem) Canonical(name string) string {
	if canonical := e.rules().canonical; canonical != nil {
		return canonical(name)
	}
	return name
}

// nameForm is strict because names are put into commands, URLs and Markdown.
var nameForm = regexp.MustCompile(`^@?\w[\w.~+-]*(/\.?[\w~+-][\w.~+-]*)*$`)

// IsName reports whether s can be the name of a package in a registry.
func (e Ecosystem) IsName(s string) bool {
	if isName := e.rules().isName; isName != nil {
		return isName(s)
	}
	return nameForm.MatchString(s)
}
