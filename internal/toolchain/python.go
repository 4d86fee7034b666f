package toolchain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/run"
)

// venvDir is the Python environment of a checkout. Its programs come first on PATH.
const venvDir = ".venv"

const makeVenv = "python3 -m venv " + venvDir

var (
	pythonTest         = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$|^tests?/.*\.py$`)
	pythonRequirements = regexp.MustCompile(`^(requirements([-_/](dev|tests?|testing))?|(dev|tests?)[-_]requirements|tests?/requirements)\.txt$`)
	usesPip            = regexp.MustCompile(`\bpip3? install\b`)
	copiesProject      = regexp.MustCompile(`\bpip3? install\b[^;&|\n]*? ["']?\.(\[|["']|/?( |$))`)
	linksProject       = regexp.MustCompile(` (-e|--editable)[ =]["']?\.`)
)

type pyproject struct {
	Project *struct {
		Extras map[string][]string `toml:"optional-dependencies"`
	}
	BuildSystem *struct{} `toml:"build-system"`
	// A group holds requirements, and tables that include other groups.
	Groups map[string][]any `toml:"dependency-groups"`
}

func detectPython(files Files, installed func(string) bool) (recipe, error) {
	tested := slices.ContainsFunc(files.Paths, func(path string) bool { return strings.HasSuffix(path, ".py") && pythonTest.MatchString(path) })
	declared := files.Has("pyproject.toml", "setup.py", "requirements.txt")
	// A stray script does not make a project of another language a Python one.
	if !tested || !declared && files.Has("go.mod", "package.json", "Cargo.toml", "Makefile") {
		return recipe{}, nil
	}
	const test, withPytest = "python -m pytest", " && (python -c 'import pytest' 2>/dev/null || %s install pytest)"
	switch {
	case files.Has("uv.lock") && installed("uv"):
		rest := " --all-extras" + fmt.Sprintf(withPytest, "uv pip")
		return recipe{setup: "uv sync --frozen" + rest, refresh: "uv sync" + rest, test: test}, nil
	case files.Has("poetry.lock") && installed("poetry"):
		install := "poetry install --all-extras" + fmt.Sprintf(withPytest, "pip")
		return recipe{setup: install, refresh: "poetry lock && " + install, test: test}, nil
	}
	wanted, err := pipArguments(files)
	return recipe{setup: makeVenv + " && pip install " + strings.Join(wanted, " "), test: test}, err
}

func pipArguments(files Files) ([]string, error) {
	var project pyproject
	if files.Has("pyproject.toml") {
		source, err := files.Read("pyproject.toml")
		if err != nil {
			return nil, err
		}
		if err := toml.Unmarshal([]byte(source), &project); err != nil {
			return nil, fmt.Errorf("pyproject.toml: %w", err)
		}
	}
	var wanted []string
	// The install is editable, so that the tests import the checkout and not a copy of it.
	switch {
	case project.Project != nil && forTests(project.Project.Extras) != "":
		wanted = []string{"-e", ".[" + forTests(project.Project.Extras) + "]"}
	case files.Has("setup.py"):
		wanted = []string{"-e", ".[test,tests,testing]"} // pip passes over the extras that do not exist.
	case project.Project != nil, project.BuildSystem != nil:
		wanted = []string{"-e", "."}
	}
	for _, file := range files.Paths {
		if pythonRequirements.MatchString(file) {
			wanted = append(wanted, "-r", file)
		}
	}
	wanted = append(append(wanted, project.group(forTests(project.Groups))...), "pytest")
	for i, word := range wanted {
		var err error
		if wanted[i], err = syntax.Quote(word, syntax.LangBash); err != nil {
			return nil, fmt.Errorf("pyproject.toml: %w", err)
		}
	}
	return slices.Compact(wanted), nil
}

// forTests picks the extra or the group that the tests need.
func forTests[V any](sets map[string]V) string {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if _, ok := sets[name]; ok {
			return name
		}
	}
	return ""
}

// group returns a dependency group's requirements. It takes the group out, so that a cycle ends.
func (p pyproject) group(name string) (requirements []string) {
	members := p.Groups[name]
	delete(p.Groups, name)
	for _, member := range members {
		switch member := member.(type) {
		case string:
			requirements = append(requirements, member)
		case map[string]any:
			requirements = append(requirements, p.group(fmt.Sprint(member["include-group"]))...)
		}
	}
	return requirements
}

// Declared returns the setup for a command that the user wrote. One that calls
// pip gets an environment of its own first, as the machine's is read-only.
// One that installs a copy of the project, not a link to it, builds from the source.
func (p Project) Declared(command string) run.Setup {
	if command == p.Setup.Run {
		return p.Setup
	}
	if usesPip.MatchString(command) && !strings.Contains(command, "venv") {
		command = makeVenv + " && " + command
	}
	return run.Setup{Run: command, Refresh: command, Builds: copiesProject.MatchString(command) && !linksProject.MatchString(command)}
}
