package toolchain

import (
	"cmp"
	"go/build"
	"go/format"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/module"

	"pawl/internal/run"
)

const goProxyHost = "proxy.golang.org"

var goToolchain = Toolchain{
	Name:    "go",
	Project: ProjectRules{Markers: []string{"go.mod"}, Detect: detectGo},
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
		ConditionalHosts: goProxyStorage,
		Variables:        []string{`(GO(NO)?(PROXY|SUMDB)|GOPRIVATE|GOINSECURE)$`},
		PublicSettings:   []string{"sumdb", "private"},
		PrivateModules: &PrivateModules{
			Configured: func(e Env) bool { return e["GOPRIVATE"]+e["GONOPROXY"] != "" },
			List:       goModules,
			Hosts:      Env.ModuleHosts,
		},
	},
	Tests: TestRules{
		Cases:        []string{"**/testdata/*"},
		Settings:     []string{"go.work"},
		FailureLines: []string{`\bpanic:`, `DATA RACE`, `^--- `},
		PassLines:    []string{`^\s*(--- (PASS|SKIP)|=== )`},
		DisableCache: `export GOFLAGS="$GOFLAGS -count=1"`,
		Narrow:       narrowGoTest,
	},
	Source: SourceRules{
		Extensions: []string{".go"},
		NonCode:    slashComment + "|" + doubleQuoted + "|" + singleQuoted + "|`[^`]*`",
		Swaps:      cSwaps,
		Keywords:   []string{"chan", "const"},
		IsCompiled: isCompiledByGo,
		// Go's spacing depends on the operators in an expression.
		Format:       format.Source,
		CompileCheck: "go build -o /dev/null .",
	},
	Audit: AuditRules{Linters: []string{"go vet", "golangci-lint", "staticcheck"}, SuggestedLinter: "go vet"},
}

func detectGo(dir Directory) (Recipe, error) {
	recipe := Recipe{Setup: "go mod download", Refresh: "go mod download all", Test: "go test ./..."}
	switch {
	case dir.Has("go.work"):
		recipe.Test = "go test $(go list -m -f '{{.Dir}}/...')"
	case !dir.Has("go.mod"):
		return Recipe{}, nil
	case dir.Has("vendor/modules.txt"):
		recipe.Setup = ""
	}
	return recipe, nil
}

// readGoEnv returns what `go env -w` has stored.
func readGoEnv(u User) Env {
	stored, _ := os.ReadFile(cmp.Or(u.Env["GOENV"], u.inConfig("go/env"))) // Most users have no such file.
	return ParseEnv(strings.Split(string(stored), "\n"))
}

// goModuleCommands matches a setup that only downloads Go modules, and so runs no code of the project or of its
// dependencies.
var goModuleCommands = regexp.MustCompile(
	`^(\s*go (mod (download|tidy|verify|vendor)|work sync)( all| -x)*\s*(&&|\n|$))*$`)

// goProxyStorage returns the host to which Go's public proxy redirects for large modules, if a setup may reach it.
// Anyone can receive uploads at that host, so a setup that could run an install script does not get it.
func goProxyStorage(setup run.Setup, registries []run.Host) []run.Host {
	usesProxy := slices.Contains(registries, httpsHost(goProxyHost))
	if !usesProxy || !goModuleCommands.MatchString(setup.Run+"\n"+setup.Refresh) {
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

var goTestAll = regexp.MustCompile(`^go test( -[\w=.]+)* \./\.\.\.$`)

// narrowGoTest tests only the package of the file.
func narrowGoTest(command, file string, _ []string) string {
	dir, _ := path.Split(file)
	if dir == "" || !goTestAll.MatchString(command) {
		return ""
	}
	return strings.TrimSuffix(command, "...") + dir
}

// isCompiledByGo reports whether a file's name and build constraints select it on this machine.
func isCompiledByGo(file, source string) bool {
	context := build.Default
	context.OpenFile = func(string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(source)), nil }
	match, err := context.MatchFile(path.Dir(file), path.Base(file))
	return match && err == nil
}
