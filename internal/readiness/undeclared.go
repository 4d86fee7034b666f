package readiness

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"pawl/internal/toolchain"
)

// UndeclaredAgent is a line that starts an agent outside Pawl, where none of Pawl's caps applies.
type UndeclaredAgent struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Agent string `json:"agent"`
}

func (u UndeclaredAgent) String() string {
	return fmt.Sprintf("%s:%d starts %s, and is not declared as a loop", u.File, u.Line, u.Agent)
}

// agentName is the only capturing group in each alternative of agentStart.
const agentName = `(claude|codex|gemini|agy|aider)`

var (
	scriptName = toolchain.Regexp(`(^|/)%s$`, func(t *toolchain.Toolchain) []string { return t.Audit.ScriptFiles })
	// scriptPath matches a program at the root or in a directory of scripts. It has no extension, or a script's.
	scriptPath = toolchain.Regexp(`(^|(^|/)(scripts?|bin|hack|tools)/)([a-z][^./]*|[^/]+\.%s)$`,
		func(t *toolchain.Toolchain) []string { return t.Audit.ScriptExtensions })

	agentStart = toolchain.Regexp(strings.Join([]string{
		// A workflow uses the agent's action.
		`uses:\s*["']?[\w.-]+/[\w.-]*?` + agentName + `[\w.-]*[@/]`,
		// A package runner starts the agent's package.
		`%s\s+(?:-\S+\s+)*(?:@[\w-]+/)?` + agentName + `(?:-code|-cli|-chat)?(?:[@\s]|$)`,
		// The program is followed by a flag, a prompt or its input.
		`(?:^|[\s;&|("'@=` + "`" + `]|/bin/)` + agentName +
			`\s+(?:--?[a-z]|exec\b|["'$<\\]|\S+\s+--(?:message|yes|print|prompt))`,
		// The program stands alone where a command must be.
		`(?:[^|]\||run:|\b(?:exec|do|then)\s)\s*` + agentName + `\s*(?:$|[;)|&>])`,
		// The program starts a list of arguments.
		`[(\[]\s*["']` + agentName + `["'],\s*\[?["'](?:-|exec)`,
	}, "|"), func(t *toolchain.Toolchain) []string { return t.Audit.PackageRunners })

	// harmlessMention matches a comment, a query for the version, Pawl's own flag, and an installation.
	harmlessMention = regexp.MustCompile(`^\s*(#|//)|` + agentName + `\s+--(version|help)\b|--agent[ =]` +
		`|\b(install|add|which|echo)\s[^|;&"']*` + agentName + `[^|;&]*$`)
)

// FindUndeclaredAgents returns the first line that starts an agent in each of a repository's workflows and scripts.
func FindUndeclaredAgents(files toolchain.Files) []UndeclaredAgent {
	found := []UndeclaredAgent{}
	for _, file := range files.Paths {
		if !ciFile.MatchString(file) && !isOwnScript(file) {
			continue
		}
		content, _ := files.Read(file) // A file that cannot be read has no line to report.
		for i, line := range strings.Split(content, "\n") {
			if agent := agentStartedBy(line); agent != "" {
				found = append(found, UndeclaredAgent{File: file, Line: i + 1, Agent: agent})
				break
			}
		}
	}
	return found
}

// isOwnScript reports whether a file is one of the project's scripts, and not an example or test data.
func isOwnScript(file string) bool {
	isScript := scriptName().MatchString(file) || scriptPath().MatchString(file)
	return isScript && !samplePath().MatchString(file) && !strings.Contains(file, "testdata/")
}

// agentStartedBy returns the name of the agent that a line starts, or "".
func agentStartedBy(line string) string {
	match := agentStart().FindStringSubmatch(line)
	if match == nil || harmlessMention.MatchString(line) {
		return ""
	}
	return cmp.Or(match[1:]...)
}
