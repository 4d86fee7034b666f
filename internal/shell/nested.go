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
	// wrappers are the programs that run a command given in their arguments.
	wrappers = strings.Fields("env timeout xargs nice nohup exec command xvfb-run")
	// commandOption matches -c, alone or at the end of a group of options.
	commandOption = regexp.MustCompile(`^-[a-z]*c$`)
	// shellOption matches what may come between a shell's name and its -c.
	shellOption = regexp.MustCompile(`^(--?[a-z]+|pipefail|errexit|nounset|xtrace)$`)
)

// nestedShell rewrites the script in `sh -c 'SCRIPT'`.
func (w *rewriter) nestedShell(call *syntax.CallExpr, use statusUse) {
	at := slices.IndexFunc(call.Args, func(word *syntax.Word) bool {
		return slices.Contains(shells, path.Base(word.Lit()))
	})
	if use == tested || at < 0 || at > 0 && !slices.Contains(wrappers, path.Base(call.Args[0].Lit())) {
		return
	}
	for i := at + 1; i+1 < len(call.Args) && shellOption.MatchString(call.Args[i].Lit()); i++ {
		script, ok := quotedText(call.Args[i+1])
		if !ok || !commandOption.MatchString(call.Args[i].Lit()) {
			continue
		}
		if rewritten := w.apply(script); rewritten != script {
			// Prefer bash, because not every sh has pipefail.
			words := mustParse(`"${BASH:-sh}" ` + quote(rewritten)).Cmd.(*syntax.CallExpr).Args
			call.Args[at], call.Args[i+1] = words[0], words[1]
			w.changed = true
		}
		return
	}
}
