package testresult

import "strings"

// missingName matches the message of a test that uses a module, a function, a method or a parameter that does not
// exist. A language that resolves names as it runs reports that as a failure of the test, and not of the build.
var missingName = lazyRegexp(`^(?:` + strings.Join([]string{
	// Python.
	`(?:ModuleNotFound|Import|Name)Error\b`,
	`AttributeError: .*(?:has no attribute|does not have the attribute)`,
	`TypeError: .*(?:unexpected keyword argument|positional arguments? but|takes no arguments)`,
	// JavaScript.
	`ReferenceError\b`,
	`TypeError: .* is not a (?:function|constructor)`,
	`\w*Error(?: \[\w+\])?: (?:Cannot find (?:module|package)|.* does not provide an export named)`,
	// The JVM.
	`java\.lang\.(?:NoSuch(?:Method|Field)|NoClassDefFound|ClassNotFound)`,
	`groovy\.lang\.Missing(?:Method|Property)Exception`,
}, "|") + `)`)

// causeOf returns why a test has failed with a message.
func causeOf(message string) Cause {
	// To use None as if it were an object is a fault of the code, whichever name is asked for.
	if missingName().MatchString(message) && !strings.HasPrefix(message, "AttributeError: 'NoneType'") {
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
