package lockfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/toolchain"
)

// fuzzFormat reads each input as a lockfile beside a manifest. The same files must always give the same packages.
func fuzzFormat(f *testing.F, lockfile, manifestFile, manifest string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, manifest)
	}
	f.Fuzz(func(t *testing.T, source, manifest string) {
		content := map[string]string{lockfile: source, manifestFile: manifest}
		files := toolchain.Files{
			Paths: slices.Sorted(maps.Keys(content)),
			Read:  func(name string) (string, error) { return content[name], nil },
		}
		projects, _ := ReadAll(files, nil)
		if again, _ := ReadAll(files, nil); describe(again) != describe(projects) {
			t.Errorf("the first read gave %s, and the second %s", describe(projects), describe(again))
		}
		for _, p := range projects {
			for _, pkg := range p.Packages {
				checkPackage(t, p, pkg)
			}
		}
	})
}

// checkPackage checks that a package could come from a registry, and that it injects no command into its update.
func checkPackage(t *testing.T, p *Project, pkg *Package) {
	t.Helper()
	if !p.Ecosystem.IsName(pkg.Name) || !p.Ecosystem.IsVersion(pkg.Version) {
		t.Errorf("%q %q is not a valid package", pkg.Name, pkg.Version)
	}
	// ParseCommand skips over uv and poetry, so their subcommands count as programs.
	tools := strings.Fields("cd export go npm pnpm yarn pip-compile cargo sed rm gradle uv poetry add lock pip update")
	isUnexpected := func(program string) bool { return !slices.Contains(tools, program) }
	script := p.Update(Move{Package: pkg, To: p.Ecosystem.FromOSV("99.0.0")}).Script
	got := toolchain.ParseCommand(strings.ToValidUTF8(script, "?")) // A shell is never given invalid UTF-8.
	if got.SyntaxError != nil || got.Scripts != nil || slices.ContainsFunc(got.Programs, isUnexpected) {
		t.Errorf("%q invokes %+v", script, got)
	}
}

func describe(projects []*Project) string {
	var list strings.Builder
	for _, p := range projects {
		for _, pkg := range p.Packages {
			fmt.Fprintf(&list, "%s@%s (direct: %t) ", pkg.Name, pkg.Version, pkg.IsDirect())
		}
	}
	return list.String()
}

const nodeManifest = `{
	"dependencies": {"a": "^1.0.0", "c": "npm:@s/b@~2.0.0"}, "engines": {"node": ">=18"}, "workspaces": ["p/*"]
}`

func FuzzGoMod(f *testing.F) {
	fuzzFormat(f, "go.mod", "go.sum", "example.com/c v1.0.0 h1:a=\n", `module m
go 1.16
toolchain go1.22.1
require (
	example.com/a v1.0.0
	example.com/b v0.1.0 // indirect
)
replace example.com/a => example.com/d v1.1.0
exclude example.com/b v0.2.0
`)
}

func FuzzNPM(f *testing.F) {
	fuzzFormat(f, "package-lock.json", "package.json", nodeManifest,
		`{"lockfileVersion": 3, "packages": {
			"p/x": {"dependencies": {"a": "1.0.0"}},
			"node_modules/a": {"version": "1.0.0", "dependencies": {"b": "^2"}, "peerDependencies": {"c": "*"}},
			"node_modules/a/node_modules/b": {"version": "2.0.0"}
		}}`,
		`{"lockfileVersion": 1, "dependencies": {
			"a": {"version": "1.0.0", "requires": {"b": "2"}, "dependencies": {"b": {"version": "2.0.0"}}},
			"c": {"version": "npm:@s/b@2.0.0"}
		}}`)
}

func FuzzPnpm(f *testing.F) {
	fuzzFormat(f, "pnpm-lock.yaml", "package.json", nodeManifest, `lockfileVersion: '9.0'
importers:
  .:
    dependencies:
      a: {specifier: ^1.0.0, version: 1.0.0(b@2.0.0)}
packages:
  a@1.0.0: {peerDependencies: {b: '2'}}
snapshots:
  a@1.0.0(b@2.0.0):
    dependencies: {b: 2.0.0}
`, `lockfileVersion: 5.4
specifiers: {a: ^1.0.0}
dependencies: {a: 1.0.0_b@2.0.0}
packages:
  /@s/b/2.0.0: {}
`)
}

func FuzzYarn(f *testing.F) {
	fuzzFormat(f, "yarn.lock", "package.json", nodeManifest, `# yarn lockfile v1

a@^1.0.0, a@1:
  version "1.0.0"
  dependencies:
    "@s/b" "2"

"@s/b@2":
  version "2.0.0"
`, `__metadata:
  version: 8
"a@npm:^1.0.0":
  version: 1.0.0
  resolution: "a@npm:1.0.0"
  dependencies: {b: "npm:2"}
"b@npm:2": {version: 2.0.0}
`)
}

func FuzzRequirements(f *testing.F) {
	fuzzFormat(f, "requirements.txt", "pyproject.toml", "[project]\nrequires-python = '>=3.9'\n",
		"-i https://example.com/simple\n-r more.txt\nA_b[x]==1.0 ; os_name == 'posix'  # why\nc>=2\n./d\n",
		`#    pip-compile --output-file=requirements.txt
a==1.0 \
    --hash=sha256:0
    # via
    #   -r requirements.in
b==2.0rc1
    # via a
`)
}

func FuzzUV(f *testing.F) {
	fuzzFormat(f, "uv.lock", "pyproject.toml", "dependencies = ['a']\n", `version = 1
requires-python = '>=3.9'
[[package]]
name = 'm'
source = {editable = '.'}
dependencies = [{name = 'a'}]
dev-dependencies = {dev = [{name = 'a'}]}
metadata = {requires-dist = [{name = 'a', specifier = '==1.0'}]}
[[package]]
name = 'a'
version = '1.0'
source = {registry = 'r'}
`, "version = 1\n[[package]]\nname = '_a'\nversion = '1.0'\nsource = {registry = 'r'}\n")
}

func FuzzPoetry(f *testing.F) {
	fuzzFormat(f, "poetry.lock", "pyproject.toml", `[project]
dependencies = ['A[x] (>=1,<2)']
[tool.poetry.dependencies]
python = '^3.9'
[tool.poetry.group.g.dependencies]
b = '~2.0'
`, `[[package]]
name = 'a'
version = '1.0'
dependencies = {b = {version = '>=2'}}
[[package]]
name = 'b'
version = '2.0'
[metadata]
`)
}

func FuzzCargo(f *testing.F) {
	fuzzFormat(f, "Cargo.lock", "Cargo.toml", `[package]
name = 'm'
rust-version = '1.70'
[target.'cfg(unix)'.dev-dependencies]
c = {package = 'a', version = '~1.0'}
`, `[[package]]
name = 'm'
dependencies = ['a']
[[package]]
name = 'a'
version = '1.0.0'
source = 'registry+r'
dependencies = ['b 0.1.0 (r)']
[[package]]
name = 'b'
version = '0.1.0'
source = 'sparse+r'
`)
}

func FuzzMaven(f *testing.F) {
	fuzzFormat(f, "pom.xml", "a/pom.xml", `<project>
<parent><groupId>g</groupId><artifactId>p</artifactId><version>1</version></parent><artifactId>a</artifactId>
<dependencies><dependency><groupId>x</groupId><artifactId>a</artifactId></dependency></dependencies>
</project>`, `<project><groupId>g</groupId><artifactId>p</artifactId><version>1</version>
<modules><module>a</module></modules><properties><v>1.0</v><w>${w}${w}</w></properties>
<dependencyManagement><dependencies>
<dependency><groupId>x</groupId><artifactId>a</artifactId><version>${v}</version></dependency>
<dependency><groupId>x</groupId><artifactId>b</artifactId><version>[2.0]</version></dependency>
<dependency><groupId>x</groupId><artifactId>c</artifactId><version>${w}</version></dependency>
</dependencies></dependencyManagement></project>`)
}

func FuzzGradle(f *testing.F) {
	const catalog = "[versions]\na = '1.0'\n[libraries]\na = {module = 'x:a', version.ref = 'a'}\nb = 'x:b:2'\n"
	fuzzFormat(f, "build.gradle", "gradle/libs.versions.toml", catalog, `def v = '1.0' // one
ext { all = [c: "x:c:$v", d: /a{/] }
repositories { maven { url = uri("https://example.com") } }
dependencies {
	api platform(libs.a), all.c
	api group: 'x', name: 'e', version: "${libs.versions.a.get()}"
	if (v) api('x:f') { version { strictly '3' } }
}`)
}
