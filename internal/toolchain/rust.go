package toolchain

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"pawl/internal/outline"
)

// CargoConfig is the name of Cargo's settings in [Registry.Files].
const CargoConfig = ".cargo/config.toml"

var rustToolchain = Toolchain{
	Name: "rust",
	Project: ProjectRules{
		Markers:  []string{"Cargo.toml"},
		Detect:   detectRust,
		Within:   withinRust,
		HasTests: hasRustTests,
	},
	Dependencies: DependencyRules{
		Manifests: []string{`Cargo\.(toml|lock)`, `rust-toolchain(\.toml)?`},
		BuildDirs: []string{"target"},
	},
	Programs: ProgramRules{Tools: []string{"cargo", "rustc"}},
	Installation: InstallationRules{
		Variables:      []string{"RUSTUP_TOOLCHAIN"},
		Managers:       map[string]string{"RUSTUP_HOME": ".rustup"},
		PrivateDirs:    func(u User) []string { return []string{cargoHome(u)} },
		InstallMarkers: []string{"lib/rustlib"},
	},
	Sandbox: SandboxRules{
		HomePrograms: []string{".cargo/bin"},
		Downloads:    []string{"cargo"},
		// Cargo keeps downloads beside its credentials, so its home is private and only links to the downloads.
		HomeLinks:   map[string]string{".cargo/registry": "cargo/registry", ".cargo/git": "cargo/git"},
		ReadOnlyEnv: func(l Layout) Env { return Env{"CARGO_TARGET_DIR": filepath.Join(l.Cache, "cargo")} },
		OfflineEnv:  Env{"CARGO_NET_OFFLINE": "true"},
	},
	Registry: RegistryRules{
		Defaults: []DefaultRegistry{
			{Hosts: []string{"index.crates.io", "static.crates.io"}, ReplacedBy: `replace-with\s*=`},
		},
		Variables: []string{"cargo_(registr|http_|net_)"},
		Files: []SettingsFile{
			// An offline build needs this file, because it names the sources from which the crates were fetched.
			{Name: CargoConfig, Places: inCargoHome("config.toml", "config"), Offline: true},
			{Name: ".cargo/credentials.toml", Places: inCargoHome("credentials.toml")},
		},
		RequiredSettings: func(u User) []string { return []string{u.inHome(CargoConfig), u.inHome(".cargo/config")} },
		PublicSettings:   []string{"replace-with", "directory", "protocol"},
		Publishing:       []string{"CARGO_REGISTRY_TOKEN", `\[registry\]token`},
		ProxyVariables:   []string{"CARGO_HTTP_PROXY"},
	},
	Tests: TestRules{
		Narrow:   narrowCargoTest,
		Settings: []string{"**/.cargo/config*", "**/.config/nextest.toml"},
		Mixed: []MixedFile{
			{
				Name: "Cargo.toml",
				Splice: spliceKeys(tomlFormat, "test", "lib.test", "lib.doctest", "lib.harness", "package.autotests",
					"profile.test", "workspace.default-members", "workspace.exclude"),
			},
			{Name: "*.rs", Splice: spliceRustTests, OtherPath: otherModulePath},
		},
		FailureLines: []string{`\bpanicked at`, `\berror\[\w+\]:`},
		PassLines:    []string{`\.\.\. ok$`},
	},
	Source: SourceRules{
		Extensions: []string{".rs"},
		Language: &outline.Lexer{
			Comments: outline.SlashComment,
			// In order: raw strings, strings and characters.
			Strings:  `r#+"(?s:.*?)"#+|"(?:\\(?s:.)|[^"\\])*"|'(?:\\.|[^'\\])'`,
			Inert:    `#!?\[|^[ \t]*(?:(?:pub )?use .*|(?:\w+::)?(?:trace|debug|info|warn|error|debug_assert\w*)!\()`,
			Tests:    `#\[(?:cfg\((?:all\()?test|(?:\w+::)*test|rstest)\b`,
			Keywords: []string{"const", "mut"},
			Typed:    true,
		},
		Auxiliary:    []string{`^target/`, `(^|/)build\.rs$`},
		IsTestModule: isRustTestModule,
		CompileCheck: "cargo check --quiet",
	},
	Audit: AuditRules{Linters: []string{"clippy"}, SuggestedLinter: "cargo clippy", TestRunners: []string{"nextest"}},
}

func detectRust(dir Directory) (Recipe, error) {
	if !dir.Has("Cargo.toml") {
		return Recipe{}, nil
	}
	// At the root, a broken manifest is left for Cargo to report. Elsewhere it would fail the setup of every project.
	if dir.Path != "" {
		if _, err := readCargoWorkspace(dir.Files); err != nil {
			return Recipe{}, err
		}
	}
	return Recipe{Setup: "cargo fetch", Test: "cargo test --workspace", Build: "cargo check --workspace"}, nil
}

// cargoWorkspace is the workspace table of a Cargo.toml.
type cargoWorkspace struct{ Members, Exclude []string }

// readCargoWorkspace returns nil for a manifest that declares no workspace.
func readCargoWorkspace(files Files) (*cargoWorkspace, error) {
	source, err := files.Read("Cargo.toml")
	if err != nil {
		return nil, err
	}
	var manifest struct{ Workspace *cargoWorkspace }
	if err := toml.Unmarshal([]byte(source), &manifest); err != nil {
		return nil, fmt.Errorf("Cargo.toml: %w", err) //nolint:staticcheck // This is the file's name.
	}
	return manifest.Workspace, nil
}

// withinRust covers every crate below a workspace, except those that are excluded or are workspaces themselves.
// A crate that is not listed is either a member by being a dependency, or one that Cargo refuses to build.
func withinRust(parent, dir Directory) (Recipe, bool, error) {
	workspace, err := readCargoWorkspace(parent.Files)
	if workspace == nil {
		return Recipe{}, err != nil, nil // The members of a broken workspace cannot be built.
	}
	name := dir.pathFrom(parent)
	excludes := func(excluded string) bool { return isBelow(name+"/", path.Clean(excluded)) }
	if slices.ContainsFunc(workspace.Exclude, excludes) {
		return Recipe{}, slices.Contains(workspace.Members, name), nil
	}
	if listsMember(workspace.Members, name) {
		return Recipe{}, true, nil
	}
	own, err := readCargoWorkspace(dir.Files)
	return Recipe{}, own == nil, err
}

// maxRustFiles limits the files in which tests are looked for. A crate with more is assumed to have some.
const maxRustFiles = 30

// rustTest matches the attribute of a test, and the start of an example in documentation.
var rustTest = compileOnce("#\\[[^\\]\\n]*test|include_str!|//[/!] *```")

func hasRustTests(dir Directory) bool {
	sources := slices.DeleteFunc(slices.Clone(dir.Paths), func(file string) bool { return path.Ext(file) != ".rs" })
	return len(sources) > maxRustFiles || slices.ContainsFunc(sources, func(file string) bool {
		return strings.Contains("/"+file, "/tests/") || rustTest().MatchString(dir.text(file))
	})
}

func cargoHome(u User) string { return cmp.Or(u.Env["CARGO_HOME"], u.inHome(".cargo")) }

func inCargoHome(names ...string) func(User) []string {
	return func(u User) []string {
		paths := make([]string, len(names))
		for i, name := range names {
			paths[i] = filepath.Join(cargoHome(u), name)
		}
		return paths
	}
}

// rustTestModuleStart matches the attributes and keywords before the name of a module that is compiled for tests.
const rustTestModuleStart = `(?ms)^#\[cfg\((?:all\()?test\b[^\n]*?\]\s*(?:#\[[^\n]*\]\s*)*(?:pub\S* )?mod `

var (
	// rustInlineTests matches to the end of the file. By convention, and by Clippy's rule, the test module comes last.
	rustInlineTests = regexp.MustCompile(rustTestModuleStart + `\w+ \{.*`)
	// rustTestDeclaration matches the declaration of a test module that has a file of its own.
	rustTestDeclaration   = regexp.MustCompile(rustTestModuleStart + `\w*test\w*;`)
	rustVisibilityOrSpace = regexp.MustCompile(`pub\S* |\s`)
)

// spliceRustTests restores the base's inline test module and its declarations of test modules in other files.
func spliceRustTests(base, changed []byte) ([]byte, error) {
	spliced, err := spliceSection(rustInlineTests)(base, changed)
	if err != nil {
		return nil, err
	}
	normalize := func(declaration string) string { return rustVisibilityOrSpace.ReplaceAllString(declaration, "") }
	var present []string
	for _, declaration := range rustTestDeclaration.FindAllString(string(spliced), -1) {
		present = append(present, normalize(declaration))
	}
	for _, declaration := range rustTestDeclaration.FindAllString(string(base), -1) {
		if !slices.Contains(present, normalize(declaration)) {
			spliced = slices.Concat(spliced, []byte("\n"+declaration+"\n"))
		}
	}
	return spliced, nil
}

var (
	rustTestOnlyFile = compileOnce(`(?m)^#!\[cfg\((?:all\()?test\b`)
	// rustTestModuleFile matches the declaration of any module in another file that is compiled only for tests.
	rustTestModuleFile = compileOnce(rustTestModuleStart + `(\w+);`)
)

// isRustTestModule reports whether a file, or a module above it, is compiled only for tests.
func isRustTestModule(file string, read func(string) string) bool {
	if rustTestOnlyFile().MatchString(read(file)) {
		return true
	}
	module := strings.TrimSuffix(strings.TrimSuffix(file, ".rs"), "/mod")
	for ; module != "." && path.Base(module) != "src"; module = path.Dir(module) {
		dir := path.Dir(module)
		for _, parent := range []string{".rs", "/mod.rs", "/lib.rs", "/main.rs"} {
			for _, match := range rustTestModuleFile().FindAllStringSubmatch(read(path.Clean(dir+parent)), -1) {
				if match[1] == path.Base(module) {
					return true
				}
			}
		}
	}
	return false
}

// otherModulePath converts between a.rs and a/mod.rs. A module is in one of the two files, and never in both.
func otherModulePath(file string) string {
	if path.Base(file) == "mod.rs" {
		return path.Dir(file) + ".rs"
	}
	return strings.TrimSuffix(file, ".rs") + "/mod.rs"
}

var (
	cargoTestAll = compileOnce(`^cargo test( --workspace| --all-features| --locked| --offline)*$`)
	// cargoTestProgram matches a file that Cargo builds as a test program of its own.
	cargoTestProgram = compileOnce(`(?:^|/)tests/([\w-]+)\.rs$`)
)

// narrowCargoTest runs the test programs that are among the files, and the libraries' own tests for any other file.
func narrowCargoTest(command string, tests Selection) string {
	if !cargoTestAll().MatchString(command) || len(tests.Files) == 0 {
		return ""
	}
	var targets []string
	for _, file := range tests.Files {
		if match := cargoTestProgram().FindStringSubmatch(file); match != nil && !strings.Contains(file, "src/") {
			targets = append(targets, "--test="+match[1])
		} else if strings.Contains(file, "src/") {
			targets = append(targets, "--lib")
		} else {
			return ""
		}
	}
	return command + " " + strings.Join(sortedSet(targets), " ")
}
