package toolchain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// pyproject is the part of a pyproject.toml that detection reads.
type pyproject struct {
	Project *struct {
		Name         string
		Version      any
		Dynamic      []string
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	BuildSystem *struct {
		Backend string `toml:"build-backend"`
	} `toml:"build-system"`
	// Groups hold requirements, and tables that include other groups.
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		Setuptools map[string]any
		Hatch      struct{ Build map[string]any }
		UV         struct {
			Package   *bool
			Workspace struct{ Members, Exclude []string }
		}
		Poetry struct {
			PackageMode  *bool `toml:"package-mode"`
			Dependencies map[string]any
			Group        map[string]struct{ Dependencies map[string]any }
		}
	}
}

var (
	testRequirements = compileOnce(
		`^(requirements([-_/](dev|tests?|testing))?|(dev|tests?)[-_]requirements|tests?/requirements)\.txt$`)
	// otherRequirements are used by an application that has none of the testRequirements. The first that exists wins.
	otherRequirements = []string{
		"requirements/local.txt", "requirements/development.txt", "requirements/base.txt", "requirements/common.txt",
	}

	pythonIdentifier = compileOnce(`^\pL[\pL\pN_]*$`)
	// These match the directories and the modules at the top of a project that setuptools does not take for its code.
	notAPackage = compileOnce(`^(ci|bin|debian|docs?|documentation|manpages|news|newsfragments|changelog|tests?` +
		`|unit_tests?|examples?|scripts|tools|utils?|python|build|dist|v?env|requirements|tasks|fabfile|site_scons` +
		`|benchmarks?|exercises?|htmlcov)$`)
	notAModule = compileOnce(`^(setup|conftest|tests?|examples?|build|[tn]oxfile|pavement|dodo|tasks|fabfile` +
		`|[Ss][Cc]onstruct|conanfile|manage|benchmarks?|exercises?)$`)
)

// readPyproject returns the zero value for a directory that has no pyproject.toml.
func readPyproject(files Files) (pyproject, error) {
	var manifest pyproject
	if !files.Has("pyproject.toml") {
		return manifest, nil
	}
	source, err := files.Read("pyproject.toml")
	if err != nil {
		return manifest, err
	}
	if err := toml.Unmarshal([]byte(source), &manifest); err != nil {
		return manifest, fmt.Errorf("pyproject.toml: %w", err)
	}
	return manifest, nil
}

func isFalse(setting *bool) bool { return setting != nil && !*setting }

// hasMember reports whether a subdirectory is a member of the project's uv workspace.
func (p pyproject) hasMember(dir string) bool {
	workspace := p.Tool.UV.Workspace
	return listsMember(workspace.Members, dir) && !listsMember(workspace.Exclude, dir)
}

// members returns the directories of the members of the project's uv workspace.
func (p pyproject) members(dir Directory) []string {
	var members []string
	for _, name := range dir.Subprojects {
		if p.hasMember(name) && dir.Has(name+"/pyproject.toml") {
			members = append(members, name)
		}
	}
	return members
}

// isPackage reports whether pip can install the project itself. An application often has a manifest only to list its
// dependencies, and a layout in which the build backend finds no package.
func (p pyproject) isPackage(files Files) bool {
	backend := "setuptools"
	if p.BuildSystem != nil && p.BuildSystem.Backend != "" {
		backend = p.BuildSystem.Backend
	}
	switch {
	case files.Has("setup.py"):
		return true
	case p.Project == nil && p.BuildSystem == nil, isFalse(p.Tool.Poetry.PackageMode):
		return false
	case p.Project != nil && p.Project.Name != "" && p.Project.Version == nil && p.Project.Dynamic == nil:
		return false
	case strings.HasPrefix(backend, "setuptools"):
		listsCode := p.Tool.Setuptools["packages"] != nil || p.Tool.Setuptools["py-modules"] != nil ||
			p.Tool.Setuptools["package-dir"] != nil || strings.Contains(files.text("setup.cfg"), "[options")
		return listsCode || files.hasDir("src") || hasOneTopLevelName(files)
	case strings.HasPrefix(backend, "hatchling") && p.Project != nil && p.Tool.Hatch.Build == nil:
		name := strings.NewReplacer("-", "_", ".", "_").Replace(p.Project.Name)
		return files.Has("hatch.toml") || slices.ContainsFunc(files.Paths, func(file string) bool {
			file = "/" + strings.ToLower(file)
			return strings.HasSuffix(file, "/"+strings.ToLower(name)+"/__init__.py") || file == "/"+strings.ToLower(name)+".py"
		})
	default:
		return true
	}
}

// hasOneTopLevelName reports whether setuptools accepts a flat layout. It refuses to choose among several packages or,
// where there is no package, among several modules.
func hasOneTopLevelName(files Files) bool {
	packages := map[string]bool{}
	modules := 0
	for _, file := range files.Paths {
		top, _, isDir := strings.Cut(file, "/")
		module, isModule := strings.CutSuffix(file, ".py")
		switch {
		case isDir:
			packages[top] = true
		case isModule && pythonIdentifier().MatchString(module) && !notAModule().MatchString(module):
			modules++
		}
	}
	maps.DeleteFunc(packages, func(name string, _ bool) bool {
		return !pythonIdentifier().MatchString(name) || notAPackage().MatchString(name)
	})
	return len(packages) == 1 || len(packages) == 0 && modules <= 1
}

// pipArguments returns the arguments with which `pip install` installs all that the tests need, for the project and for
// the members of its workspace.
func (p pyproject) pipArguments(files Files, members []string) []string {
	arguments := p.ownArguments(files, ".")
	for _, member := range members {
		memberFiles := files.In(member)
		if manifest, err := readPyproject(memberFiles); err == nil { // withinPython reports a broken manifest.
			arguments = append(arguments, manifest.ownArguments(memberFiles, "./"+member)...)
			arguments = append(arguments, manifest.takeGroup(testSetName(manifest.Groups))...)
		}
	}
	for _, file := range files.Paths {
		if strings.HasSuffix(file, ".txt") && testRequirements().MatchString(file) {
			arguments = append(arguments, "-r", file)
		}
	}
	for _, file := range otherRequirements {
		if arguments == nil && files.Has(file) {
			arguments = []string{"-r", file}
		}
	}
	arguments = append(arguments, p.takeGroup(testSetName(p.Groups))...)
	return slices.Compact(append(arguments, "pytest"))
}

// ownArguments returns the arguments that install the project at a path or, if it is no package, its dependencies.
func (p pyproject) ownArguments(files Files, at string) []string {
	var extra string
	if p.Project != nil {
		extra = testSetName(p.Project.Extras)
	}
	// The install is editable, so that the tests import the checkout and not a copy of it.
	switch isPackage := p.isPackage(files); {
	case isPackage && extra != "":
		return []string{"-e", at + "[" + extra + "]"}
	case files.Has("setup.py"):
		return []string{"-e", at + "[test,tests,testing]"} // pip ignores the extras that do not exist.
	case isPackage:
		return []string{"-e", at}
	}
	var requirements []string
	if p.Project != nil {
		requirements = slices.Concat(p.Project.Dependencies, p.Project.Extras[extra])
	}
	poetry := p.Tool.Poetry
	return slices.Concat(requirements, poetryRequirements(poetry.Dependencies),
		poetryRequirements(poetry.Group[testSetName(poetry.Group)].Dependencies))
}

// poetryRequirements converts a table of Poetry's dependencies to pip's notation. It leaves out those with no version,
// which come from a path or from git.
func poetryRequirements(dependencies map[string]any) []string {
	var requirements []string
	for _, name := range slices.Sorted(maps.Keys(dependencies)) {
		value := dependencies[name]
		if table, ok := value.(map[string]any); ok {
			value = table["version"]
			if extras, ok := table["extras"].([]any); ok {
				name += strings.ReplaceAll(fmt.Sprint(extras), " ", ",")
			}
		}
		if constraint, ok := value.(string); ok && name != "python" {
			requirements = append(requirements, name+pipConstraint(constraint))
		}
	}
	return requirements
}

// pipConstraint converts one of Poetry's version constraints.
func pipConstraint(constraint string) string {
	version := strings.TrimLeft(constraint, "^~")
	parts := strings.Split(version, ".")
	var fixed int
	switch {
	case constraint == "*" || constraint == "":
		return ""
	case constraint[0] == '^':
		fixed = 1 + max(0, slices.IndexFunc(parts, func(part string) bool { return part != "0" }))
	case constraint[0] == '~' && !strings.HasPrefix(constraint, "~="):
		fixed = min(2, len(parts))
	case strings.ContainsAny(constraint[:1], "<>=!~"):
		return constraint
	default:
		return "==" + constraint
	}
	return ">=" + version + ",==" + strings.Join(parts[:fixed], ".") + ".*"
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
