// Package shell rewrites a shell command so that its exit status does not hide a failure.
//
// The shell options errexit and pipefail are not enough. Errexit ignores a failure on the left of && and after "!".
// Pipefail fails a writer whose reader has stopped early, and inverts a test such as `! make | grep -q error`.
package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Strict returns a script that fails as soon as one of its commands fails, unless the script handles that failure with
// ||, if, while, or a test of $?. It is for gates and setup.
func Strict(script string) string {
	return rules{prelude: "set -e"}.apply(script)
}

// Search is like [Strict], but for a command that searches. Two statuses neither stop the script nor fail a pipeline:
// 1, with which grep reports no match, and 123, with which xargs passes that on.
func Search(script string) string {
	return rules{
		prelude:  `set -E; trap 'pawl_status=$?; case $pawl_status in 1|123) ;; *) exit $pawl_status;; esac' ERR`,
		harmless: []string{"1", "123"},
	}.apply(script)
}

// rules say which failures stop a script.
type rules struct {
	// prelude is the command that makes the shell stop at a failure.
	prelude string
	// harmless lists the statuses that are ignored in a command whose output is piped.
	harmless []string
}

func (r rules) apply(script string) string {
	file, w, err := r.rewrite(script)
	if err != nil {
		// The shell may understand more than the parser. If it does not, it reports the syntax error itself.
		return r.prelude + "; set -o pipefail; " + script
	}
	if !w.changed && len(file.Stmts) == 1 && programName(file.Stmts[0]) != "" {
		return script
	}
	var out strings.Builder
	out.WriteString(r.prelude + "; ")
	if w.hasPipeline {
		out.WriteString("set -o pipefail; ")
	}
	_ = syntax.NewPrinter().Print(&out, file) // Writing to a strings.Builder does not fail.
	return out.String()
}

// rewrite returns the rewritten syntax tree of a script, and the rewriter's final state.
//
// How a function is rewritten depends on how its callers use its status, and they come later in the script.
// So rewrite starts over from the source until a pass finds no new predicates.
func (r rules) rewrite(script string) (*syntax.File, *rewriter, error) {
	predicates := map[string]bool{}
	for {
		file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
		if err != nil {
			return nil, nil, err
		}
		known := len(predicates)
		w := &rewriter{
			rules:        r,
			awaitsJobs:   awaitsJobs(file),
			setsPipefail: strings.Contains(script, "pipefail"),
			predicates:   predicates,
		}
		w.walk(file, required)
		if len(predicates) == known {
			return file, w, nil
		}
	}
}
