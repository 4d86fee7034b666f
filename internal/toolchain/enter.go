package toolchain

import (
	"path/filepath"
	"slices"
	"strings"

	"pawl/internal/run"
)

// treePrograms returns the directories of a project that come first on PATH.
func treePrograms() []string {
	return Collect(func(t *Toolchain) []string { return t.Sandbox.TreePrograms })
}

// Enter returns the start of a shell script that runs in a project's directory. The project's own programs come first
// on PATH, and then those of the directories above it, one of which may be its workspace. dir is relative to the
// repository's root. For the root, Enter returns "".
func Enter(dir string) string {
	if dir == "" {
		return ""
	}
	programs := joinEach("$PWD", treePrograms())
	for up := range strings.Count(dir, "/") {
		programs = append(programs, joinEach("${PWD%"+strings.Repeat("/*", up+1)+"}", treePrograms())...)
	}
	// The exit code is that of a command which is not found, because the gate cannot start.
	return changeDir(dir) + " || exit 127\n" + prependPath(programs) + "\n"
}

// AgentPath returns the PATH of an agent's commands, given that of the gates. An agent changes directories as it likes,
// so it finds the programs of its current directory, then those of the root, and then those of every other directory
// that setup enters. tree is the root of the checkout.
func AgentPath(gatePath, tree string, setup run.Setup) string {
	var ofProjects []string
	for _, dir := range ParseCommand(setup.Run).Dirs {
		if filepath.IsLocal(dir) && !strings.Contains(dir, ":") {
			ofProjects = append(ofProjects, joinEach(filepath.Join(tree, dir), treePrograms())...)
		}
	}
	if ofProjects == nil {
		return gatePath
	}
	return strings.Join(slices.Concat(treePrograms(), joinEach(tree, treePrograms()), ofProjects, []string{gatePath}), ":")
}

// changeDir returns the command that enters a directory, quoted as in a gate's command.
func changeDir(dir string) string {
	return strings.TrimSuffix(run.Gate{Dir: dir, Run: ":"}.Command(), " && :")
}

// prependPath returns a command that puts directories first on PATH. They may refer to variables.
func prependPath(dirs []string) string { return `PATH="` + strings.Join(dirs, ":") + `:$PATH"` }
