package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	shells = []string{"sh", "bash", "dash"}
	// wrappers are the programs that run the command in their arguments.
	wrappers      = strings.Fields("env timeout xargs nice nohup exec command xvfb-run")
	commandOption = regexp.MustCompile(`^-[a-z]*c$`)
	// shellOption matches what may come between a shell's name and its -c.
	shellOption = regexp.MustCompile(`^(--?[a-z]+|pipefail|errexit|nounset|xtrace)$`)
)

// nestedShell rewrites the script of `sh -c 'SCRIPT'`.
func (w *rewriter) nestedShell(call *syntax.CallExpr, as role) {
	at := slices.IndexFunc(call.Args, func(word *syntax.Word) bool { return slices.Contains(shells, path.Base(word.Lit())) })
	if as == consumed || at < 0 || at > 0 && !slices.Contains(wrappers, path.Base(call.Args[0].Lit())) {
		return
	}
	for i := at + 1; i+1 < len(call.Args) && shellOption.MatchString(call.Args[i].Lit()); i++ {
		script, ok := quotedText(call.Args[i+1])
		if !ok || !commandOption.MatchString(call.Args[i].Lit()) {
			continue
		}
		if rewritten := w.apply(script); rewritten != script {
			// Not every sh has pipefail.
			words := parse(`"${BASH:-sh}" ` + quote(rewritten)).Cmd.(*syntax.CallExpr).Args
			call.Args[at], call.Args[i+1], w.changed = words[0], words[1], true
		}
		return
	}
}
