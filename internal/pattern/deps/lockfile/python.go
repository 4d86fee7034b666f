package lockfile

import (
	"regexp"

	"pawl/internal/pattern/deps/ecosystem"
)

// This file contains what requirements files, uv and Poetry have in common.

var pythonFiles = fileSet{
	ecosystem: ecosystem.Python,
	formats:   []format{requirementsFormat, {named(`uv\.lock`), readUV}, {named(`poetry\.lock`), readPoetry}},
	manifests: map[string]*regexp.Regexp{
		"pyproject.toml": regexp.MustCompile(`(?m)^\s*dependencies\s*=\s*\[\s*[^\]\s]|^\[tool\.poetry\.dependencies|` +
			`^\[(project\.optional-dependencies|dependency-groups)\]\s*[\w"#]`),
		"Pipfile": regexp.MustCompile(`(?m)^\[(dev-)?packages\]\s*[\w"#]`),
	},
	openRanges: true,
}

type pyproject struct {
	Project struct {
		RequiresPython string `toml:"requires-python"`
		Dependencies   []string
		Optional       map[string][]string `toml:"optional-dependencies"`
	}
	// Groups contain requirements, and tables that include other groups.
	Groups map[string][]tomlDependency `toml:"dependency-groups"`
	Tool   struct {
		Poetry struct {
			Dependencies map[string]tomlDependency
			Dev          map[string]tomlDependency `toml:"dev-dependencies"`
			Group        map[string]struct{ Dependencies map[string]tomlDependency }
		}
	}
}

// isDevSection reports whether the flags with which uv or Poetry adds a dependency select a group or an extra for tests
// and tools.
func isDevSection(flags []string) bool { return len(flags) == 2 && isDevName(flags[1]) }

// requirement is a dependency in the syntax of PEP 508, without its environment marker.
type requirement struct{ name, extras, versionRange string }

var requirementForm = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*\(?([^;)]*)`)

func parseRequirement(line string) (r requirement, ok bool) {
	match := requirementForm.FindStringSubmatch(line)
	if match == nil {
		return requirement{}, false
	}
	return requirement{name: match[1], extras: match[2], versionRange: match[3]}, true
}
