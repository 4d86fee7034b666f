package lockfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pawl/internal/pattern/deps/ecosystem"
	"pawl/internal/toolchain"
)

// fuzzFormat reads each input as a lockfile beside its manifest. The same files must give the same packages,
// each of them a registry's, and nothing in them may become a command of an update.
func fuzzFormat(f *testing.F, lockfile, manifestFile, manifest string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed, manifest)
	}
	// Invokes looks past uv and poetry, so their subcommands count as programs.
	tools := strings.Fields("cd export go npm pnpm yarn pip-compile cargo sed add lock pip update")
	f.Fuzz(func(t *testing.T, source, manifest string) {
		content := map[string]string{lockfile: source, manifestFile: manifest}
		files := toolchain.Files{Paths: slices.Sorted(maps.Keys(content)), Read: func(name string) (string, error) { return content[name], nil }}
		projects, _ := ReadAll(files, nil)
		if again, _ := ReadAll(files, nil); listed(again) != listed(projects) {
			t.Errorf("it has %s, and then %s", listed(projects), listed(again))
		}
		for _, p := range projects {
			for _, pkg := range p.Packages {
				if !ecosystem.IsName(pkg.Name) || !p.Ecosystem.IsVersion(pkg.Version) {
					t.Errorf("%q %q is no package", pkg.Name, pkg.Version)
				}
				to := "99.0.0"
				if p.Ecosystem == ecosystem.Go {
					to = "v" + to
				}
				script := p.Update(Move{Package: pkg, To: to}).Script
				// No shell is given a command that has such bytes.
				got := toolchain.Invokes(strings.ToValidUTF8(script, "?"))
				if got.Unreadable != nil || got.Scripts != nil || slices.ContainsFunc(got.Programs, func(name string) bool { return !slices.Contains(tools, name) }) {
					t.Errorf("%q invokes %+v", script, got)
				}
			}
		}
	})
}

func listed(projects []*Project) (list string) {
	for _, p := range projects {
		for _, pkg := range p.Packages {
			list += fmt.Sprintf("%s@%s (direct: %t) ", pkg.Name, pkg.Version, pkg.Direct())
		}
	}
	return list
}

const nodeManifest = `{"dependencies":{"a":"^1.0.0","c":"npm:@s/b@~2.0.0"},"engines":{"node":">=18"},"workspaces":["p/*"]}`

func FuzzGoMod(f *testing.F) {
	fuzzFormat(f, "go.mod", "go.sum", "example.com/c v1.0.0 h1:a=\n",
		"module m\ngo 1.16\ntoolchain go1.22.1\nrequire (\n\texample.com/a v1.0.0\n\texample.com/b v0.1.0 // indirect\n)\nreplace example.com/a => example.com/d v1.1.0\nexclude example.com/b v0.2.0\n")
}

func FuzzNPM(f *testing.F) {
	fuzzFormat(f, "package-lock.json", "package.json", nodeManifest,
		`{"lockfileVersion":3,"packages":{"p/x":{"dependencies":{"a":"1.0.0"}},"node_modules/a":{"version":"1.0.0","dependencies":{"b":"^2"},"peerDependencies":{"c":"*"}},"node_modules/a/node_modules/b":{"version":"2.0.0"}}}`,
		`{"lockfileVersion":1,"dependencies":{"a":{"version":"1.0.0","requires":{"b":"2"},"dependencies":{"b":{"version":"2.0.0"}}},"c":{"version":"npm:@s/b@2.0.0"}}}`)
}

func FuzzPnpm(f *testing.F) {
	fuzzFormat(f, "pnpm-lock.yaml", "package.json", nodeManifest,
		"lockfileVersion: '9.0'\nimporters:\n  .:\n    dependencies:\n      a: {specifier: ^1.0.0, version: 1.0.0(b@2.0.0)}\npackages:\n  a@1.0.0: {peerDependencies: {b: '2'}}\nsnapshots:\n  a@1.0.0(b@2.0.0):\n    dependencies: {b: 2.0.0}\n",
		"lockfileVersion: 5.4\nspecifiers: {a: ^1.0.0}\ndependencies: {a: 1.0.0_b@2.0.0}\npackages:\n  /@s/b/2.0.0: {}\n")
}

func FuzzYarn(f *testing.F) {
	fuzzFormat(f, "yarn.lock", "package.json", nodeManifest,
		"# yarn lockfile v1\n\na@^1.0.0, a@1:\n  version \"1.0.0\"\n  dependencies:\n    \"@s/b\" \"2\"\n\n\"@s/b@2\":\n  version \"2.0.0\"\n",
		"__metadata:\n  version: 8\n\"a@npm:^1.0.0\":\n  version: 1.0.0\n  resolution: \"a@npm:1.0.0\"\n  dependencies: {b: \"npm:2\"}\n\"b@npm:2\": {version: 2.0.0}\n")
}

func FuzzRequirements(f *testing.F) {
	fuzzFormat(f, "requirements.txt", "pyproject.toml", "[project]\nrequires-python = '>=3.9'\n",
		"-i https://example.com/simple\n-r more.txt\nA_b[x]==1.0 ; os_name == 'posix'  # why\nc>=2\n./d\n",
		"#    pip-compile --output-file=requirements.txt\na==1.0 \\\n    --hash=sha256:0\n    # via\n    #   -r requirements.in\nb==2.0rc1\n    # via a\n")
}

func FuzzUV(f *testing.F) {
	fuzzFormat(f, "uv.lock", "pyproject.toml", "dependencies = ['a']\n",
		"version = 1\nrequires-python = '>=3.9'\n[[package]]\nname = 'm'\nsource = {editable = '.'}\ndependencies = [{name = 'a'}]\ndev-dependencies = {dev = [{name = 'a'}]}\n"+
			"metadata = {requires-dist = [{name = 'a', specifier = '==1.0'}]}\n[[package]]\nname = 'a'\nversion = '1.0'\nsource = {registry = 'r'}\n",
		"version = 1\n[[package]]\nname = '_a'\nversion = '1.0'\nsource = {registry = 'r'}\n")
}

func FuzzPoetry(f *testing.F) {
	fuzzFormat(f, "poetry.lock", "pyproject.toml", "[project]\ndependencies = ['A[x] (>=1,<2)']\n[tool.poetry.dependencies]\npython = '^3.9'\n[tool.poetry.group.g.dependencies]\nb = '~2.0'\n",
		"[[package]]\nname = 'a'\nversion = '1.0'\ndependencies = {b = {version = '>=2'}}\n[[package]]\nname = 'b'\nversion = '2.0'\n[metadata]\n")
}

func FuzzCargo(f *testing.F) {
	fuzzFormat(f, "Cargo.lock", "Cargo.toml", "[package]\nname = 'm'\nrust-version = '1.70'\n[target.'cfg(unix)'.dev-dependencies]\nc = {package = 'a', version = '~1.0'}\n",
		"[[package]]\nname = 'm'\ndependencies = ['a']\n[[package]]\nname = 'a'\nversion = '1.0.0'\nsource = 'registry+r'\ndependencies = ['b 0.1.0 (r)']\n[[package]]\nname = 'b'\nversion = '0.1.0'\nsource = 'sparse+r'\n")
}
