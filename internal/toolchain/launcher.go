package toolchain

import (
	"path"
	"slices"
	"strings"
)

// Launcher is a program that runs the command in its arguments, such as env or `uv run`.
type Launcher struct {
	Program string
	// Subcommand, if set, is the word without which the program launches nothing.
	Subcommand string
	// Options are the options that take an argument, separated by spaces.
	Options string
	// DirOptions are further such options, whose argument is the directory in which the command runs.
	DirOptions string
	// Operands is the number of words between the options and the command, such as a time limit.
	Operands int
	// Provides is true if the launcher may find or install the command's program, which then need not be on PATH.
	Provides bool
}

var (
	launchers  = Collect(func(t *Toolchain) []Launcher { return t.Programs.Launchers })
	assignment = compileOnce(`^\w+=`)
)

// launched is the command that a launcher runs.
type launched struct {
	words []string
	// dir is the directory in which the command runs, or "" for the launcher's own.
	dir      string
	provided bool
}

// unwrap returns the command that some words launch. It reports false if they launch none.
func unwrap(words []string) (launched, bool) {
	for _, l := range launchers {
		if l.Program != path.Base(words[0]) {
			continue
		}
		command := launched{words: words[1:], provided: l.Provides}
		l.skipOptions(&command)
		if l.Subcommand != "" {
			if len(command.words) == 0 || command.words[0] != l.Subcommand {
				continue
			}
			command.words = command.words[1:]
			l.skipOptions(&command)
		}
		command.words = command.words[min(l.Operands, len(command.words)):]
		for len(command.words) > 0 && assignment().MatchString(command.words[0]) {
			command.words = command.words[1:]
		}
		return command, len(command.words) > 0
	}
	return launched{}, false
}

// skipOptions removes the launcher's options, with their arguments, from the start of a command.
func (l Launcher) skipOptions(command *launched) {
	dirOptions := strings.Fields(l.DirOptions)
	withArgument := append(strings.Fields(l.Options), dirOptions...)
	for len(command.words) > 0 && strings.HasPrefix(command.words[0], "-") {
		word := command.words[0]
		command.words = command.words[1:]
		if word == "--" {
			return
		}
		option, argument := splitOption(word, withArgument)
		if option == "" {
			continue
		}
		if argument == "" && !strings.HasSuffix(word, "=") && len(command.words) > 0 {
			argument, command.words = command.words[0], command.words[1:]
		}
		switch {
		case slices.Contains(dirOptions, option):
			command.dir = argument
		case l.Program == "env" && (option == "-S" || option == "--split-string"):
			command.words = append(strings.Fields(argument), command.words...)
		}
	}
}

// splitOption returns the one among some options that a word has, or "", and the argument that is in the same word.
// The word may be a long option, or a group of short ones.
func splitOption(word string, options []string) (option, argument string) {
	if name, argument, _ := strings.Cut(word, "="); strings.HasPrefix(word, "--") {
		if slices.Contains(options, name) {
			return name, argument
		}
		return "", ""
	}
	for i := 1; i < len(word); i++ {
		if name := "-" + word[i:i+1]; slices.Contains(options, name) {
			return name, word[i+1:]
		}
	}
	return "", ""
}
