package ciconfig

import (
	"slices"
	"strings"
)

// A noxfile is a Python program, so only the calls whose arguments are string literals are understood.
var (
	noxSession  = lazyRegexp(`(?ms)^@(?:nox\.|nox_poetry\.)?session\b(.*?)^(?:async )?def (\w+)\(`)
	noxName     = lazyRegexp(`\bname\s*=\s*["']([^"']+)["']`)
	noxDefaults = lazyRegexp(`(?s)nox\.options\.sessions\s*=\s*[\[(](.*?)[\])]`)
	noxCall     = lazyRegexp(`(?m)^([ \t]+)\w+\.(run|install|chdir|cd)\(`)
	topLevel    = lazyRegexp(`(?m)^[^\s#)]`)
	pythonToken = lazyRegexp(`"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|#.*|[\w.*]+|\S`)
)

// noxSessions returns the named sessions. It returns the default ones if names is empty, and all if it is nil.
func (r *reader) noxSessions(dir string, names []string) []environment {
	file := r.find(dir, "noxfile.py")
	source := r.text(file)
	onlyDefault := names != nil && len(names) == 0
	if match := noxDefaults().FindStringSubmatch(source); match != nil && onlyDefault {
		names = pythonArguments(match[1] + ")")
	}
	var sessions []environment
	for _, at := range noxSession().FindAllStringSubmatchIndex(source, maxCombinations) {
		options, name, body := source[at[2]:at[3]], source[at[4]:at[5]], source[at[1]:]
		if match := noxName().FindStringSubmatch(options); match != nil {
			name = match[1]
		}
		// A session for several versions of Python has a name such as tests-3.12.
		selects := func(wanted string) bool { return wanted == name || strings.HasPrefix(wanted, name+"-") }
		isOptional := strings.Contains(options, "default=False")
		if len(names) > 0 && !slices.ContainsFunc(names, selects) || onlyDefault && isOptional {
			continue
		}
		_, body, _ = strings.Cut(body, "\n")
		if end := topLevel().FindStringIndex(body); end != nil {
			body = body[:end[0]]
		}
		sessions = append(sessions, noxEnvironment(file, name, body))
	}
	return sessions
}

func noxEnvironment(file, name, body string) environment {
	command := quote("nox", "-s", name)
	e := environment{name: name, file: file, command: command, create: command + " --install-only", reuse: command + " -R"}
	indent := len(body) - len(strings.TrimLeft(body, " \t"))
	for _, at := range noxCall().FindAllStringSubmatchIndex(body, maxCombinations) {
		arguments := pythonArguments(body[at[1]:])
		if isConditional := at[3]-at[2] > max(indent, 4); isConditional {
			arguments = append(arguments, unknown)
		}
		switch body[at[4]:at[5]] {
		case "run":
			e.scripts = append(e.scripts, quote(arguments...))
		case "install":
			e.packages = append(e.packages, arguments...)
		default:
			e.dir = unknown
		}
	}
	if e.scripts == nil {
		e.dir = unknown // The session calls functions that run its commands.
	}
	return e
}

// pythonArguments returns the positional arguments of the call whose opening parenthesis comes just before source.
// An argument that is not a string literal is [unknown], except that the user's own arguments are left out.
func pythonArguments(source string) []string {
	var (
		arguments, current []string
		depth              int
	)
	for _, token := range pythonToken().FindAllString(source[:min(len(source), 4<<10)], -1) {
		if token[0] == '#' {
			continue
		}
		if depth > 0 || token != "," && token != ")" {
			current = append(current, token)
			if len(token) == 1 {
				depth += strings.Count("([{", token) - strings.Count(")]}", token)
			}
			continue
		}
		switch {
		case len(current) == 0, len(current) == 1 && strings.HasSuffix(current[0], ".posargs"):
		case len(current) > 1 && current[1] == "=" && current[0] != "env":
		case len(current) == 1 && len(current[0]) > 1 && strings.ContainsAny(current[0][:1], `"'`) &&
			!strings.Contains(current[0], `\`):
			arguments = append(arguments, current[0][1:len(current[0])-1])
		default:
			arguments = append(arguments, unknown)
		}
		if current = nil; token == ")" {
			return arguments
		}
	}
	return []string{unknown}
}
