package toolchain

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"pawl/internal/run"
)

// project is what one toolchain has found in one directory.
type project struct {
	Recipe

	toolchain *Toolchain
	dir       Directory
	// workspace is the project above whose setup also serves this project, if there is one.
	workspace *project
	// untested is true if the project has no tests, so that its gate only builds it.
	untested bool
}

func (p *project) isRoot() bool { return p.dir.Path == "" }

func (p *project) hasTestCommand() bool { return p.Test != "" }

// contains reports whether a path is the project's directory or is below it.
func (p *project) contains(name string) bool { return name == p.dir.Path || isBelow(name, p.dir.Path) }

// hasTests reports whether the project's test command has any test to run.
func (p *project) hasTests() bool {
	hasTests := p.toolchain.Project.HasTests
	return p.hasTestCommand() && (hasTests == nil || hasTests(p.dir))
}

// missingTool returns a program that the project needs and that neither the machine nor setup provides, or "".
func (p *project) missingTool() string {
	for _, program := range ParseCommand(p.Setup + "\n" + p.Test).Programs {
		if IsTool(program) && !p.dir.Installed(program) {
			return program
		}
	}
	return ""
}

// setup returns the project's setup, with commands that start at the repository's root.
func (p *project) setup() run.Setup {
	if p.Setup == "" {
		return run.Setup{}
	}
	return run.Setup{
		Run:      p.fromRoot(p.Setup),
		Refresh:  p.fromRoot(cmp.Or(p.Refresh, p.Setup)),
		Detected: true,
		Builds:   p.Builds,
	}
}

// fromRoot returns a command that runs one of the project's commands in a subshell, in the project's directory.
func (p *project) fromRoot(command string) string {
	if p.isRoot() {
		return command
	}
	if programs := p.toolchain.Sandbox.TreePrograms; programs != nil {
		command = prependPath(joinEach("$PWD", programs)) + " && " + command
	}
	return "(" + changeDir(p.dir.Path) + " && " + command + ")"
}

// gate returns the project's gate, without its name. It reports false if the project has none.
func (p *project) gate() (run.Gate, bool) {
	gate := run.Gate{Run: p.Test, Dir: p.dir.Path, Timeout: run.DefaultGateTimeout}
	switch {
	case p.untested:
		gate.Run = p.Build
	case p.Results != "":
		gate.Results = path.Join(globCharacter().ReplaceAllString(p.dir.Path, "?"), p.Results)
	}
	return gate, gate.Run != ""
}

// globCharacter matches the characters that have a meaning in a glob. A configuration file has no way to escape them.
var globCharacter = compileOnce(`[*\[\]{}\\!]`)

// withoutUntested handles the projects that have no tests, in a repository that has tests elsewhere. A gate in which
// no test runs is red, so such a project is only built. If the root has tests, such a project in a subdirectory is
// most likely a tool or a web site, and is left out.
func withoutUntested(projects []*project) []*project {
	if len(projects) < 2 {
		return projects
	}
	tested := slices.DeleteFunc(slices.Clone(projects), func(p *project) bool { return !p.hasTests() })
	for _, p := range projects {
		p.untested = len(tested) > 0 && p.hasTestCommand() && !slices.Contains(tested, p)
	}
	rootDecides := slices.ContainsFunc(projects, func(p *project) bool {
		return p.isRoot() && p.hasTestCommand() && !p.untested
	})
	return slices.DeleteFunc(projects, func(p *project) bool {
		isNeeded := slices.ContainsFunc(tested, func(t *project) bool { return t == p || t.workspace == p })
		return rootDecides && !p.isRoot() && !isNeeded
	})
}

// helperPath matches the directories of the scripts that support a repository's projects.
var helperPath = compileOnce(`^(scripts?|tools?|hack|ci)/`)

// withoutRedundantMake removes the Makefile at the root if all the source is in projects that have their own tests.
// That Makefile can only run the same tests again.
func withoutRedundantMake(projects []*project, files Files) []*project {
	i := slices.IndexFunc(projects, func(p *project) bool { return p.isRoot() && p.toolchain == &makeToolchain })
	if i < 0 {
		return projects
	}
	others := slices.Delete(slices.Clone(projects), i, i+1)
	isElsewhere := func(file string) bool {
		return ForSource(file) != nil &&
			!slices.ContainsFunc(others, func(p *project) bool { return !p.isRoot() && p.contains(file) }) &&
			!helperPath().MatchString(file) && !samplePath().MatchString(parentDir(file))
	}
	if !slices.ContainsFunc(others, (*project).hasTests) || slices.ContainsFunc(files.Paths, isElsewhere) {
		return projects
	}
	return others
}

// nameSeparators matches what becomes a hyphen when a directory's path becomes part of a gate's name.
var nameSeparators = compileOnce(`[^\pL\pN_.]+`)

// gateName returns the name of a project's gate, such as "test", "go-test", "web-test" or "api-go-build".
// The toolchain is part of the name only if the directory has several gates.
func (p *project) gateName(shared bool) string {
	words := []string{strings.Trim(nameSeparators().ReplaceAllString(p.dir.Path, "-"), "-"), "", "test"}
	if shared {
		words[1] = p.toolchain.Name
	}
	if p.untested {
		words[2] = "build"
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), "-")
}
