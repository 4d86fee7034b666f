package proof

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pawl/internal/git"
	"pawl/internal/probe"
	"pawl/internal/testresult"
)

// This file tells a missing name from a bug, where a failure's message is not enough and the change shows which it is.

func lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var (
	missingFile = lazy(`ENOENT|FileNotFound|NoSuchFile|(?i:no such file)`)
	// unknownName has a group for the name that Python or JavaScript has not found.
	unknownName = lazy(`(?:name|attribute|variable|argument|named) '([\w.]+)'|(\w+) is not (?:defined|a )`)
	// location has the file and the line of a frame of a stack trace.
	location = lazy(`([\w./-]+)(?::|", line )(\d+)`)
)

// withCauses corrects the causes of the failures without the change to the source.
func (c change) withCauses(result probe.Result) probe.Result {
	if len(result.Failures) == 0 {
		if result.Outcome == probe.Failed && c.lacksNewFile(result.Message) {
			result.Outcome = probe.NotLoaded
		}
		return result
	}
	strongest, isCorrected := probe.NotLoaded, false
	for i := range result.Failures {
		switch test := &result.Failures[i]; {
		case test.Cause == testresult.Assertion && c.lacksNewFile(test.Message):
			test.Cause, isCorrected = testresult.NotLoaded, true
		case test.Cause == testresult.NotLoaded && c.usesUnknownName(*test):
			test.Cause, isCorrected = testresult.Assertion, true
		}
		strongest = max(strongest, probe.OutcomeOf(result.Failures[i].Cause))
	}
	if isCorrected {
		result.Outcome = strongest
	}
	return result
}

// lacksNewFile reports whether a message says that one of the change's new files does not exist.
func (c change) lacksNewFile(message string) bool {
	return missingFile().MatchString(message) &&
		slices.ContainsFunc(c.newFiles, func(file string) bool { return strings.Contains(message, path.Base(file)) })
}

// usesUnknownName reports whether it is the base's source, and not the test, that uses a name which does not exist.
// That is a bug, such as a missing import or a misspelling.
func (c change) usesUnknownName(test testresult.Test) bool {
	groups := unknownName().FindStringSubmatch(test.Message)
	if groups == nil {
		return false
	}
	name := groups[1] + groups[2]
	for _, frame := range location().FindAllStringSubmatch(test.Output, -1) {
		line, _ := strconv.Atoi(frame[2])
		for _, file := range c.sources {
			if old := file.old; old != nil && line > 0 && isSameFile(frame[1], old.Path) {
				span := old.Span(git.Lines{Start: line - 1, End: line})
				if slices.Contains(Words(old.Code[span.Start:span.End]), name) {
					return true
				}
			}
		}
	}
	return false
}

// isSameFile reports whether a path in a stack trace, which may start in any directory, can be that of a file.
func isSameFile(printed, file string) bool {
	return strings.HasSuffix("/"+printed, "/"+file) || strings.HasSuffix(file, "/"+printed)
}

var word = lazy(`[\w$]+`)

// Words returns the names, keywords and numbers in some code.
func Words(code string) []string { return word().FindAllString(code, -1) }
