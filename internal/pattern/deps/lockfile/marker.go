package lockfile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"pawl/internal/pattern/deps/ecosystem"
)

// pythonVersions returns the first and the last patch release of every version of Python, including future ones.
var pythonVersions = sync.OnceValue(func() []string {
	const lastMinor = 40
	versions := []string{"2.7.0", "2.7.99"}
	for minor := range lastMinor {
		versions = append(versions, fmt.Sprintf("3.%d.0", minor), fmt.Sprintf("3.%d.99", minor))
	}
	return versions
})

var markerToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`"[^"]*"|'[^']*'|not\s+in\b|[<>=!~]+|[\w.]+|[()]`)
})

// setPythonRuntimes works out which versions of Python each package is for, from its marker and the project's minimum.
func (p *Project) setPythonRuntimes() {
	supported := pythonVersions()
	if p.MinLanguage != "" {
		tooOld := func(v string) bool { return !ecosystem.RaisesMinimum(p.MinLanguage, v) }
		supported = append([]string{p.MinLanguage}, slices.DeleteFunc(slices.Clone(supported), tooOld)...)
	}
	for _, pkg := range p.Packages {
		tokens := markerToken().FindAllString(pkg.marker, -1)
		excluded := func(v string) bool { return !(&markerParser{tokens: tokens, python: v}).or() }
		pkg.Runtimes = slices.DeleteFunc(slices.Clone(supported), excluded)
		if len(pkg.Runtimes) == 0 {
			// The pin is for a version that the rest of the project no longer supports.
			pkg.Runtimes = slices.DeleteFunc(slices.Clone(pythonVersions()), excluded)
		}
		if len(pkg.Runtimes) == len(pythonVersions()) && p.MinLanguage == "" {
			pkg.Runtimes = nil
		}
	}
}

// addMarker records one of the conditions under which a package is installed. An empty marker always holds.
func (p *Package) addMarker(marker string, isFirst bool) {
	switch marker = strings.TrimSpace(marker); {
	case isFirst:
		p.marker = marker
	case marker == "" || p.marker == "":
		p.marker = ""
	default:
		p.marker += " or " + marker
	}
}

// markerParser decides whether an environment marker of PEP 508 can hold for one version of Python.
// A comparison of anything else, such as the platform, can always hold.
type markerParser struct {
	tokens []string
	python string
}

func (m *markerParser) next() (token string) {
	if len(m.tokens) > 0 {
		token, m.tokens = m.tokens[0], m.tokens[1:]
	}
	return token
}

func (m *markerParser) accept(token string) bool {
	return len(m.tokens) > 0 && m.tokens[0] == token && m.next() != ""
}

func (m *markerParser) or() bool {
	holds := m.and()
	for m.accept("or") {
		holds = m.and() || holds
	}
	return holds
}

func (m *markerParser) and() bool {
	holds := m.comparison()
	for m.accept("and") {
		holds = m.comparison() && holds
	}
	return holds
}

func (m *markerParser) comparison() bool {
	if m.accept("(") {
		holds := m.or()
		m.accept(")")
		return holds
	}
	variable, operator, value := m.next(), m.next(), m.next()
	if strings.HasPrefix(value, "python_") {
		variable, value = value, variable
		operator = strings.NewReplacer("<", ">", ">", "<").Replace(operator)
	}
	version, value := m.python, strings.Trim(value, `"'`)
	if parts := strings.Split(version, "."); variable == "python_version" && len(parts) > 2 {
		version = parts[0] + "." + parts[1]
	}
	switch {
	case variable != "python_version" && variable != "python_full_version":
		return true
	case strings.HasSuffix(operator, "in"):
		return slices.Contains(strings.Fields(strings.ReplaceAll(value, ",", " ")), version) == (operator == "in")
	default:
		return !ecosystem.Python.Excludes(operator+value, version)
	}
}
