package toolchain

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"mvdan.cc/sh/v3/syntax"
)

// maxWorkingDirs bounds the directories in which a script is looked for. Each cd doubles their number.
const maxWorkingDirs = 64

var (
	interpreter = Regexp(`^%s$`, func(t *Toolchain) []string { return t.Programs.Interpreters })
	multiFile   = Collect(func(t *Toolchain) []string { return t.Programs.MultiFile })
	// dynamicBuiltins are the shell commands that define programs or look for them.
	dynamicBuiltins = []string{".", "source", "eval", "command", "which", "type", "hash"}
)

// Invocation is what a shell command runs, as far as that is known without running it.
type Invocation struct {
	// Programs are the names that are looked up on PATH.
	Programs []string
	// Scripts are the programs that are specified by a path, and the files that are given to interpreters.
	// The paths start at the repository's root and may be patterns. A file that is only read, as by grep, is no script.
	Scripts []string
	// Absolute are the scripts that the command specifies by an absolute path.
	Absolute []string
	// Dirs are the directories that the command may enter, from the repository's root.
	Dirs []string
	// Dynamic is true if the command defines programs, looks for them or changes PATH. It may then work although some
	// of the Programs are not installed.
	Dynamic bool
	// SyntaxError is the syntax error of a command that does not parse.
	SyntaxError error

	defaultScripts []string
}

// ParseCommand parses a shell command. A command that does not parse invokes nothing.
func ParseCommand(command string) Invocation {
	p := commandParser{dirs: []string{"."}}
	p.parse(command)
	isDynamic := func(program string) bool { return slices.Contains(dynamicBuiltins, program) }
	p.found.Dynamic = p.found.Dynamic || strings.Contains(command, "PATH=") ||
		slices.ContainsFunc(p.found.Programs, isDynamic)
	return p.found
}

// Runs reports whether a file is among the scripts.
func (v *Invocation) Runs(file string) bool {
	return slices.ContainsFunc(v.Scripts, func(script string) bool {
		matched, _ := doublestar.Match(script, file) // A malformed pattern matches nothing.
		return matched || script == file
	})
}

// DefaultScripts returns the files that the programs run without being given their names, such as a Makefile.
func (v *Invocation) DefaultScripts() []string { return v.defaultScripts }

// commandParser builds an Invocation.
type commandParser struct {
	found Invocation
	// dirs are the directories that the command may be in. The parser does not follow the flow of control,
	// so a script counts in each of them.
	dirs []string
	// functions are the names that the command has defined.
	functions []string
}

func (p *commandParser) parse(command string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		p.found.SyntaxError = err
		return
	}
	syntax.Walk(file, p.visit)
}

func (p *commandParser) visit(node syntax.Node) (descend bool) {
	switch node := node.(type) {
	case *syntax.FuncDecl:
		if node.Name != nil { // The parser accepts `() {}`, which has no name.
			p.functions = append(p.functions, node.Name.Value)
		}
	case *syntax.Subshell:
		dirs := p.dirs
		for _, statement := range node.Stmts {
			syntax.Walk(statement, p.visit)
		}
		p.dirs = dirs
		return false
	case *syntax.CallExpr:
		p.addCommand(literals(node.Args))
	}
	return true
}

// addCommand records a simple command, or the command that it launches.
func (p *commandParser) addCommand(words []string) {
	if len(words) == 0 || words[0] == "" || slices.Contains(p.functions, words[0]) {
		return
	}
	command, isLauncher := unwrap(words)
	switch {
	case len(words) > 1 && (words[0] == "cd" || words[0] == "pushd"):
		p.enter(words[1])
	case isLauncher:
		if strings.Contains(words[0], "/") {
			p.addScript(words[0])
		}
		p.addLaunched(command)
	default:
		p.addCall(words[0], words[1:])
	}
}

func (p *commandParser) addLaunched(command launched) {
	dirs := p.dirs
	if command.dir != "" {
		p.enter(command.dir)
	}
	p.found.Dynamic = p.found.Dynamic || command.provided
	if command.provided && ForSource(command.words[0]) != nil {
		p.addScript(command.words[0])
	} else {
		p.addCommand(command.words)
	}
	p.dirs = dirs
}

func (p *commandParser) enter(dir string) {
	entered := p.resolve(dir)
	p.dirs = slices.Concat(p.dirs, entered)
	if dir != "" && !path.IsAbs(dir) {
		p.found.Dirs = append(p.found.Dirs, entered...)
	}
}

func (p *commandParser) addCall(program string, arguments []string) {
	if strings.Contains(program, "/") {
		p.addScript(program)
	} else {
		p.found.Programs = append(p.found.Programs, program)
	}
	for _, script := range Collect(func(t *Toolchain) []string { return t.Programs.DefaultScripts[program] }) {
		p.found.defaultScripts = append(p.found.defaultScripts, p.resolve(script)...)
	}
	if !interpreter().MatchString(path.Base(program)) {
		return
	}
	isMultiFile := func(word string) bool { return slices.Contains(multiFile, word) }
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			continue
		}
		if i > 0 && strings.HasSuffix(program, "sh") && isCommandFlag(arguments[i-1]) {
			p.parse(argument)
			return
		}
		script, _, _ := strings.Cut(argument, "::") // A test runner may accept FILE::TEST.
		p.addScript(script)
		// For most interpreters, the first argument that looks like a file is the script and the rest are its input.
		runsMore := isMultiFile(program) || slices.ContainsFunc(arguments[:i], isMultiFile)
		if strings.ContainsAny(script, "./") && !runsMore {
			return
		}
	}
}

// isCommandFlag reports whether a shell's argument is -c, alone or after other flags.
func isCommandFlag(argument string) bool {
	return strings.HasPrefix(argument, "-") && strings.HasSuffix(argument, "c")
}

func (p *commandParser) addScript(name string) {
	p.found.Scripts = append(p.found.Scripts, p.resolve(name)...)
}

// resolve returns the paths that a name has in each directory that the command may be in.
// It records a name that is absolute.
func (p *commandParser) resolve(name string) []string {
	if path.IsAbs(name) {
		p.found.Absolute = append(p.found.Absolute, name)
	}
	paths := make([]string, min(len(p.dirs), maxWorkingDirs))
	for i := range paths {
		paths[i] = path.Join(p.dirs[i], name)
	}
	return paths
}

func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = literal(word)
	}
	return texts
}

// literal returns a word without its quotes, or "" if its value is known only when the command runs.
// Of NAME=VALUE with such a value, it returns NAME=.
func literal(word *syntax.Word) string {
	var value strings.Builder
	for node := range syntax.Preorder(word) {
		switch node := node.(type) {
		case *syntax.Lit:
			value.WriteString(node.Value)
		case *syntax.SglQuoted:
			value.WriteString(node.Value)
		case *syntax.Word, *syntax.DblQuoted:
		default:
			return assignment().FindString(value.String())
		}
	}
	return value.String()
}
