package tool

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	// callMarkup matches the marks with which open models start a call, at the start of a line or after a sentence.
	callMarkup = regexp.MustCompile(`(?m)(?:^|[.:!])[ \t]*(?:` +
		`<(?:\w+:)?(?:tool_call|function_call)s?>|<function=\w|<invoke name=|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|` +
		`<\|(?:python_tag|tool_call)\w*\|?>|<｜tool▁call|\w+\[ARGS\]\{|` +
		`(?:<\|[\w|<> ]*)?\bto=functions\.\w)`)
	// pythonCall matches a whole text that is a call in Python's syntax, as Llama and Gemma write it, or a Python
	// dictionary with the form of a call. One of its groups captures the tool's name.
	pythonCall = regexp.MustCompile("(?s)^\\s*(?:```\\w*\\s*)?\\[?(?:" +
		`(?:print\()?(?:\w+\.)?(\w+)\(\s*\w+\s*=.*\)|\{\s*'name':\s*'(\w+)',\s*'(?:arguments|parameters)':.*\}` +
		")\\]?[\\s`]*$")
	// code matches a fenced code block or a code span.
	code = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	// jsonStart matches where JSON that has the form of a call may start.
	jsonStart = regexp.MustCompile(`(?:\[\s*)?\{\s*"` +
		`(?:name|tool|tool_name|tool_calls?|type|function|function_call|action|id|arguments|parameters)"`)
	// onlyWrapping matches a text that has nothing but code fences and tags.
	onlyWrapping = regexp.MustCompile("^(?:\\s|```\\w*|</?\\w+>)*$")
)

// IsCallInText reports whether the text of a reply is a tool call that the server did not recognize. Small models write
// such calls, and so do all models behind a server that has the wrong parser.
func IsCallInText(text string) bool {
	if callMarkup.MatchString(code.ReplaceAllString(text, "code")) {
		return true
	}
	if call := pythonCall.FindStringSubmatch(text); call != nil && isBuiltIn(call[1]+call[2]) {
		return true
	}
	const maxCandidates = 20 // Each candidate may take a pass over the text.
	for _, at := range jsonStart.FindAllStringIndex(text, maxCandidates) {
		// Get returns the first value of the lines, without the text that follows that value.
		value := gjson.Get(text[at[0]:], "..0")
		name := calledName(value)
		if name == "" {
			continue
		}
		isFirst, isLast := onlyWrapping.MatchString(text[:at[0]]), onlyWrapping.MatchString(text[at[0]+len(value.Raw):])
		// A report may start or end with an example of a call, but not with a call of the agent's own tools.
		if isFirst && isLast || (isFirst || isLast) && isBuiltIn(name) {
			return true
		}
	}
	return false
}

// calledName returns the name of the tool that a JSON value calls, or "" if the value is not a call.
func calledName(value gjson.Result) string {
	if inner := value.Get("[tool_calls,tool_call,function_call]|0"); inner.Exists() {
		value = inner
	}
	if value.IsArray() {
		value = value.Get("0")
	}
	if function := value.Get("function"); function.IsObject() {
		value = function
	}
	if !value.Get("[arguments,parameters,args,input,action_input]|0").Exists() {
		return ""
	}
	return value.Get("[name,tool,tool_name,function,action]|0").Str
}

func isBuiltIn(name string) bool {
	isAlias := func(t Tool) bool { return hasName(t.aliases, name) }
	return slices.Contains(Names(), strings.ToLower(name)) || slices.ContainsFunc(Basic(true), isAlias)
}
