package lockfile

import (
	"cmp"
	"errors"
	"path"
	"regexp"
	"strings"
	"sync"

	"pawl/internal/pattern/deps/ecosystem"
)

// unsupported maps each tool whose dependencies the sweep does not read to the names of its manifests and lockfiles.
var unsupported = map[string]string{
	"Bazel":     "MODULE.bazel maven_install.json",
	"Bower":     "bower.json",
	"Bundler":   "Gemfile Gemfile.lock gems.rb *.gemspec",
	"Cabal":     "*.cabal stack.yaml",
	"Carthage":  "Cartfile",
	"Clojure":   "project.clj deps.edn",
	"CocoaPods": "Podfile Podfile.lock",
	"Composer":  "composer.json composer.lock",
	"Conan":     "conanfile.txt conanfile.py",
	"conda":     "environment.yml environment.yaml pixi.toml",
	"CPAN":      "cpanfile",
	"Deno":      "deno.json deno.jsonc",
	"dep":       "Gopkg.toml",
	"Elm":       "elm.json",
	"Gleam":     "gleam.toml",
	"Ivy":       "ivy.xml",
	"Julia":     "Project.toml",
	"LuaRocks":  "*.rockspec",
	"Meson":     "*.wrap",
	"Mill":      "build.mill build.sc",
	"Mix":       "mix.exs mix.lock",
	"Nimble":    "*.nimble",
	"NuGet": "*.csproj *.fsproj *.vbproj packages.config packages.lock.json " +
		"Directory.Packages.props paket.dependencies",
	"opam":    "*.opam",
	"pub":     "pubspec.yaml pubspec.lock",
	"Rebar":   "rebar.config",
	"renv":    "renv.lock",
	"sbt":     "build.sbt",
	"Shards":  "shard.yml",
	"SwiftPM": "Package.swift Package.resolved",
	"vcpkg":   "vcpkg.json",
	"Zig":     "build.zig.zon",
}

// toolByManifest inverts unsupported. Its keys are in lower case.
var toolByManifest = sync.OnceValue(func() map[string]string {
	tools := map[string]string{}
	for tool, names := range unsupported {
		for name := range strings.FieldsSeq(strings.ToLower(names)) {
			tools[name] = tool
		}
	}
	return tools
})

// unsupportedTool returns the tool that a manifest belongs to, if the sweep does not read it.
func unsupportedTool(file string) string {
	base := strings.ToLower(path.Base(file))
	return cmp.Or(toolByManifest()[base], toolByManifest()["*"+path.Ext(base)])
}

// listsRequirements matches a setup.py or setup.cfg that has dependencies.
var listsRequirements = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(install_requires|extras_require)\b["']?\s*[=:]\s*[\[{(]?\s*[\w"'#]`)
})

// Unsupported returns a failure for each manifest in a format that the sweep does not read, unless one of the projects
// has the versions for it.
func (r *Reader) Unsupported(projects []*Project) (failures []Failure) {
	covered := coverage{}
	for _, p := range projects {
		covered.add(p)
	}
	for _, file := range r.Files.Paths {
		tool, base := unsupportedTool(file), strings.ToLower(path.Base(file))
		isPython := base == "setup.py" || base == "setup.cfg" || base == "requirements.in"
		if tool == "" && !isPython || r.isOutsideBuilds(file) {
			continue
		}
		if tool != "" {
			failures = append(failures, Failure{file, errors.New("the sweep does not read the dependencies of " + tool +
				". Check them with another tool, and list this under `with: {exclude: […]}`")})
		} else if r.isUnlockedPython(file, covered) {
			failures = append(failures, Failure{file, errNoLockfile})
		}
	}
	return failures
}

func (r *Reader) isUnlockedPython(file string, covered coverage) bool {
	dir := path.Dir(file)
	if path.Base(dir) == "requirements" {
		dir = path.Dir(dir)
	}
	if covered[coveredDir{ecosystem.Python, dir}] != nil {
		return false
	}
	source, err := r.Files.Read(file)
	return err != nil || path.Ext(file) == ".in" || listsRequirements().MatchString(source)
}
