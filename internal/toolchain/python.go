package toolchain

import (
	"path/filepath"
	"regexp"
	"strings"

	"pawl/internal/outline"
)

const (
	// venvDir is the virtual environment of a checkout.
	venvDir  = ".venv"
	makeVenv = "python3 -m venv " + venvDir

	uvOptions = "-w --with --with-editable --with-requirements --from -p --python --project --package --extra " +
		"--no-extra --group --no-group --only-group --env-file --index --default-index -i --index-url " +
		"--extra-index-url -f --find-links --index-strategy --resolution --prerelease --exclude-newer --link-mode " +
		"-P --upgrade-package --reinstall-package --refresh-package -C --config-setting --config-file --cache-dir " +
		"--color --python-platform --python-preference"
)

var pythonMarkers = []string{"pyproject.toml", "setup.py", "requirements.txt"}

var pythonToolchain = Toolchain{
	Name: "python",
	Project: ProjectRules{
		Markers:     pythonMarkers,
		Detect:      detectPython,
		Within:      withinPython,
		HasTests:    hasPythonTests,
		AdjustSetup: adjustPipSetup,
	},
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
		FromSetup:    []string{"python", "uv", "poetry"},
		Interpreters: []string{`python[\d.]*`, "pytest"},
		MultiFile:    []string{"pytest"},
		Launchers: []Launcher{
			{Program: "uv", Subcommand: "run", Options: uvOptions, DirOptions: "--directory", Provides: true},
			{Program: "uvx", Options: uvOptions, DirOptions: "--directory", Provides: true},
			{Program: "poetry", Subcommand: "run", Options: "-P --project", DirOptions: "-C --directory", Provides: true},
			{Program: "pdm", Subcommand: "run", Options: "-p --project --venv", Provides: true},
			{Program: "pipenv", Subcommand: "run", Options: "--python", Provides: true},
		},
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
				return []string{u.Env["PIP_CONFIG_FILE"], u.inNativeConfig("pip/pip.conf"), u.inConfig("pip/pip.conf")}
			}},
			configFile("uv/uv.toml"),
			poetryFile("config.toml"),
			poetryFile("auth.toml"),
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
			"{pytest,unittest}{,.py}", "**/{site,user}customize.py", "**/" + venvDir,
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
		Selectors:    []string{`\.py(?:::\w+)*::`, `\s-k\s*`},
		FailureLines: []string{`^E {3}`, `^Traceback`},
		PassLines:    []string{`\bPASSED\b`},
		NotStarted:   []string{`\S*python[\d.]*: No module named \S+$`},
		Narrow:       narrowPytest,
	},
	Source: SourceRules{
		Extensions: []string{".py"},
		Language: &outline.Lexer{
			Layout:   outline.Indentation,
			Comments: `#[^\n]*`,
			Strings:  outline.TripleQuoted + `|'''(?s:.*?)'''|` + outline.DoubleQuoted + "|" + outline.SingleQuoted,
			// In order: imports, two conditions that are constant in tests, overloads, and literal types.
			Inert: `^[ \t]*(?:from \S+ import|import|if __name__|if (?:\w+\.)?TYPE_CHECKING)\b.*` +
				`|@(?:\w+\.)?overload\s+(?:@.*\s+)*(?:async )?def \w+\(|\bLiteral\[`,
			Words: map[string]string{
				"and": "or", "or": "and",
				"True": "False", "False": "True",
				"is": "is not", "is not": "is",
				"not in": "in",
			},
			Keywords: []string{"and", "or", "not", "await", "yield", "print"},
		},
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
	pytestSection = regexp.MustCompile(`(?m)^\[tool:pytest\].*\n?(?:[^\[\n].*\n?|\n)*`)
	pytestAll     = regexp.MustCompile(`^(python3? -m )?pytest( -[\w=.]+| -o pythonpath=src)*$`)

	pipInstall         = regexp.MustCompile(`\bpip3? install\b`)
	pipInstallsProject = regexp.MustCompile(`\bpip3? install\b[^;&|\n]*? ["']?\.(\[|["']|/?( |$))`)
	pipEditable        = regexp.MustCompile(` (-e|--editable)[ =]["']?\.`)
)

// adjustPipSetup gives a command that calls pip a virtual environment, because the machine's environment is read-only.
// A command that installs a copy of the project, and not a link to it, builds from the source.
func adjustPipSetup(command string) (adjusted string, builds bool) {
	if pipInstall.MatchString(command) && !strings.Contains(command, "venv") {
		command = makeVenv + " && " + command
	}
	return command, pipInstallsProject.MatchString(command) && !pipEditable.MatchString(command)
}

// narrowPytest runs only the test file that is named after the module.
func narrowPytest(command string, tests Selection) string {
	if !pytestAll.MatchString(command) || len(tests.Files) == 0 {
		return ""
	}
	return command + " ./" + strings.Join(tests.Files, " ./")
}

func poetryFile(name string) SettingsFile {
	name = "pypoetry/" + name
	return SettingsFile{Name: ".config/" + name, Places: func(u User) []string { return []string{u.inNativeConfig(name)} }}
}
