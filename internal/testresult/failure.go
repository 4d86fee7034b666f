package testresult

import "strings"

// missingName matches the message of a test that uses a module, a function, a method or a parameter that does not
// exist. A language that resolves names as it runs reports that as a failure of the test, and not of the build.
var missingName = lazyRegexp(`^(?:` + missingNames + `)`)

var missingNames = strings.Join([]string{
	// Python.
	`(?:ModuleNotFound|Import|Name|UnboundLocal)Error\b`,
	`AttributeError: .*(?:has no attribute|does not have the attribute)`,
	`TypeError: .*(?:unexpected keyword argument|positional arguments? but|takes no arguments)`,
	// JavaScript.
	`ReferenceError\b`,
	`TypeError: .* is not a (?:function|constructor)`,
	`\w*Error(?: \[\w+\])?: (?:Cannot find (?:module|package)|.* does not provide an export named)`,
	// The JVM.
	`java\.lang\.(?:NoSuch(?:Method|Field)|NoClassDefFound|ClassNotFound)`,
	`groovy\.lang\.Missing(?:Method|Property)Exception`,
}, "|")

// buildError matches a line of output which shows that code did not compile, or that a script or a name is missing.
var buildError = lazyRegexp(`(?m)^\W*(?:E +|Exception in thread "\w+" )?(?:` + strings.Join([]string{
	missingNames,
	`(?:Syntax|Indentation)Error\b`,
	`\S+:\d+(?::\d+)?: (?:fatal )?error\b`,
	`\S+\.go:\d+:\d+: `,
	`error\[E\d+\]|error: could not compile|e: file:`,
	`.*(?:error TS\d+|\[build failed\]|COMPILATION ERROR|Compilation failed|undefined reference to)`,
	`\S*sh: .*(?:not found|No such file|cannot open|Can't open|[Ss]yntax error)`,
}, "|") + `)`)

// BuildError returns the first line of a command's output which shows a failure of the kind [NotLoaded], or "".
// It serves where a command's tests are not known one by one.
func BuildError(output string) string {
	for line := range strings.Lines(output) {
		if buildError().MatchString(line) && !wrongType().MatchString(line) {
			return strings.TrimSpace(line)
		}
	}
	return ""
}

// wrongType matches the message about a use of None, or of another built-in value, as if it were some other object.
// That is a fault of the code, because no change can add a name to those types.
var wrongType = lazyRegexp(`AttributeError: '(?:NoneType|bool|int|float|str|bytes|list|tuple|set|dict)' object`)

// causeOf returns why a test has failed with a message.
func causeOf(message string) Cause {
	if missingName().MatchString(message) && !wrongType().MatchString(message) {
		return NotLoaded
	}
	return Assertion
}

// stackFrame matches the start of a stack trace of Java or JavaScript.
var stackFrame = lazyRegexp(`\n\s+at \S`)

// beforeStack returns the text that comes before a stack trace, or all of the text if it has none.
func beforeStack(output string) string {
	if frame := stackFrame().FindStringIndex(output); frame != nil {
		return output[:frame[0]]
	}
	return output
}

// lastLine returns the last line that is not blank. A test that is a whole program usually ends with its message.
func lastLine(output string) string {
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
