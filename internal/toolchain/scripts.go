package toolchain

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	interpreter = regexp.MustCompile(`^(\.|source|(ba|da|z|k)?sh|python[\d.]*|node|deno|bun|tsx|ts-node|ruby|perl|php|lua|pytest|bats|make)$`)
	adapter     = regexp.MustCompile(`^(\.|source|eval|command|which|type|hash)$`)
	// wrapper matches what may stand before the real program of a command.
	wrapper = regexp.MustCompile(`^(env|exec|time|timeout|nice|nohup|npx|uv|poetry|run|-.*|\w+=.*|\d+[smh]?)$`)
)

// Invocation is what a shell command runs, as far as can be told without running it.
type Invocation struct {
	// Programs are looked up on PATH.
	Programs []string
	// Scripts are paths from the repository's root: of programs, and of what interpreters are given.
	// A file that the command only reads, as grep does, is not among them.
	Scripts []string
	// Absolute are such files that it names by their whole path.
	Absolute []string
	// Adapts means that the command defines, looks for or moves programs itself, so it may not need all of Programs.
	Adapts bool
	// Unreadable says why the command does not parse, if it does not.
	Unreadable error

	// dirs are the folders that the command may be in. Which it is in when is not worked out: a script counts in each.
	dirs []string
}

// Invokes reads a shell command. One that does not parse invokes nothing.
func Invokes(command string) Invocation {
	found := Invocation{dirs: []string{"."}}
	found.read(command)
	found.Adapts = strings.Contains(command, "PATH=") || slices.ContainsFunc(found.Programs, adapter.MatchString)
	return found
}

// Runs reports whether a file is among the scripts, which may be patterns.
func (v *Invocation) Runs(file string) bool {
	return slices.ContainsFunc(v.Scripts, func(script string) bool {
		matched, _ := path.Match(script, file)
		return matched || script == file
	})
}

func (v *Invocation) inEachDir(name string) []string {
	if path.IsAbs(name) {
		v.Absolute = append(v.Absolute, name)
	}
	paths := make([]string, min(len(v.dirs), 64))
	for i := range paths {
		paths[i] = path.Join(v.dirs[i], name)
	}
	return paths
}

func (v *Invocation) read(command string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		v.Unreadable = err
		return
	}
	var functions []string
	for node := range syntax.Preorder(file) {
		switch node := node.(type) {
		case *syntax.FuncDecl:
			if node.Name != nil { // The parser takes `() {}`, which has none.
				functions = append(functions, node.Name.Value)
			}
		case *syntax.CallExpr:
			words := literals(node.Args)
			for len(words) > 1 && wrapper.MatchString(words[0]) {
				words = words[1:]
			}
			if len(words) > 1 && (words[0] == "cd" || words[0] == "pushd") {
				v.dirs = append(v.dirs, v.inEachDir(words[1])...)
			} else if len(words) > 0 && words[0] != "" && !slices.Contains(functions, words[0]) {
				v.call(words[0], words[1:])
			}
		}
	}
}

func (v *Invocation) call(program string, arguments []string) {
	if strings.Contains(program, "/") {
		v.Scripts = append(v.Scripts, v.inEachDir(program)...)
	} else {
		v.Programs = append(v.Programs, program)
	}
	if !interpreter.MatchString(path.Base(program)) {
		return
	}
	for i, argument := range arguments {
		if strings.HasPrefix(argument, "-") {
			continue
		}
		if i > 0 && strings.HasSuffix(program, "sh") && strings.HasPrefix(arguments[i-1], "-") && strings.HasSuffix(arguments[i-1], "c") {
			v.read(argument)
			return
		}
		script, _, _ := strings.Cut(argument, "::") // As in pytest's file::test.
		v.Scripts = append(v.Scripts, v.inEachDir(script)...)
		// The script is the first argument that looks like a file. What follows is its input.
		if strings.ContainsAny(script, "./") && program != "pytest" && !slices.Contains(arguments[:i], "pytest") {
			return
		}
	}
}

// literals returns each word without its quotes, or "" for one that is only known when it runs.
func literals(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		for node := range syntax.Preorder(word) {
			switch node := node.(type) {
			case *syntax.Lit:
				texts[i] += node.Value
				continue
			case *syntax.SglQuoted:
				texts[i] += node.Value
				continue
			case *syntax.Word, *syntax.DblQuoted:
				continue
			}
			texts[i] = ""
			break
		}
	}
	return texts
}
