// Package ciconfig reads how a repository checks itself: the commands that test it, lint it and check its types, and
// the services that those need. It reads CI definitions, Compose files, and the files of mise, just, tox, nox and
// pre-commit. It runs nothing.
//
// These files are written for other programs, and many are programs themselves. So the readers are lenient, and leave
// out whatever they cannot resolve.
package ciconfig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"pawl/internal/text"
	"pawl/internal/toolchain"
)

const (
	// maxFileSize is the size of the largest file that is read.
	maxFileSize = 512 << 10
	// maxDepth limits how deeply files, tasks and templates may refer to each other.
	maxDepth = 8
	// maxScripts limits the scripts that are parsed for one repository, because references can multiply them.
	maxScripts = 20_000
	// maxVariants limits the commands of one name that a file yields for one directory, as a matrix does.
	maxVariants = 3
)

// Kind is what a command checks.
type Kind string

// The kinds of command.
const (
	Test  Kind = "test"
	Lint  Kind = "lint"
	Types Kind = "types"
)

// Command is a command that checks the repository.
type Command struct {
	Kind Kind
	// Name is that of the command's tool or task.
	Name string
	// Run is the command, with the variables that it is given.
	Run string
	// Dir is the directory in which the command runs. It is empty for the root.
	Dir string
	// File is where the command was found.
	File string
	// Task is the command that the repository uses to run this one, such as `tox -e lint`. It is usually empty.
	Task string
	// InCI is true if CI runs the command.
	InCI bool
	// Doubt, if set, says why the command may fail on code that CI accepts.
	Doubt string
	// Checks identifies each check that the command makes, regardless of the task that it is run through.
	Checks []string
	// Programs are the programs that the command needs, including those of its tasks.
	Programs []Program
	// Packages are the arguments for `pip install` with which CI, tox or nox makes the command's environment.
	Packages []string
	// Prepare lists the commands that must have run, with the network, before this one can run without it.
	Prepare []string
}

// Program is a program that a command needs.
type Program struct {
	Name string
	// Dir is the directory in which it runs.
	Dir string
	// FromNode is true if it is looked for in node_modules too.
	FromNode bool
	// Install is a command that installs it without privileges, if one is known.
	Install string
}

// Definition is what a repository's files say about its checks.
type Definition struct {
	// Commands has those of CI first.
	Commands []Command
	Services []Service
	// Notes say what could not be read. Each starts with a file's name.
	Notes []string
}

// Read reads the definition from the files of a commit.
func Read(files toolchain.Files) Definition {
	r := newReader(files)
	r.readWorkflows()
	r.readGitLab()
	r.readCircleCI()
	r.readTasks()
	r.readUnusedCompose()
	return r.found
}

// Checks identifies the checks that a script makes in a directory, as [Command.Checks] does.
func Checks(files toolchain.Files, dir, script string) []string {
	return newReader(files).analyze(dir, script, scope{}).checks
}

// reader collects a definition.
type reader struct {
	files toolchain.Files
	found Definition
	// texts holds the files that have been read.
	texts map[string]string
	// tasks holds the tasks of each runner and directory that have been read.
	tasks map[[2]string]map[string]task
	// scripts counts the scripts that have been parsed.
	scripts int
}

func newReader(files toolchain.Files) *reader {
	return &reader{files: files, texts: map[string]string{}, tasks: map[[2]string]map[string]task{}}
}

// text returns a file's text with LF line endings, or "" if it is missing or cannot be read.
func (r *reader) text(file string) string {
	if source, ok := r.texts[file]; ok || !r.files.Has(file) {
		return source
	}
	source, err := r.files.Read(file)
	if err == nil && len(source) > maxFileSize {
		err = fmt.Errorf("it is larger than %d KiB", maxFileSize>>10)
	}
	if err == nil {
		source, err = text.Decode([]byte(source))
	}
	if err != nil {
		r.noteUnread(file, err)
		source = ""
	}
	r.texts[file] = strings.ReplaceAll(source, "\r\n", "\n")
	return r.texts[file]
}

// find returns the first of the named files that a directory has, in any letter case, or "".
func (r *reader) find(dir string, names ...string) string {
	for _, name := range names {
		wanted := join(dir, name)
		isWanted := func(file string) bool { return strings.EqualFold(file, wanted) }
		if i := slices.IndexFunc(r.files.Paths, isWanted); i >= 0 {
			return r.files.Paths[i]
		}
	}
	return ""
}

// hasDir reports whether the repository has a directory.
func (r *reader) hasDir(dir string) bool {
	i, _ := slices.BinarySearch(r.files.Paths, dir+"/")
	return dir == "" || i < len(r.files.Paths) && strings.HasPrefix(r.files.Paths[i], dir+"/")
}

func (r *reader) note(file, message string) {
	note := text.FirstLine(file, 200) + ": " + text.FirstLine(message, 200)
	if !slices.Contains(r.found.Notes, note) {
		r.found.Notes = append(r.found.Notes, note)
	}
}

func (r *reader) noteUnread(file string, err error) { r.note(file, "not read: "+err.Error()) }

// add records a command, unless the same checks are known already.
func (r *reader) add(c Command) {
	if hasHiddenText(c.Run + c.Dir + c.Task + strings.Join(slices.Concat(c.Prepare, c.Packages), "")) {
		r.note(c.File, "a command is left out because it has control characters")
		return
	}
	variants := 0
	for i, known := range r.found.Commands {
		if slices.Equal(known.Checks, c.Checks) {
			if known.Doubt != "" && c.Doubt == "" && c.InCI {
				r.found.Commands[i] = c
			}
			return
		}
		if known.File == c.File && known.Dir == c.Dir && known.Name == c.Name {
			variants++
		}
	}
	if variants == maxVariants {
		r.note(c.File, "further variants of "+c.Name+" are left out")
		return
	}
	r.found.Commands = append(r.found.Commands, c)
}

// hasHiddenText reports whether a reader could see something other than what a shell would run.
func hasHiddenText(s string) bool {
	return strings.ContainsFunc(s, func(c rune) bool { return c != '\n' && c != '\t' && !unicode.IsGraphic(c) })
}

// lazyRegexp compiles a pattern on its first use, so that commands which do not need it start sooner.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
