package toolchain

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// venvDir is the virtual environment of a checkout.
	venvDir  = ".venv"
	makeVenv = "python3 -m venv " + venvDir
)

var pythonMarkers = []string{"pyproject.toml", "setup.py", "requirements.txt"}

var pythonToolchain = Toolchain{
	Name:    "python",
	Project: ProjectRules{Markers: pythonMarkers, Detect: detectPython, AdjustSetup: adjustPipSetup},
	Dependencies: DependencyRules{
		Manifests: []string{
			`pyproject\.toml`, `setup\.(py|cfg)`, `(uv|poetry|pdm|Pipfile)\.lock`, `Pipfile`,
			`.*(requirements|constraints).*\.(txt|in)`, `\.python-version`,
		},
		ManifestDirs: []string{"requirements"},
		Outputs:      []string{`\.venv`, `.*\.egg-info`, `\.eggs`, `__pycache__`, `_version\.py`},
	},
	Programs: ProgramRules{
		Tools:        []string{"python3", "python", "uv", "poetry"},
		FromSetup:    []string{"python"},
		Interpreters: []string{`python[\d.]*`, "pytest"},
		MultiFile:    []string{"pytest"},
		Launchers:    []string{"uv", "poetry", "run"},
	},
	Installation: InstallationRules{
		Variables:      []string{"PYENV_VERSION"},
		Managers:       map[string]string{"PYENV_ROOT": ".pyenv"},
		Dirs:           func(u User) []string { return []string{u.inHome(".local/share/uv/python")} },
		InstallMarkers: []string{"pyvenv.cfg", "conda-meta", "lib/python3*"},
	},
	Sandbox: SandboxRules{
		TreePrograms: []string{venvDir + "/bin"},
		HomePrograms: []string{".local/bin"},
		Env: func(Layout) Env {
			return Env{
				// Python trusts cached bytecode if the source has the same size and was written in the same second.
				"PYTHONDONTWRITEBYTECODE":       "1",
				"PIP_DISABLE_PIP_VERSION_CHECK": "1",
				"POETRY_VIRTUALENVS_IN_PROJECT": "true",
			}
		},
		SetupEnv: func(l Layout) Env {
			return Env{
				"PIP_CACHE_DIR": filepath.Join(l.Packages, "pip"),
				"UV_CACHE_DIR":  filepath.Join(l.Packages, "uv"),
				// A hard link would let a change to a checkout reach the shared downloads.
				"UV_LINK_MODE": "copy",
			}
		},
		OfflineEnv: Env{"UV_OFFLINE": "1", "PIP_RETRIES": "0"},
	},
	Registry: RegistryRules{
		Defaults: []DefaultRegistry{
			{Hosts: []string{"pypi.org", "files.pythonhosted.org"}, ReplacedBy: `(pip_)?index[-_]url\s*[=:]`},
		},
		Variables: []string{"pip_", "uv_", "poetry_", "REQUESTS_CA_BUNDLE$"},
		Files: []SettingsFile{
			{Name: ".pip/pip.conf", Places: func(u User) []string {
				return []string{u.inHome(".pip/pip.conf"), "/etc/pip.conf"}
			}},
			{Name: ".config/pip/pip.conf", Places: func(u User) []string {
				return []string{u.Env["PIP_CONFIG_FILE"], u.inConfig("pip/pip.conf")}
			}},
			configFile("uv/uv.toml"),
			configFile("pypoetry/config.toml"),
			configFile("pypoetry/auth.toml"),
		},
		RequiredSettings: func(User) []string { return []string{"/etc/uv/uv.toml"} },
		PublicSettings:   []string{"links", "trusted"},
		Publishing:       []string{"UV_PUBLISH_", "POETRY_PYPI_TOKEN_", `\[pypi-token\]`},
		ProxyVariables:   []string{"PIP_PROXY"},
	},
	Tests: TestRules{
		Cases: []string{"**/test_*.*"},
		Settings: []string{
			"**/{conftest.py,pytest.ini,.pytest.ini,pytest.toml,.pytest.toml,tox.ini,noxfile.py,.coveragerc}",
			// These would be imported in place of the test runner, or before it.
			"{pytest,unittest}{,.py}", "**/{site,user}customize.py", venvDir,
		},
		Mixed: []MixedFile{
			{
				Name: "pyproject.toml",
				Splice: spliceKeys(tomlFormat, "tool.pytest", "tool.tox", "tool.coverage", "tool.hatch.envs",
					"tool.pdm.scripts", "tool.poe", "project.entry-points.pytest11"),
				ReadImplicitly: true,
			},
			{Name: "setup.cfg", Splice: spliceSection(pytestSection), ReadImplicitly: true},
		},
		FailureLines: []string{`^E {3}`, `^Traceback`},
		PassLines:    []string{`\bPASSED\b`},
		NotStarted:   []string{`\S*python[\d.]*: No module named \S+$`},
		Narrow:       narrowPytest,
	},
	Source: SourceRules{
		Extensions: []string{".py"},
		NonCode: `#[^\n]*|"""(?s:.*?)"""|'''(?s:.*?)'''|` + doubleQuoted + `|` + singleQuoted +
			`|(?m:^\s*(?:from|import|if __name__) .*)`,
		Swaps: map[string]string{
			"and": "or", "or": "and",
			"True": "False", "False": "True",
			"is": "is not", "is not": "is",
			"not in": "in",
		},
		Keywords:  []string{"and", "or", "not", "await", "yield", "print"},
		Auxiliary: []string{`(^|/)setup\.py$`},
	},
	Audit: AuditRules{
		Linters:          []string{"ruff", "flake8", "pylint", "mypy", "pyright"},
		SuggestedLinter:  "ruff",
		TestRunners:      []string{"pytest", "tox", "nox"},
		ScriptExtensions: []string{"py"},
		PackageRunners:   []string{"uvx", "pipx run"},
	},
}

var (
	pythonTestFile   = regexp.MustCompile(`(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$|^tests?/.*\.py$`)
	testRequirements = regexp.MustCompile(
		`^(requirements([-_/](dev|tests?|testing))?|(dev|tests?)[-_]requirements|tests?/requirements)\.txt$`)
	pytestSection = regexp.MustCompile(`(?m)^\[tool:pytest\].*\n?(?:[^\[\n].*\n?|\n)*`)
	pytestAll     = regexp.MustCompile(`^(python3? -m )?pytest( -[\w=.]+)*$`)

	pipInstall         = regexp.MustCompile(`\bpip3? install\b`)
	pipInstallsProject = regexp.MustCompile(`\bpip3? install\b[^;&|\n]*? ["']?\.(\[|["']|/?( |$))`)
	pipEditable        = regexp.MustCompile(` (-e|--editable)[ =]["']?\.`)
)

func detectPython(dir Directory) (Recipe, error) {
	hasTests := slices.ContainsFunc(dir.Paths, func(file string) bool {
		return strings.HasSuffix(file, ".py") && pythonTestFile.MatchString(file)
	})
	// A stray script does not turn a project in another language into a Python project.
	if !hasTests || dir.HasMarker && !dir.Has(pythonMarkers...) {
		return Recipe{}, nil
	}
	const test = "python -m pytest"
	switch {
	case dir.Has("uv.lock") && dir.Installed("uv"):
		rest := " --all-extras && " + ensurePytest("uv pip")
		return Recipe{Setup: "uv sync --frozen" + rest, Refresh: "uv sync" + rest, Test: test}, nil
	case dir.Has("poetry.lock") && dir.Installed("poetry"):
		install := "poetry install --all-extras && " + ensurePytest("pip")
		return Recipe{Setup: install, Refresh: "poetry lock && " + install, Test: test}, nil
	}
	arguments, err := pipArguments(dir.Files)
	if err != nil {
		return Recipe{}, err
	}
	return Recipe{Setup: makeVenv + " && pip install " + strings.Join(arguments, " "), Test: test}, nil
}

// ensurePytest returns a command that installs pytest unless the project has already done so.
func ensurePytest(pip string) string {
	return "(python -c 'import pytest' 2>/dev/null || " + pip + " install pytest)"
}

// pyproject is the part of a pyproject.toml that detection reads.
type pyproject struct {
	Project *struct {
		Extras map[string][]string `toml:"optional-dependencies"`
	}
	BuildSystem *struct{} `toml:"build-system"`
	// Groups hold requirements, and tables that include other groups.
	Groups map[string][]any `toml:"dependency-groups"`
}

// pipArguments returns the quoted arguments with which `pip install` installs all that the tests need.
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
	var arguments []string
	// The install is editable, so that the tests import the checkout and not a copy of it.
	switch {
	case project.Project != nil && testSetName(project.Project.Extras) != "":
		arguments = []string{"-e", ".[" + testSetName(project.Project.Extras) + "]"}
	case files.Has("setup.py"):
		arguments = []string{"-e", ".[test,tests,testing]"} // pip ignores the extras that do not exist.
	case project.Project != nil, project.BuildSystem != nil:
		arguments = []string{"-e", "."}
	}
	for _, file := range files.Paths {
		if testRequirements.MatchString(file) {
			arguments = append(arguments, "-r", file)
		}
	}
	arguments = append(arguments, project.takeGroup(testSetName(project.Groups))...)
	arguments = append(arguments, "pytest")
	for i, argument := range arguments {
		quoted, err := syntax.Quote(argument, syntax.LangBash)
		if err != nil {
			return nil, fmt.Errorf("pyproject.toml: %w", err)
		}
		arguments[i] = quoted
	}
	return slices.Compact(arguments), nil
}

// testSetName returns the name of the extra or the dependency group that the tests need, or "".
func testSetName[V any](sets map[string]V) string {
	for _, name := range []string{"test", "tests", "testing", "dev"} {
		if _, ok := sets[name]; ok {
			return name
		}
	}
	return ""
}

// takeGroup returns the requirements of a dependency group. It removes the group, so that a cycle of includes ends.
func (p pyproject) takeGroup(name string) []string {
	members := p.Groups[name]
	delete(p.Groups, name)
	var requirements []string
	for _, member := range members {
		switch member := member.(type) {
		case string:
			requirements = append(requirements, member)
		case map[string]any:
			requirements = append(requirements, p.takeGroup(fmt.Sprint(member["include-group"]))...)
		}
	}
	return requirements
}

// adjustPipSetup gives a command that calls pip a virtual environment, because the machine's environment is read-only.
// A command that installs a copy of the project, and not a link to it, builds from the source.
func adjustPipSetup(command string) (adjusted string, builds bool) {
	if pipInstall.MatchString(command) && !strings.Contains(command, "venv") {
		command = makeVenv + " && " + command
	}
	return command, pipInstallsProject.MatchString(command) && !pipEditable.MatchString(command)
}

// narrowPytest runs only the test file that is named after the module.
func narrowPytest(command, file string, paths []string) string {
	if !pytestAll.MatchString(command) {
		return ""
	}
	wanted := "test_" + strings.TrimLeft(path.Base(file), "_")
	for _, test := range paths {
		if path.Base(test) == wanted && plainPath.MatchString(test) {
			return command + " -x ./" + test
		}
	}
	return ""
}
