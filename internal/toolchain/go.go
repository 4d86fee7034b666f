package toolchain

import (
	"cmp"
	"errors"
	"go/build"
	"go/format"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"pawl/internal/outline"
	"pawl/internal/run"
)

const (
	goProxyHost = "proxy.golang.org"
	goWorkOff   = "GOWORK=off "
)

var goToolchain = Toolchain{
	Name: "go",
	Project: ProjectRules{
		Markers:  []string{"go.mod", "go.work"},
		Detect:   detectGo,
		Within:   withinGo,
		HasTests: hasGoTests,
	},
	Dependencies: DependencyRules{
		Manifests:    []string{`go\.(mod|sum|work|work\.sum)`},
		VendorDirs:   []string{"vendor"},
		ReadOnlyDirs: []string{"?*@v[0-9]*"},
	},
	Programs: ProgramRules{Tools: []string{"go"}},
	Installation: InstallationRules{
		Variables:       []string{"GOROOT", "GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "CGO_ENABLED"},
		StoredVariables: readGoEnv,
		Managers:        map[string]string{"GOENV_ROOT": ".goenv"},
		Dirs:            func(u User) []string { return []string{u.Env["GOROOT"]} },
		InstallMarkers:  []string{"pkg/tool"},
	},
	Sandbox: SandboxRules{
		HomePrograms: []string{"go/bin"},
		Downloads:    []string{"go"},
		Env: func(l Layout) Env {
			return Env{
				"GOENV":      "off",
				"GOMODCACHE": filepath.Join(l.Packages, "go"),
				"GOCACHE":    filepath.Join(l.Cache, "go"),
			}
		},
		OfflineEnv: Env{"GOPROXY": "off"},
	},
	Registry: RegistryRules{
		Defaults: []DefaultRegistry{
			{Hosts: []string{goProxyHost}, ReplacedBy: `GOPROXY=`},
			{Hosts: []string{"sum.golang.org"}, ReplacedBy: `GOSUMDB=off`},
		},
		DownloadHosts:  goProxyStorage,
		OnlyDownloads:  onlyDownloadsGoModules,
		Downloads:      goDownloads,
		Variables:      []string{`(GO(NO)?(PROXY|SUMDB)|GOPRIVATE|GOINSECURE)$`},
		PublicSettings: []string{"sumdb", "private"},
		PrivateModules: &PrivateModules{
			Configured: func(e Env) bool { return e["GOPRIVATE"]+e["GONOPROXY"] != "" },
			List:       goModules,
			Hosts:      Env.ModuleHosts,
		},
	},
	Tests: TestRules{
		Cases:        []string{"**/testdata/*"},
		Settings:     []string{"**/go.work"},
		Selectors:    []string{`\s-run[ =]`},
		FailureLines: []string{`\bpanic:`, `DATA RACE`, `^--- `},
		PassLines:    []string{`^\s*(--- (PASS|SKIP)|=== )`},
		DisableCache: `export GOFLAGS="$GOFLAGS -count=1"`,
		ExpireCache:  `[ ! -d "$GOCACHE" ] || go clean -testcache`,
		BuildTests:   buildGoTests,
		Narrow:       narrowGoTest,
	},
	Source: SourceRules{
		Extensions: []string{".go"},
		Language:   outline.Go{},
		IsCompiled: isCompiledByGo,
		// Go's spacing depends on the operators in an expression.
		Format:       format.Source,
		CompileCheck: "go build -o /dev/null .",
	},
	Audit: AuditRules{Linters: []string{"go vet", "golangci-lint", "staticcheck"}, SuggestedLinter: "go vet"},
}

func detectGo(dir Directory) (Recipe, error) {
	const build = "go build -o /dev/null "
	packages := "./..."
	recipe := Recipe{Setup: "go mod download", Refresh: "go mod download all"}
	switch {
	case dir.Has("go.work"):
		packages = "$(go list -m -f '{{.Dir}}/...')"
	case !dir.Has("go.mod"):
		return Recipe{}, nil
	case dir.Path != "" && !slices.ContainsFunc(dir.Paths, func(file string) bool { return path.Ext(file) == ".go" }):
		return Recipe{}, nil // Such a module only pins tools, or keeps its directory out of the module above.
	case dir.Has("vendor/modules.txt"):
		recipe.Setup = ""
	}
	recipe.Test, recipe.Build = "go test "+packages, build+packages
	if dir.Path == "" || !dir.Has("go.mod") {
		return recipe, nil
	}
	// At the root, a broken manifest is left for Go to report. Here it would fail the setup of every project.
	source, err := dir.Read("go.mod")
	if err != nil {
		return Recipe{}, err
	}
	manifest, err := modfile.ParseLax("go.mod", []byte(source), nil)
	if err == nil && manifest.Module == nil {
		err = errors.New("go.mod has no module directive")
	}
	return recipe, err
}

// withinGo covers the modules that a go.work uses. Go refuses to work in any other module below that file, unless it is
// told to ignore the file.
func withinGo(parent, dir Directory) (Recipe, bool, error) {
	if !parent.Has("go.work") || dir.Has("go.work") {
		return Recipe{}, false, nil
	}
	work, err := modfile.ParseWork("go.work", []byte(parent.text("go.work")), nil)
	isUsed := func(use *modfile.Use) bool { return path.Clean(use.Path) == dir.pathFrom(parent) }
	if err != nil || slices.ContainsFunc(work.Use, isUsed) {
		return Recipe{}, true, nil //nolint:nilerr // A newer Go may be able to read the file, and else reports the error.
	}
	recipe, err := detectGo(dir)
	for _, command := range []*string{&recipe.Setup, &recipe.Refresh, &recipe.Test, &recipe.Build} {
		if *command != "" {
			*command = goWorkOff + *command
		}
	}
	return recipe, true, err
}

// hasGoTests reports whether a module, or any module of a workspace, has a test file.
func hasGoTests(dir Directory) bool {
	return slices.ContainsFunc(dir.Paths, func(file string) bool {
		if !strings.HasSuffix(file, "_test.go") || goIgnoredPath().MatchString(file) {
			return false
		}
		module := parentDir(file)
		for module != "" && !dir.Has(module+"/go.mod") {
			module = parentDir(module)
		}
		return module == "" || dir.Has("go.work")
	})
}

// goIgnoredPath matches the files that ./... leaves out.
var goIgnoredPath = compileOnce(`(^|/)([._]|(testdata|vendor)/)`)

// readGoEnv returns what `go env -w` has stored.
func readGoEnv(u User) Env {
	stored, _ := os.ReadFile(cmp.Or(u.Env["GOENV"], u.inNativeConfig("go/env"))) // Most users have no such file.
	return ParseEnv(strings.Split(string(stored), "\n"))
}

// goCommand matches the start of a command that runs Go, at the root or in a subshell in another directory.
const goCommand = `(\(cd ([\pL\pN_./@+-]+|'[^']*') && )?(` + goWorkOff + `)?go `

var (
	// goModuleCommands matches a setup that only downloads Go modules, and so runs no code of the project or of its
	// dependencies.
	goModuleCommands = compileOnce(`^(\s*` + goCommand +
		`(mod (download|tidy|verify|vendor)|work sync)( all| -x)*\)?\s*(&&|\n|$))*$`)
	goDownload = compileOnce(`^` + goCommand + `mod download( all| -x)*\)?$`)
	goGet      = compileOnce(`^` + goCommand + `get( \w[\w./@+~-]*)+\)?$`)
)

// goDownloads returns the steps that download modules. `go get` also changes go.mod, so it counts only if it is the
// first step anyway.
func goDownloads(steps []string) []string {
	var downloads []string
	for i, step := range steps {
		if goDownload().MatchString(step) || i == 0 && goGet().MatchString(step) {
			downloads = append(downloads, step)
		}
	}
	return downloads
}

func onlyDownloadsGoModules(setup run.Setup) bool {
	return goModuleCommands().MatchString(setup.Run + "\n" + setup.Refresh)
}

// goProxyStorage returns the host to which Go's public proxy redirects for large modules, if that proxy is in use.
// Anyone can receive uploads at that host, so a command that could run an install script does not get it.
func goProxyStorage(registries []run.Host) []run.Host {
	if !slices.Contains(registries, httpsHost(goProxyHost)) {
		return nil
	}
	return []run.Host{httpsHost("storage.googleapis.com")}
}

// goModules returns the module paths in all the go.mod files of a commit.
func goModules(files Files) ([]string, error) {
	var modules []string
	for _, file := range files.Paths {
		if path.Base(file) != "go.mod" {
			continue
		}
		content, err := files.Read(file)
		if err != nil {
			return nil, err
		}
		// Reading words, and not directives, also works for a file that a newer Go has written.
		for line := range strings.Lines(content) {
			code, _, _ := strings.Cut(line, "//")
			for word := range strings.FieldsSeq(code) {
				if name := strings.Trim(word, `"`); module.CheckPath(name) == nil {
					modules = append(modules, name)
				}
			}
		}
	}
	return modules, nil
}

// goPatternHost matches the host in a pattern of GOPRIVATE, unless the pattern could stand for any host.
var goPatternHost = regexp.MustCompile(`^((?:\*\.)?[a-z0-9-]+(?:\.[a-z0-9-]+)+)(/|$)`)

// ModuleHosts returns the hosts of the patterns in GOPRIVATE and GONOPROXY that match one of the given Go modules.
func (e Env) ModuleHosts(modules ...string) []run.Host {
	var hosts []run.Host
	for pattern := range strings.SplitSeq(e["GOPRIVATE"]+","+e["GONOPROXY"], ",") {
		pattern = strings.TrimSpace(pattern)
		matches := func(name string) bool { return module.MatchPrefixPatterns(pattern, name) }
		host := goPatternHost.FindStringSubmatch(strings.ToLower(pattern))
		if host != nil && slices.ContainsFunc(modules, matches) {
			hosts = append(hosts, httpsHost(host[1]))
		}
	}
	return hosts
}

var goTestAll = regexp.MustCompile(`^(` + goWorkOff + `)?go test( -[\w=.]+)* \./\.\.\.$`)

func buildGoTests(command string) string {
	if !goTestCommand().MatchString(command) {
		return ""
	}
	return goTestCommand().ReplaceAllString(command, "$0 -exec=true")
}

var goTestCommand = compileOnce(`\bgo test\b`)

// goTestName matches the function in the name of a test.
var goTestName = compileOnce(`\.((?:Test|Example|Fuzz)\w*)(?:/|$)`)

// narrowGoTest tests only the packages of the files.
func narrowGoTest(command string, tests Selection) string {
	if !goTestAll.MatchString(command) {
		return ""
	}
	var packages, functions []string
	for _, file := range slices.Concat(tests.Files, tests.Sources) {
		if path.Ext(file) != ".go" {
			return ""
		}
		dir, _ := path.Split(file)
		packages = append(packages, "./"+dir)
	}
	for _, name := range tests.Names {
		if match := goTestName().FindStringSubmatch(name); match != nil {
			functions = append(functions, match[1])
		}
	}
	command = strings.TrimSuffix(command, "./...")
	if functions != nil {
		command += "-run '^(" + strings.Join(sortedSet(functions), "|") + ")$' "
	}
	return command + strings.Join(sortedSet(packages), " ")
}

// isCompiledByGo reports whether a file's name and build constraints select it on this machine.
func isCompiledByGo(file, source string) bool {
	context := build.Default
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(source)), nil }
	match, err := context.MatchFile(path.Dir(file), path.Base(file))
	return match && err == nil
}
