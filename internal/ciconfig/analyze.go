package ciconfig

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// analysis is what a script does, including what its tasks do.
type analysis struct {
	// kind is empty if the script checks nothing.
	kind Kind
	name string
	// checks is as in [Command].
	checks   []string
	programs []Program
	// calls holds every command, without its launchers.
	calls []call
	// delivers is true if the script publishes or uploads something.
	delivers bool
	// needs names something that the script needs and a gate does not have.
	needs string
	// uninstalled names a program that the script runs from a place which no detected setup fills.
	uninstalled string
}

// call is one command of a script.
type call struct {
	dir   string
	words []string
}

// scope is what a script inherits from its caller.
type scope struct {
	env   variables
	depth int
	// inNode is true in a script of a package.json.
	inNode bool
}

func (a *analysis) merge(other analysis) {
	if a.kind == "" || other.kind == Test && a.kind != Test {
		a.kind, a.name = other.kind, other.name
	}
	a.checks = appendNew(a.checks, other.checks...)
	a.programs = appendNew(a.programs, other.programs...)
	a.calls = append(a.calls, other.calls...)
	a.delivers = a.delivers || other.delivers
	a.needs = cmp.Or(a.needs, other.needs)
	a.uninstalled = cmp.Or(a.uninstalled, other.uninstalled)
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// analyze finds out what a script does in a directory.
func (r *reader) analyze(dir, script string, s scope) analysis {
	statements, _ := r.parse(script) // A script that does not parse checks nothing.
	return r.analyzeStatements(dir, statements, s)
}

func (r *reader) analyzeStatements(dir string, statements []*syntax.Stmt, s scope) analysis {
	var (
		result    analysis
		functions []string
		// hasSourced is true once the script has read another, which may define functions or extend PATH.
		hasSourced bool
	)
	for _, statement := range statements {
		for n := range syntax.Preorder(statement) {
			if function, ok := n.(*syntax.FuncDecl); ok && function.Name != nil {
				functions = append(functions, function.Name.Value)
			}
			command, ok := n.(*syntax.CallExpr)
			if !ok {
				continue
			}
			switch words := wordsOf(command, s.env); {
			case len(words) == 0 || slices.Contains(functions, words[0]):
			case words[0] == "cd" && len(words) == 2:
				if r.hasDir(join(dir, words[1])) {
					dir = join(dir, words[1])
				}
			default:
				found := r.analyzeCall(dir, words, s)
				if hasSourced && found.kind == "" {
					found.programs = nil
				}
				hasSourced = hasSourced || words[0] == "." || words[0] == "source"
				result.merge(found)
			}
		}
	}
	return result
}

func (r *reader) analyzeCall(dir string, words []string, s scope) analysis {
	launchers, words := unwrap(words)
	line := flat(words)
	result := analysis{
		calls:    []call{{dir, words}},
		delivers: delivers().MatchString(line),
		programs: programsOf(dir, launchers, words, s.inNode),
	}
	switch {
	case strings.HasPrefix(words[0], "docker") || words[0] == "podman":
		result.needs = "Docker"
	case slices.Contains(launchers, "sudo"):
		result.needs = "root"
	case needsNetwork().MatchString(line) || installs().MatchString(line):
		result.needs = "the network"
	}
	result.uninstalled = r.uninstalledProgram(dir, launchers)
	if t, ok := toolOf(words); ok && !installs().MatchString(line) {
		result.kind, result.name = t.kind, t.name
		result.checks = []string{checkID(dir, words)}
		return result
	}
	for _, t := range r.tasksOf(dir, words) {
		result.merge(r.analyzeTask(t, words, s))
	}
	return result
}

// uninstalledProgram returns the launcher that depends on packages for which Pawl detects no setup, or "".
func (r *reader) uninstalledProgram(dir string, launchers []string) string {
	for _, name := range launchers {
		isInstalledBySetup := strings.Contains(name, "node_modules/") || strings.Contains(name, "venv/")
		isUntracked := localProgram().MatchString(name) && filepath.IsLocal(name) && !r.files.Has(join(dir, name))
		if name == "bundle" || isUntracked && !isInstalledBySetup {
			return name
		}
	}
	return ""
}

// analyzeTask finds out what a task does. words is the command that runs it.
func (r *reader) analyzeTask(t task, words []string, s scope) analysis {
	var result analysis
	if s.depth < maxDepth {
		for _, script := range t.scripts {
			result.merge(r.analyze(t.dir, script, scope{env: s.env, depth: s.depth + 1, inNode: t.inNode}))
		}
	}
	promised := kindOfName(t.name)
	changesFiles := slices.ContainsFunc(result.calls, func(c call) bool {
		return checksNothing().MatchString(flat(c.words))
	})
	switch {
	case otherName().MatchString(t.name):
		result.kind, result.checks = "", nil
	case result.kind == "" && promised != "" && !changesFiles:
		result.kind, result.checks = promised, []string{checkID(t.dir, []string{words[0], t.name})}
	}
	result.name = t.name
	return result
}

// checkID identifies a check by its directory and by the words that matter.
func checkID(dir string, words []string) string {
	isNoise := func(word string) bool { return cosmetic().MatchString(word) || word == dynamic }
	id := strings.Join(slices.DeleteFunc(slices.Clone(words), isNoise), " ")
	return dir + ": " + strings.TrimSuffix(id, " .")
}

// programsOf returns the programs that a command looks for on PATH.
func programsOf(dir string, launchers, words []string, inNode bool) []Program {
	var names []string
	isModule := false
	for _, name := range launchers {
		inNode = inNode || nodeLauncher().MatchString(name)
		isModule = isModule || strings.HasPrefix(name, "python") || name == "go" || name == "bundle"
		if !pythonRunner().MatchString(name+" run x") && !strings.Contains(name, "=") {
			names = append(names, name)
		}
	}
	isLocal := len(launchers) > 0 && strings.Contains(launchers[len(launchers)-1], "/")
	inNode = inNode || isLocal && strings.Contains(launchers[len(launchers)-1], "node_modules/")
	if isPythonTool := slices.Contains(pythonTools, words[0]); isPythonTool || (!isLocal || inNode) && !isModule {
		names = append(names, words[0])
	}
	if len(words) > 1 && words[0] == "cargo" && slices.Contains(cargoPlugins, words[1]) {
		names = append(names, "cargo-"+words[1])
	}
	var programs []Program
	for _, name := range names {
		if name != "" && !strings.ContainsAny(name, "/$") && !slices.Contains(builtins, name) {
			programs = append(programs, Program{Name: name, Dir: dir, FromNode: inNode})
		}
	}
	return programs
}

var cargoPlugins = []string{"clippy", "fmt", "hack", "nextest", "llvm-cov", "tarpaulin", "miri"}

// builtins are the commands of the shell that are not programs too.
var builtins = strings.Fields(`. : alias break cd command continue eval exec exit getopts hash popd pushd read return
	set shift shopt source time trap type ulimit umask unset wait`)

// gateName turns the name of a tool or a task into a short name for a gate.
func gateName(name string) string {
	name = strings.TrimSuffix(path.Base(name), ".sh")
	name = strings.Trim(notInName().ReplaceAllString(strings.ToLower(name), "-"), "-")
	return name[:min(len(name), 30)]
}

var notInName = lazyRegexp(`[^a-z0-9]+`)
