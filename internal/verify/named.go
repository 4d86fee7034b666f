package verify

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

// This file holds the rules that say which tests a gate's command names. They do no I/O.

var (
	// commandWord matches the parts of a command that could be a path, a module or a class.
	commandWord = regexp.MustCompile(`[\pL\pN_./*?+@-]+`)
	// selector matches an argument that selects tests by their name. Its last group that matches has the name.
	selector = toolchain.Regexp(`(?:%s)(?:["']\^?([\pL\pN_ ]+)\$?["']|\^?([\pL\pN_]+)\$?(?:$|[\s"';&|)]))`,
		func(t *toolchain.Toolchain) []string { return t.Tests.Selectors })
)

// wordsOf returns the words of a gate's command that could name a file. The programs that it runs do not.
func wordsOf(gate run.Gate) (words []string) {
	programs := toolchain.ParseCommand(gate.Run).Programs
	for _, word := range commandWord.FindAllString(gate.Run, -1) {
		if !slices.Contains(programs, word) && word[0] != '-' {
			words = append(words, path.Clean(strings.TrimSuffix(word, "/...")))
		}
	}
	return words
}

// selectorsOf returns the names, or parts of names, by which a gate's command selects tests.
func selectorsOf(gate run.Gate) (names []string) {
	for _, match := range selector().FindAllStringSubmatch(gate.Run, -1) {
		names = append(names, match[len(match)-2]+match[len(match)-1])
	}
	return names
}

// stem returns the name of a file without its directory and its extensions.
func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

// isPathOf reports whether a word is the path of a file or of a directory above it, or a glob for the file.
// The command may run in any directory.
func isPathOf(word, file string) bool {
	matched, _ := doublestar.Match("**/"+word, file) // A malformed pattern matches nothing.
	return matched || strings.Contains("/"+file, "/"+word+"/")
}

// namesNewFile reports whether one of a command's words names a new test and nothing that the base has. The word may be
// a path, or a module or a class as in "tests.test_tax" and "shop.TaxTest".
func namesNewFile(words []string, file string, base git.Tree, isTest func(string) bool) bool {
	inBase := func(matches func(string) bool) bool {
		for other := range base {
			if matches(other) {
				return true
			}
		}
		return false
	}
	return slices.ContainsFunc(words, func(word string) bool {
		if isPathOf(word, file) {
			return !inBase(func(other string) bool { return isPathOf(word, other) })
		}
		name := stem(file)
		if strings.Contains(word, "/") || !slices.Contains(strings.Split(word, "."), name) || isGeneric(name) {
			return false
		}
		return !inBase(func(other string) bool { return stem(other) == name && isTest(other) })
	})
}

// isGeneric reports whether a name is so common in commands that it does not stand for one file.
func isGeneric(name string) bool {
	return slices.Contains([]string{"", "test", "tests", "spec", "check", "run", "pytest", "unittest"}, name)
}

// newTests are the tests that a gate names, and that only the change has.
type newTests struct {
	// added are the new files among them.
	added []string
	// extended are the files of the base that have gained a test which the gate selects by name.
	extended []string
	// selectors are those names.
	selectors []string
}

func (n newTests) isEmpty() bool { return n.added == nil && n.extended == nil }

// has reports whether a test, as its runner reports it, may be one of the new ones.
func (n newTests) has(test string) bool {
	words := strings.FieldsFunc(test, func(r rune) bool { return strings.ContainsRune(" /.:#>[(", r) })
	isItsFile := func(file string) bool { return !isGeneric(stem(file)) && slices.Contains(words, stem(file)) }
	return slices.ContainsFunc(n.added, isItsFile) || n.selects(test)
}

func (n newTests) selects(test string) bool {
	return slices.ContainsFunc(n.selectors, func(name string) bool { return containsFold(test, name) })
}

// selectsAll reports whether there are tests, and the gate selects each by a name that only the change has.
func (n newTests) selectsAll(tests []string) bool {
	return len(tests) > 0 && !slices.ContainsFunc(tests, func(test string) bool { return !n.selects(test) })
}

func containsFold(s, part string) bool {
	return strings.Contains(strings.ToLower(s), strings.ToLower(part))
}
