package lockfile

import (
	"regexp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
)

// Move is an update of one package.
type Move struct {
	*Package
	To string
	// Path is the module that holds To, where that is a new major version of a Go module.
	Path string
}

// recipe is the way to make some moves.
type recipe struct {
	commands []string
	// byHand names a manifest that a person must edit first.
	byHand string
}

// Update is how some moves are made together, from the repository's root.
type Update struct {
	Command string
	// Script is the command for unattended use: it runs no package's scripts, and leaves the project's files in order.
	Script string
	// ByHand names a manifest that a person must edit before the command, as no tool would do that properly. There is then no script.
	ByHand string
}

// Update words the commands for some moves.
func (p *Project) Update(moves ...Move) Update {
	how, enter := p.update(moves), words("cd", notAFlag(p.workDir))
	u := Update{Command: strings.Join(slices.Compact(how.commands), " && "), ByHand: how.byHand}
	if u.ByHand == "" {
		u.Script = strings.Join(slices.DeleteFunc([]string{enter, p.before, u.Command, p.after}, func(step string) bool { return step == "" }), " && ")
	}
	if p.workDir != "." && u.Command != "" {
		u.Command = "(" + enter + " && " + u.Command + ")"
	}
	return u
}

func notAFlag(file string) string {
	if strings.HasPrefix(file, "-") {
		return "./" + file
	}
	return file
}

var plainWord = regexp.MustCompile(`^[\w@][\w@=./:+-]*$|^--?[\w@=./+-]+$|^\.[\w./-]*$`)

// words joins a command's words, each quoted if any shell might do anything with it. Empty ones are left out.
func words(all ...string) string {
	var quoted []string
	for _, word := range all {
		if word != "" && !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		if word != "" {
			quoted = append(quoted, word)
		}
	}
	return strings.Join(quoted, " ")
}

// option returns a flag with its value, or nothing if there is no value.
func option(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}

// batch gathers arguments under the commands that take them, so that packages that move together are in one command.
type batch struct {
	heads     []string
	arguments map[string][]string
}

func (b *batch) add(argument string, command ...string) {
	head := words(command...)
	if b.arguments == nil {
		b.arguments = map[string][]string{}
	}
	if b.arguments[head] == nil {
		b.heads = append(b.heads, head)
	}
	if !slices.Contains(b.arguments[head], argument) {
		b.arguments[head] = append(b.arguments[head], argument)
	}
}

func (b *batch) commands() (commands []string) {
	for _, head := range b.heads {
		commands = append(commands, head+" "+words(b.arguments[head]...))
	}
	return commands
}

// operator returns the way in which a range is written: exactly, with a tilde, or else as other.
func operator(e ecosystem.Ecosystem, declared, other string) string {
	switch {
	case e.IsVersion(strings.TrimLeft(declared, "=")):
		return ""
	case strings.HasPrefix(declared, "~"):
		return "~"
	default:
		return other
	}
}

// Held reports whether the packages that ask for an indirect dependency rule the move out, so that it takes an override.
func (p *Project) Held(m Move) bool {
	if p.Ecosystem == ecosystem.Go || m.Direct() {
		return false
	}
	if len(m.Ranges) == 0 {
		return p.Ecosystem != ecosystem.Python && p.Ecosystem.Breaks(m.Version, m.To) != ""
	}
	return slices.ContainsFunc(m.Ranges, func(wanted string) bool {
		return p.Ecosystem.Allows(wanted, m.Version) && !p.Ecosystem.Allows(wanted, m.To)
	})
}
