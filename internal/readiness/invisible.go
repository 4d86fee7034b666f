package readiness

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"pawl/internal/toolchain"
)

// Invisible is a place that starts an agent outside Pawl, and so under none of its caps.
type Invisible struct {
	File  string `json:"file"`
	Line  int    `json:"line"`
	Agent string `json:"agent"`
}

func (i Invisible) String() string {
	return fmt.Sprintf("%s:%d starts %s, and is not declared as a loop", i.File, i.Line, i.Agent)
}

var (
	scriptFile = regexp.MustCompile(`\.(sh|bash|zsh|ps1|mk|cron|service)$|(^|/)([Mm]akefile|[Jj]ustfile|Taskfile\.ya?ml|crontab|package\.json|action\.ya?ml)$|(^|(^|/)(scripts?|bin|hack|tools)/)([a-z][^./]*|[^/]+\.(py|js|mjs|ts))$`)
	// agentStart matches an agent's Action; its package as npx runs it; its program with a flag, a prompt or its input; and that in a list of arguments.
	agentStart = regexp.MustCompile(`uses:\s*["']?[\w.-]+/[\w.-]*?` + agents + `[\w.-]*[@/]` +
		`|(?:npx|bunx|dlx|uvx|pipx run)\s+(?:-\S+\s+)*(?:@[\w-]+/)?` + agents + `(?:-code|-cli|-chat)?(?:[@\s]|$)` +
		`|(?:^|[\s;&|("'@=` + "`" + `]|/bin/)` + agents + `\s+(?:--?[a-z]|exec\b|["'$<\\]|\S+\s+--(?:message|yes|print|prompt))` +
		`|(?:[^|]\||run:|\b(?:exec|do|then)\s)\s*` + agents + `\s*(?:$|[;)|&>])` +
		`|[(\[]\s*["']` + agents + `["'],\s*\[?["'](?:-|exec)`)
	harmless = regexp.MustCompile(`^\s*(#|//)|` + agents + `\s+--(version|help)\b|--agent[ =]|\b(install|add|which|echo)\s[^|;&"']*` + agents + `[^|;&]*$`)
)

const agents = `(claude|codex|gemini|agy|aider)`

// FindInvisible returns the first such place in each of a repository's workflows and scripts.
func FindInvisible(files toolchain.Files) []Invisible {
	found := []Invisible{}
	for _, file := range files.Paths {
		if !ciFile.MatchString(file) && (!scriptFile.MatchString(file) || samples.MatchString(file) || strings.Contains(file, "testdata/")) {
			continue
		}
		content, _ := files.Read(file) // What cannot be read starts nothing that can be named.
		lines := strings.Split(content, "\n")
		if i := slices.IndexFunc(lines, func(line string) bool { return !harmless.MatchString(line) && agentStart.MatchString(line) }); i >= 0 {
			found = append(found, Invisible{file, i + 1, strings.ToLower(cmp.Or(agentStart.FindStringSubmatch(lines[i])[1:]...))})
		}
	}
	return found
}
