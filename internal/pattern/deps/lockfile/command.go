package lockfile

import (
	"regexp"
	"slices"
	"strings"

	"pawl/internal/pattern/deps/ecosystem"
)

// Move is an update of one package to another version.
type Move struct {
	*Package
	To string
	// Path is the package's new name, if the new version has one, as a new major version of a Go module does.
	Path string
	// Earlier lists the lower versions that other advice may have moved the package to by the time of this move.
	Earlier []string
}

// recipe is a package manager's way to make some moves.
type recipe struct {
	commands []string
	// manualEdit is a manifest that the user must edit first.
	manualEdit string
	// followUp lists the commands that the user must run last. An unattended update has the project's scriptSuffix.
	followUp []string
}

// Update says how to make some moves together. Its commands run in the root of the repository.
type Update struct {
	// Command is for the user to run.
	Command string
	// Script is for unattended use. It runs no package's install scripts, and keeps the project's files consistent.
	// It is empty if ManualEdit is set.
	Script string
	// ManualEdit is a manifest that the user must edit before running the command, because no tool edits it correctly.
	ManualEdit string
}

// Update returns the commands that make some moves.
func (p *Project) Update(moves ...Move) Update {
	r := p.recipeFor(moves)
	cd := shellJoin("cd", pathArgument(p.workDir))
	u := Update{Command: strings.Join(slices.Compact(r.commands), " && "), ManualEdit: r.manualEdit}
	if u.ManualEdit == "" {
		steps := []string{cd, p.scriptPrefix, u.Command, p.scriptSuffix}
		u.Script = strings.Join(slices.DeleteFunc(steps, func(step string) bool { return step == "" }), " && ")
	}
	u.Command = strings.Join(append([]string{u.Command}, r.followUp...), " && ")
	if p.workDir != "." && u.Command != "" {
		u.Command = "(" + cd + " && " + u.Command + ")"
	}
	return u
}

// NeedsOverride reports whether the parents of an indirect dependency do not allow a move.
func (p *Project) NeedsOverride(m Move) bool {
	switch {
	case m.IsDirect():
		return false
	case len(m.Ranges) == 0:
		return !p.openRanges && !p.Ecosystem.IsCompatible(m.Version, m.To)
	}
	return slices.ContainsFunc(m.Ranges, func(r Range) bool { return p.blocks(r, m) })
}

// blocks reports whether a range keeps a package from making a move.
func (p *Project) blocks(r Range, m Move) bool {
	return p.Ecosystem.Allows(r.Versions, m.Version) && !p.Ecosystem.Allows(r.Versions, m.To)
}

// blockingParents returns the parents whose ranges keep a package from making a move, in order of name. If the ranges
// are not known, it returns all parents of a package that needs an override.
func (p *Project) blockingParents(m Move) (parents []*Package) {
	if len(m.Ranges) == 0 && p.NeedsOverride(m) {
		parents = slices.Clone(m.Parents)
	}
	for _, r := range m.Ranges {
		if r.Parent != nil && p.blocks(r, m) {
			parents = append(parents, r.Parent)
		}
	}
	slices.SortFunc(parents, compareNames)
	return slices.Compact(parents)
}

// keeping returns commands that run some others, and then put a file back as it was.
func keeping(file string, commands ...string) []string {
	return slices.Concat([]string{shellJoin("cp", file, file+backupSuffix)}, commands,
		[]string{shellJoin("mv", file+backupSuffix, file)})
}

// pathArgument returns a path in a form that a command cannot mistake for a flag.
func pathArgument(file string) string {
	if strings.HasPrefix(file, "-") {
		return "./" + file
	}
	return file
}

// safeWord matches the words that no shell interprets.
var safeWord = regexp.MustCompile(`^[\w@][\w@=./:+-]*$|^--?[\w@=./+-]+$|^\.[\w./-]*$`)

// shellJoin joins the words of a command, and quotes those that need it. It leaves out empty words.
func shellJoin(words ...string) string {
	var quoted []string
	for _, word := range words {
		switch {
		case word == "":
		case safeWord.MatchString(word):
			quoted = append(quoted, word)
		default:
			quoted = append(quoted, "'"+strings.ReplaceAll(word, "'", `'\''`)+"'")
		}
	}
	return strings.Join(quoted, " ")
}

// option returns a flag with its value, or nothing if the value is empty.
func option(flag, value string) []string {
	if value == "" {
		return nil
	}
	return []string{flag, value}
}

// batch groups arguments by command, so that packages that must move together are updated by a single command.
type batch struct {
	// prefixes lists the commands without their arguments, in the order in which they were added.
	prefixes  []string
	arguments map[string][]string
}

// add appends an argument to a command.
func (b *batch) add(argument string, command ...string) {
	prefix := shellJoin(command...)
	if b.arguments == nil {
		b.arguments = map[string][]string{}
	}
	if b.arguments[prefix] == nil {
		b.prefixes = append(b.prefixes, prefix)
	}
	if !slices.Contains(b.arguments[prefix], argument) {
		b.arguments[prefix] = append(b.arguments[prefix], argument)
	}
}

func (b *batch) commands() (commands []string) {
	for _, prefix := range b.prefixes {
		commands = append(commands, prefix+" "+shellJoin(b.arguments[prefix]...))
	}
	return commands
}

// rangeOperator returns the operator that keeps the style of a declared range: "" for an exact version, "~" for a tilde
// range, and fallback for any other.
func rangeOperator(e ecosystem.Ecosystem, declared, fallback string) string {
	switch {
	case e.IsVersion(strings.TrimLeft(declared, "=")):
		return ""
	case strings.HasPrefix(declared, "~"):
		return "~"
	default:
		return fallback
	}
}
