package testresult

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// runner is what Pawl knows about one test runner.
type runner struct {
	// name starts the name of each directory that the runner's hook makes in [runsDir].
	name string
	// title is what the user calls the runner.
	title string
	// prelude returns the shell lines that activate the hook. It is nil if another runner's lines do that.
	prelude func(Config) string
	// read reads the directory of one invocation.
	read func(runDir, *invocation) error
}

var runners = []runner{goTest}

// nestedVariable is set by a hook for the tests that its runner starts. All hooks do nothing where it is set, so a
// runner that a test starts is neither counted nor tolerated.
const nestedVariable = "PAWL_IN_TEST"

//go:embed hooks
var hooks embed.FS

// installHooks copies the hooks to the scratch directory. The settings are files too, because a tool such as tox
// hides the variables that it does not know from its commands.
func installHooks(config Config) error {
	settings := map[string]string{"tree": config.Tree}
	if config.Tolerate {
		settings["tolerate"] = ""
	}
	for name, value := range settings {
		if err := os.WriteFile(filepath.Join(config.Scratch, name), []byte(value), 0o600); err != nil {
			return err
		}
	}
	return fs.WalkDir(hooks, "hooks", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		target := filepath.Join(config.Scratch, name)
		if entry.IsDir() {
			return os.Mkdir(target, 0o700)
		}
		content, err := hooks.ReadFile(name)
		if err != nil {
			return err
		}
		// A wrapper may be run through a link, so it cannot find the scratch directory from its own path.
		script := strings.Replace(string(content), "@SCRATCH@", quote(config.Scratch), 1)
		return os.WriteFile(target, []byte(script), 0o700)
	})
}

// hook returns the path of an installed hook.
func (c Config) hook(name string) string { return filepath.Join(c.Scratch, "hooks", name) }

// wrap returns a prelude that puts the wrapper of a program on PATH. A program that is missing stays missing.
func wrap(program string) func(Config) string {
	return func(config Config) string {
		return fmt.Sprintf(`if command -v %s >/dev/null 2>&1; then export PATH=%s:"$PATH"; fi`,
			program, quote(config.hook(program)))
	}
}

// quote makes s one word for a POSIX shell.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }
