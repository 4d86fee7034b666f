package testresult

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
)

// runner is what Pawl knows about one test runner.
type runner struct {
	// name starts the name of each directory that the runner's hook makes in [runsDir].
	name string
	// title is what the user calls the runner.
	title string
	// programs lists the programs that get a wrapper on PATH. The wrapper's script is the hook NAME.sh.
	programs []string
	// prelude returns any other shell lines that activate the hook. It may be nil.
	prelude func(Config) string
	// read reads the directory of one invocation.
	read func(runDir, *invocation) error
	// find returns the results that the hook cannot record, given those that it has recorded. It may be nil.
	find func(r *reader, c *console, recorded []*invocation) ([]*invocation, error)
}

var runners = []runner{goTest, python, node, cargo, maven, gradle, ctest, meson}

// nestedVariable is set by a hook for the tests that its runner starts. All hooks do nothing where it is set, so a
// runner that a test starts is neither counted nor tolerated.
const nestedVariable = "PAWL_IN_TEST"

//go:embed hooks/*.* hooks/python/*.py
var hooks embed.FS

// installHooks writes the hooks and the wrappers to the scratch directory. The settings are files too, because a tool
// such as tox hides the variables that it does not know from its commands.
func installHooks(config Config) error {
	if err := os.CopyFS(config.Scratch, hooks); err != nil {
		return err
	}
	settings := map[string]string{"tree": config.Tree}
	if config.Tolerate {
		settings["tolerate"] = ""
	}
	for name, value := range settings {
		if err := os.WriteFile(filepath.Join(config.Scratch, name), []byte(value), 0o600); err != nil {
			return err
		}
	}
	for _, runner := range runners {
		for _, program := range runner.programs {
			if err := installWrapper(config, runner.name, program); err != nil {
				return err
			}
		}
	}
	return nil
}

const wrapperFormat = `#!/bin/sh
pawl_scratch=%s pawl_runner=%s pawl_program=%s
. "$pawl_scratch/hooks/wrapper.sh"
. "$pawl_scratch/hooks/$pawl_runner.sh"
`

func installWrapper(config Config, runner, program string) error {
	if err := os.MkdirAll(config.wrapperDir(program), 0o700); err != nil {
		return err
	}
	// A child that is forked meanwhile would hold the file open for writing, and Linux refuses to run such a file.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	script := fmt.Appendf(nil, wrapperFormat, quote(config.Scratch), runner, program)
	return os.WriteFile(filepath.Join(config.wrapperDir(program), program), script, 0o700)
}

// wrapperDir returns the directory of a program's wrapper. Each wrapper has its own, so that it can join and leave PATH
// without the others.
func (c Config) wrapperDir(program string) string { return filepath.Join(c.Scratch, "bin", program) }

// hook returns the path of an installed hook.
func (c Config) hook(name string) string { return filepath.Join(c.Scratch, "hooks", name) }

// quote makes s one word for a POSIX shell.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// lazyRegexp compiles a pattern when it is first used, so that Pawl starts quickly.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
