package toolchain

import (
	"path"
	"slices"
	"strings"

	"pawl/internal/run"
)

// Selection names some of a project's tests.
type Selection struct {
	// Files are source files that hold tests.
	Files []string
	// Names, if there are any, are all the tests that are wanted from those files.
	Names []string
	// Sources are files of the product whose tests are wanted.
	Sources []string
	// Read, if set, returns the text of a file, by its path from the gate's directory.
	Read func(file string) (string, error)
}

var (
	// plainPath matches a path that needs no quoting in a shell.
	plainPath = compileOnce(`^[\w./@+-]+$`)
	// testAffix matches what the name of a test file adds to that of the file which it tests.
	testAffix = compileOnce(`^test_|^Test|[._](test|spec)$|Tests?$`)
)

// TestsOf selects the tests of a source file. paths are all the files of the commit.
func TestsOf(source string, paths []string) Selection {
	selection := Selection{Sources: []string{source}}
	language, name := ForSource(source), strings.TrimLeft(stem(source), "_")
	for _, file := range paths {
		test := stem(file)
		if test != name && strings.Contains(test, name) && testAffix().ReplaceAllString(test, "") == name &&
			ForSource(file) == language {
			selection.Files = append(selection.Files, file)
		}
	}
	return selection
}

// NarrowTests returns the part of a gate's command that runs some tests, or "" if that cannot be determined. The result
// runs in the gate's directory, and leaves out the tests in other directories.
func NarrowTests(gate run.Gate, tests Selection) string {
	tests.Files, tests.Sources = pathsBelow(tests.Files, gate.Dir), pathsBelow(tests.Sources, gate.Dir)
	files := slices.Concat(tests.Files, tests.Sources)
	if len(files) == 0 || slices.ContainsFunc(files, func(file string) bool { return !plainPath().MatchString(file) }) {
		return ""
	}
	for _, t := range all {
		if t.Tests.Narrow == nil {
			continue
		}
		if command := t.Tests.Narrow(gate.Run, tests); command != "" {
			return command
		}
	}
	return ""
}

// pathsBelow returns the files in a directory, relative to it.
func pathsBelow(files []string, dir string) []string {
	return pathsIn(slices.Sorted(slices.Values(files)), dir)
}

// stem returns the base name of a file without its extension.
func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

func sortedSet(words []string) []string { return slices.Compact(slices.Sorted(slices.Values(words))) }
