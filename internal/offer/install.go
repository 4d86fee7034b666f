package offer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"

	"pawl/internal/ciconfig"
	"pawl/internal/text"
	"pawl/internal/toolchain"
)

// installer knows what a project's setup installs, and how to install more.
type installer struct {
	Project
	// words are the words of the setup command.
	words []string
	// hasVenv is true if setup makes a virtual environment for Python.
	hasVenv bool
}

func newInstaller(p Project) installer {
	in := installer{Project: p, words: packageNames(p.Setup)}
	in.hasVenv = in.mentions("venv", ".venv", "uv", "poetry", "pip", "pip3")
	return in
}

func (in installer) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(in.words, word) })
}

// needs returns the steps that setup must be extended with for a command, and a program that no step can install.
func (in installer) needs(c ciconfig.Command) (steps []string, missing string) {
	python := in.pythonPackages(c.Dir)
	isAbsent := func(argument string) bool {
		names := packageNames(argument)
		return len(names) > 0 && argument[0] != '-' && names[0] != "." && !slices.Contains(python, names[0])
	}
	// What CI installs for all its steps matters only if Pawl's own setup installs no Python packages.
	isNeeded := c.Task != "" && slices.ContainsFunc(c.Packages, isAbsent) || !in.hasVenv && c.Packages != nil
	if isNeeded {
		steps = append(steps, in.pipInstall(c.Dir, quote(c.Packages...)))
		python = append(python, packageNames(strings.Join(c.Packages, " "))...)
	}
	for _, program := range c.Programs {
		requirement, fromPip := strings.CutPrefix(program.Install, "pip install ")
		switch name, own := program.Name, in.programSetup(program.Name); {
		case own != "":
			if !strings.Contains(in.Setup, own) {
				steps = append(steps, own)
			}
		case fromPip && slices.Contains(python, name), name == "python" && (in.hasVenv || steps != nil):
		case fromPip && in.hasVenv && !slices.Contains(standalone, name):
			steps = append(steps, in.pipInstall(c.Dir, requirement))
		case in.Installed(name), program.FromNode && in.hasNodeProgram(program):
		case program.Install != "" && strings.Contains(in.Setup, program.Install):
		case fromPip && in.Installed("python3"):
			steps = append(steps, in.pipInstall(c.Dir, requirement))
		case program.Install != "" && !fromPip:
			steps = append(steps, program.Install)
		default:
			missing = cmp.Or(missing, name)
		}
	}
	for _, step := range c.Prepare {
		if !strings.Contains(in.Setup, step) {
			steps = append(steps, inDir(c.Dir, step))
		}
	}
	return steps, missing
}

// programSetup returns the step that lets a program such as pre-commit run without the network, or "".
func (in installer) programSetup(program string) string {
	setups := toolchain.Collect(func(t *toolchain.Toolchain) []toolchain.ProgramSetup { return t.Programs.Setups })
	for _, p := range setups {
		if p.Program == program && in.Files.Has(p.File) {
			return p.Setup
		}
	}
	return ""
}

// standalone lists the Python tools that work from outside the project's virtual environment.
var standalone = []string{"ruff", "codespell", "yamllint", "tox", "nox"}

// pythonProject returns the nearest directory at or above dir that has a Python project, and whether there is one.
func (in installer) pythonProject(dir string) (string, bool) {
	for dir = path.Clean(dir); ; dir = path.Dir(dir) {
		isProject := in.Files.Has(
			path.Join(dir, "pyproject.toml"), path.Join(dir, "setup.py"), path.Join(dir, "requirements.txt"))
		if dir == "." {
			return "", isProject
		}
		if isProject && strings.Contains(in.Setup, dir) {
			return dir, true
		}
	}
}

// pipInstall returns a step that installs packages for the commands in a directory.
func (in installer) pipInstall(dir, arguments string) string {
	switch project, ok := in.pythonProject(dir); {
	case !in.hasVenv || !ok:
		return "python3 -m venv .venv && pip install " + arguments
	case in.mentions("uv"):
		return inDir(project, "uv pip install "+arguments)
	case project != "":
		return inDir(project, ".venv/bin/pip install "+arguments)
	default:
		return "pip install " + arguments
	}
}

// pyproject is the part of a pyproject.toml that lists requirements.
type pyproject struct {
	Project struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]any `toml:"dependency-groups"`
	Tool   struct {
		UV struct {
			DefaultGroups   any      `toml:"default-groups"`
			DevDependencies []string `toml:"dev-dependencies"`
		}
		Poetry struct {
			DevDependencies map[string]any `toml:"dev-dependencies"`
			Group           map[string]struct {
				Optional     bool
				Dependencies map[string]any
			}
		}
	}
}

// pythonPackages returns words that include the names of the Python packages that setup installs for a directory.
func (in installer) pythonPackages(dir string) []string {
	if !in.hasVenv {
		return nil
	}
	project, _ := in.pythonProject(dir)
	sources := []string{in.Setup}
	for _, word := range in.words {
		if strings.HasSuffix(word, ".txt") {
			for line := range strings.Lines(in.read(path.Join(project, word))) {
				requirement, _, _ := strings.Cut(line, "#")
				sources = append(sources, requirement)
			}
		}
	}
	var manifest pyproject
	_ = toml.Unmarshal([]byte(in.read(path.Join(project, "pyproject.toml"))), &manifest) // Detection reports errors.
	sources = append(sources, manifest.Project.Dependencies...)
	for name, requirements := range manifest.Project.Extras {
		if in.mentions("--all-extras", name) {
			sources = append(append(sources, name), requirements...)
		}
	}
	if in.mentions("uv") {
		sources = append(sources, manifest.Tool.UV.DevDependencies...)
		groups := packageNames(fmt.Sprint(cmp.Or(manifest.Tool.UV.DefaultGroups, any("dev"))))
		for name, members := range manifest.Groups {
			if slices.Contains(groups, name) || slices.Contains(groups, "all") || in.mentions("--all-groups", name) {
				sources = append(sources, fmt.Sprint(members))
			}
		}
	}
	if in.mentions("poetry") {
		sources = append(sources, fmt.Sprint(manifest.Tool.Poetry.DevDependencies))
		for _, group := range manifest.Tool.Poetry.Group {
			if !group.Optional {
				sources = append(sources, fmt.Sprint(group.Dependencies))
			}
		}
	}
	return packageNames(strings.Join(sources, " "))
}

// nodePackages names the package of each program that is not named after its package.
var nodePackages = map[string]string{
	"tsc": "typescript", "run-s": "npm-run-all", "run-p": "npm-run-all",
}

// hasNodeProgram reports whether setup installs a program into a node_modules that the program's directory can see.
func (in installer) hasNodeProgram(program ciconfig.Program) bool {
	if !in.mentions("npm", "pnpm", "yarn", "bun") {
		return false
	}
	type manifest struct {
		Dependencies, DevDependencies map[string]string
		Workspaces                    json.RawMessage
	}
	var root, own manifest
	// Detection reports a broken manifest.
	_ = json.Unmarshal([]byte(in.read("package.json")), &root)
	if strings.Contains(in.Setup, program.Dir) || root.Workspaces != nil || in.Files.Has("pnpm-workspace.yaml") {
		_ = json.Unmarshal([]byte(in.read(path.Join(program.Dir, "package.json"))), &own)
	}
	declared := fmt.Sprint(root.Dependencies, root.DevDependencies, own.Dependencies, own.DevDependencies)
	return strings.Contains(declared, cmp.Or(nodePackages[program.Name], program.Name))
}

// read returns a file's text, or "" if it cannot be read. Such a file shows nothing to be installed.
func (in installer) read(file string) string {
	source, _ := in.Files.Read(file)
	source, _ = text.Decode([]byte(source))
	return source
}

// packageNames splits text into the words that could be names of packages or files.
func packageNames(s string) []string {
	return strings.FieldsFunc(s, func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("-_./", c)
	})
}

// inDir returns a setup step that runs in a directory, and leaves the later steps at the root.
func inDir(dir, step string) string {
	if dir == "" {
		return step
	}
	return "(cd " + quote("./"+dir) + " && " + step + ")"
}

// quote returns words for a shell.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], _ = syntax.Quote(word, syntax.LangBash) // Only a NUL fails, and ciconfig returns none.
	}
	return strings.Join(quoted, " ")
}
