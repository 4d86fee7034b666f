package config

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/ast"

	"pawl/internal/run"
	"pawl/internal/text"
)

const aboutAllowRed = "With `true`, the tests that fail on the base may go on failing, and nothing else may. " +
	"Pawl never merges such a change."

// dirType is a directory of the repository. The root is "".
var dirType = scalarType[string]{
	name:   "directory",
	schema: stringType.schema,
	parse: func(s string) (string, error) {
		dir := path.Clean(strings.ReplaceAll(s, `\`, "/"))
		if !filepath.IsLocal(dir) || strings.ContainsFunc(dir, unicode.IsControl) {
			return "", fmt.Errorf("%q lies outside the repository: give a path from its root, such as backend", s)
		}
		if dir == "." {
			return "", nil
		}
		return dir, nil
	},
}

// GatesFor turns commands into gates, each named after its command.
func GatesFor(commands []string) []run.Gate {
	var gates []run.Gate
	for _, command := range slices.Compact(slices.Clone(commands)) {
		gates = append(gates, run.Gate{Name: text.FirstLine(command, 60), Run: command, Timeout: run.DefaultGateTimeout})
	}
	return gates
}

// gates returns a list of commands, or a mapping from names to gates. If the key is present, target is never nil.
func gates(target *[]run.Gate) value {
	var commands []string
	commandList := list(&commands, commandType)
	return before(func() { *target = []run.Gate{} }, shortOrLong{
		short: customReader{commandList, func(d *decoder, node ast.Node) error {
			err := commandList.read(d, node)
			*target = append(*target, GatesFor(commands)...)
			return err
		}},
		long: byName("", func(name string) value { return namedGate(target, name) }),
	})
}

// namedGate returns a command or a table, which is appended to target as a gate.
func namedGate(target *[]run.Gate, name string) value {
	gate := run.Gate{Name: name, Timeout: run.DefaultGateTimeout}
	command := one(&gate.Run, commandType)
	keys := []key{
		{
			name:     "run",
			value:    command,
			about:    "The gate's command. `NAME: COMMAND` is short for `NAME: {run: COMMAND}`.",
			required: true,
			example:  "go vet ./...",
		},
		{
			name:      "dir",
			value:     one(&gate.Dir, dirType),
			about:     "The directory in which the command runs.",
			byDefault: "the repository's root",
			example:   "backend",
		},
		{
			name:  "results",
			value: one(&gate.Results, globType),
			about: "A glob, from the repository's root, for the JUnit XML files that the command writes. " +
				"The usual test runners need none.",
			byDefault: "none",
			example:   "build/reports/*.xml",
		},
		{
			name:      "timeout",
			value:     one(&gate.Timeout, durationType),
			about:     "The time limit for the command.",
			byDefault: "`30m`",
		},
	}
	return then(shortOrLong{short: command, long: tableOf(keys)}, func() error {
		*target = append(*target, gate)
		if gate.Run == "" {
			return errors.New("`run` is missing")
		}
		return nil
	})
}
