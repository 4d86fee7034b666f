package toolchain

import (
	"strings"

	"pawl/internal/run"
)

// Enter returns the start of a shell script that runs in a project's directory, with that project's own programs
// first on PATH. dir is relative to the repository's root. For the root, Enter returns "".
func Enter(dir string) string {
	if dir == "" {
		return ""
	}
	programs := joinEach("$PWD", Collect(func(t *Toolchain) []string { return t.Sandbox.TreePrograms }))
	// The exit code is that of a command which is not found, because the gate cannot start.
	return run.Gate{Dir: dir, Run: ":"}.Command() + " || exit 127\nPATH=\"" + strings.Join(programs, ":") + ":$PATH\"\n"
}
