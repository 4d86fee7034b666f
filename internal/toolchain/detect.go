// Package toolchain knows the language ecosystems: how a project is set up and
// tested, and what its tools need from the machine to work in a sandbox.
package toolchain

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Files are the files of a commit.
type Files struct {
	// Paths lists them in order.
	Paths []string
	// Read returns a file's text.
	Read func(path string) (string, error)
}

// Has reports whether any of some files is among them.
func (f Files) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, found := slices.BinarySearch(f.Paths, name)
		return found
	})
}

// Project is how a repository is set up and tested.
type Project struct {
	Setup run.Setup
	Gates []run.Gate
}

// recipe is one ecosystem's part of a project. Any field may be empty.
type recipe struct {
	setup, refresh, test string
	builds               bool
}

// Detect works out a project from the files at its root. installed says whether a program is on this machine.
func Detect(files Files, installed func(program string) bool) (Project, error) {
	var (
		project           Project
		setups, refreshes []string
		builds            bool
	)
	for _, ecosystem := range []struct {
		name   string
		detect func(Files, func(string) bool) (recipe, error)
	}{{"go", detectGo}, {"node", detectNode}, {"python", detectPython}, {"rust", detectRust}, {"make", detectMake}} {
		// A Makefile beside a language's own tests mostly runs those again, with tools that may be missing.
		if ecosystem.name == "make" && len(project.Gates) > 0 {
			break
		}
		r, err := ecosystem.detect(files, installed)
		if err != nil {
			return Project{}, err
		}
		if r.setup != "" {
			setups, refreshes = append(setups, r.setup), append(refreshes, cmp.Or(r.refresh, r.setup))
			builds = builds || r.builds
		}
		if r.test != "" {
			project.Gates = append(project.Gates, run.Gate{Name: ecosystem.name + "-test", Run: r.test, Timeout: run.DefaultGateTimeout})
		}
	}
	if len(project.Gates) == 1 {
		project.Gates[0].Name = "test"
	}
	project.Setup = run.Setup{Run: strings.Join(setups, " && "), Refresh: strings.Join(refreshes, " && "), Detected: len(setups) > 0, Builds: builds}
	return project, nil
}

func detectGo(files Files, _ func(string) bool) (recipe, error) {
	r := recipe{setup: "go mod download", refresh: "go mod download all", test: "go test ./..."}
	switch {
	case files.Has("go.work"):
		r.test = "go test $(go list -m -f '{{.Dir}}/...')"
	case !files.Has("go.mod"):
		return recipe{}, nil
	case files.Has("vendor/modules.txt"):
		r.setup = ""
	}
	return r, nil
}

func detectRust(files Files, _ func(string) bool) (recipe, error) {
	if !files.Has("Cargo.toml") {
		return recipe{}, nil
	}
	return recipe{setup: "cargo fetch", test: "cargo test --workspace"}, nil
}

func detectMake(files Files, _ func(string) bool) (recipe, error) {
	for _, name := range []string{"GNUmakefile", "makefile", "Makefile"} {
		if !files.Has(name) {
			continue
		}
		makefile, err := files.Read(name)
		for _, target := range []string{"test", "check"} {
			if regexp.MustCompile(`(?m)^(\S+ +)*` + target + `( +\S+)* *::?($|[^=])`).MatchString(makefile) {
				return recipe{test: "make " + target}, nil
			}
		}
		return recipe{}, err
	}
	return recipe{}, nil
}

// buildsNothing matches the install scripts that only set up git hooks or check the package manager.
var buildsNothing = regexp.MustCompile(`^(|husky( install)?|simple-git-hooks|lefthook install|npx only-allow \w+)$`)

func detectNode(files Files, _ func(string) bool) (recipe, error) {
	if !files.Has("package.json") {
		return recipe{}, nil
	}
	source, err := files.Read("package.json")
	if err != nil {
		return recipe{}, err
	}
	var manifest struct {
		PackageManager                            string
		Scripts                                   struct{ Test, Preinstall, Install, Postinstall, Prepare, Prepublish string }
		Dependencies, DevDependencies, Workspaces json.RawMessage
	}
	if err := json.Unmarshal([]byte(source), &manifest); err != nil {
		return recipe{}, fmt.Errorf("package.json: %w", err)
	}
	r := nodeRecipe(files, manifest.PackageManager)
	s := manifest.Scripts
	r.builds = slices.ContainsFunc([]string{s.Preinstall, s.Install, s.Postinstall, s.Prepare, s.Prepublish}, func(script string) bool {
		return !buildsNothing.MatchString(script)
	})
	if !r.builds && manifest.Dependencies == nil && manifest.DevDependencies == nil && manifest.Workspaces == nil {
		r.setup = ""
	}
	if test := manifest.Scripts.Test; test == "" || strings.Contains(test, "no test specified") {
		r.test = ""
	}
	return r, nil
}

func nodeRecipe(files Files, declared string) recipe {
	manager, version, _ := strings.Cut(declared, "@")
	pnpm := recipe{setup: "pnpm install --frozen-lockfile", refresh: "pnpm install --no-frozen-lockfile", test: "pnpm test"}
	yarn := recipe{setup: "yarn install --frozen-lockfile", refresh: "yarn install", test: "yarn test"}
	if files.Has(".yarnrc.yml") || manager == "yarn" && !strings.HasPrefix(version, "1.") {
		yarn.setup, yarn.refresh = "yarn install --immutable", "yarn install --no-immutable"
	}
	switch {
	case files.Has("pnpm-lock.yaml") && cmp.Or(manager, "pnpm") == "pnpm":
		return pnpm
	case files.Has("yarn.lock") && cmp.Or(manager, "yarn") == "yarn":
		return yarn
	case manager == "pnpm":
		return recipe{setup: pnpm.refresh, test: pnpm.test}
	case manager == "yarn":
		return recipe{setup: yarn.refresh, test: yarn.test}
	case files.Has("package-lock.json", "npm-shrinkwrap.json"):
		return recipe{setup: "npm ci", refresh: "npm install", test: "npm test"}
	default:
		return recipe{setup: "npm install --no-package-lock", test: "npm test"}
	}
}

var manifestName = regexp.MustCompile(`^(go\.(mod|sum|work|work\.sum)` +
	`|package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|\.npmrc|\.yarnrc(\.yml)?` +
	`|pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm|Pipfile)\.lock|Pipfile|.*(requirements|constraints).*\.(txt|in)|\.python-version` +
	`|Cargo\.(toml|lock)|rust-toolchain(\.toml)?` +
	`|Gemfile(\.lock)?|composer\.(json|lock)|pom\.xml|.*\.gradle(\.kts)?|mix\.(exs|lock))$`)

// IsManifest reports whether a file says which dependencies setup installs.
func IsManifest(file string) bool {
	return manifestName.MatchString(path.Base(file)) || path.Base(path.Dir(file)) == "requirements"
}

var dependencyName = regexp.MustCompile(`^(node_modules|\.pnp\..*|\.yarn|install-state\.gz|\.pnpm-store|_|\.venv|.*\.egg-info|\.eggs|__pycache__|_version\.py)$`)

// IsBuilt reports whether something that setup left in a checkout may have been built from the
// project's source, as by an npm prepare script, and is not just installed dependencies.
func IsBuilt(output string) bool {
	return !IsManifest(output) && !dependencyName.MatchString(path.Base(output))
}
