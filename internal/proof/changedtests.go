package proof

import (
	"path"
	"slices"
	"strings"
)

// This file finds the tests that a change has edited, by matching the declarations around its hunks with the names that
// a runner has reported. The result chooses what runs first and what is listed. No verdict depends on it.

// declaration matches a line that may declare a test. One of its groups is the test's own name.
var declaration = lazy(`\b(?:func|def|fn|fun|void) +(\w+)|\bTEST\w*\(\w+, *(\w+)\)` +
	"|\\bfun `(.+)`" +
	"|\\b(?:it|test)(?:\\.\\w+)*\\( *(?:'(.+?)'|\"(.+?)\"|`(.+?)`) *,")

// ownName returns the part of a test's name that its declaration has.
func ownName(test string) string {
	if i := strings.LastIndex(test, " > "); i >= 0 {
		return test[i+len(" > "):]
	}
	test, _, _ = strings.Cut(test, "[")
	if strings.HasSuffix(test, ")") {
		test = test[:max(0, strings.LastIndexByte(test, '('))]
	}
	if i := strings.LastIndex(test, ") "); i >= 0 {
		test = test[i+len(") "):]
	}
	return test[strings.LastIndexAny(test, ".:")+1:]
}

// editedTests returns those of some tests that the change has edited or added. It also reports whether each changed
// file of tests has one of them.
func (c change) editedTests(tests []string) (edited []string, inEachFile bool) {
	byOwnName := map[string][]string{}
	for _, test := range tests {
		byOwnName[ownName(test)] = append(byOwnName[ownName(test)], test)
	}
	inEachFile = len(c.tests) == len(c.testPaths)
	for _, file := range c.tests {
		before := len(edited)
		for _, name := range file.editedDeclarations() {
			edited = append(edited, preferFile(byOwnName[name], file.now.Path)...)
		}
		inEachFile = inEachFile && len(edited) > before
	}
	slices.Sort(edited)
	return slices.Compact(edited), inEachFile
}

// preferFile returns the tests whose names mention a file or else its directory, or all of them if none does.
func preferFile(tests []string, file string) []string {
	for _, hint := range []string{file, strings.TrimSuffix(path.Base(file), path.Ext(file)), path.Dir(file) + "."} {
		inFile := slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !strings.Contains(test, hint) })
		if len(inFile) > 0 {
			return inFile
		}
	}
	return tests
}

// editedDeclarations returns the names that are declared in the file's hunks, or in the lines that enclose those.
func (f changedFile) editedDeclarations() (names []string) {
	lines := strings.Split(f.now.Text, "\n")
	add := func(line string) {
		if groups := declaration().FindStringSubmatch(line); groups != nil {
			names = append(names, strings.Join(groups[1:], ""))
		}
	}
	for _, hunk := range f.hunks {
		changed := lines[min(hunk.New.Start, len(lines)):min(hunk.New.End, len(lines))]
		for _, line := range changed {
			add(line)
		}
		if len(changed) == 0 && f.old != nil {
			removed := f.old.Span(hunk.Old)
			changed = strings.Split(f.old.Text[removed.Start:removed.End], "\n")
		}
		depth := -1
		if first := slices.IndexFunc(changed, isNotBlank); first >= 0 {
			depth = indentation(changed[first])
		}
		for _, line := range slices.Backward(lines[:min(hunk.New.Start, len(lines))]) {
			if depth <= 0 {
				break
			}
			if isNotBlank(line) && indentation(line) < depth {
				add(line)
				depth = indentation(line)
			}
		}
	}
	return names
}

// isNotBlank reports whether a line has more than brackets, which may continue the line above.
func isNotBlank(line string) bool { return strings.Trim(line, " \t(){}:") != "" }

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
