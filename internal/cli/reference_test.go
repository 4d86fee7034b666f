package cli_test

import (
	"flag"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"pawl/internal/cli"
	"pawl/internal/fleet"
	"pawl/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite docs/reference/commands.md")

const referencePath = "../../docs/reference/commands.md"

const referenceIntroduction = `# Commands

<!-- Generated from internal/cli. Do not edit. To update: go test ./internal/cli -update -->

This page lists every command, with the same text as its built-in help. Other pages explain
[outcomes and exit codes](runs.md), [JSON output](json.md) and [configuration](configuration.md).

Results go to standard output, and progress goes to standard error. In a terminal, reports are formatted, and a table
that is too wide becomes a list. In a pipe, reports are Markdown, and tables have one line for each record.

Wherever a command accepts a RUN, the start of the run's ID is enough.
`

func TestCommandReferenceIsCurrent(t *testing.T) {
	want := commandReference()
	if *update {
		testenv.Must(t, os.WriteFile(referencePath, []byte(want), 0o644))
	}
	got, err := os.ReadFile(referencePath)
	testenv.Must(t, err)
	if string(got) != want {
		t.Error("docs/reference/commands.md is stale. Run: go test ./internal/cli -update")
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, cmd := range append(cli.CommandTree(nil).Commands(), fleetCommands()...) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

// fleetCommands returns the commands that pawl-fleet adds or changes.
func fleetCommands() []*cobra.Command {
	inPawl := map[string]bool{}
	for _, cmd := range cli.CommandTree(nil).Commands() {
		inPawl[cmd.Use] = true
	}
	var commands []*cobra.Command
	for _, cmd := range cli.CommandTree(new(fleet.Fleet)).Commands() {
		if !inPawl[cmd.Use] {
			commands = append(commands, cmd)
		}
	}
	return commands
}

// commandReference generates the page from the tree of commands.
func commandReference() string {
	root := cli.CommandTree(nil)
	var contents, sections strings.Builder
	writeGroup := func(title, introduction string, commands []*cobra.Command) {
		fmt.Fprintf(&sections, "\n## %s\n%s", title, introduction)
		var links []string
		for _, cmd := range commands {
			links = append(links, fmt.Sprintf("[%s](#%s)", cmd.Name(), strings.ReplaceAll(cmd.CommandPath(), " ", "-")))
			writeCommand(&sections, cmd)
		}
		fmt.Fprintf(&contents, "| %s | %s |\n", title, strings.Join(links, ", "))
	}
	for _, group := range root.Groups() {
		var commands []*cobra.Command
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				commands = append(commands, cmd)
			}
		}
		writeGroup(strings.TrimSuffix(group.Title, ":"), "", commands)
	}
	writeGroup("Run a fleet", "\nThe [pawl-fleet](fleet.md) program has every command above, and adds or changes these.\n",
		fleetCommands())

	return referenceIntroduction +
		"\n| Group | Commands |\n|---|---|\n" + contents.String() +
		"\n## Global flags\n\nEvery command accepts these flags, and `-h` or `--help`.\n" +
		flagTable(root.PersistentFlags()) +
		"\nWith `--json`, a command that cannot do its work prints `{\"error\": \"…\"}`.\n" +
		sections.String()
}

func writeCommand(w io.Writer, cmd *cobra.Command) {
	fmt.Fprintf(w, "\n### %s\n\n```\n%s\n```\n\n%s\n", cmd.CommandPath(), cmd.UseLine(), cli.Description(cmd))
	fmt.Fprint(w, flagTable(cmd.LocalFlags()))
	example := strings.ReplaceAll(strings.TrimSpace(cmd.Example), "\n  ", "\n")
	fmt.Fprintf(w, "\n```sh norun\n%s\n```\n", example)
	for _, subcommand := range cmd.Commands() {
		writeCommand(w, subcommand)
	}
}

// flagTable returns a Markdown table of the visible flags, or "" if there are none.
func flagTable(flags *pflag.FlagSet) string {
	var rows strings.Builder
	flags.VisitAll(func(f *pflag.Flag) {
		if f.Hidden {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := "`" + strings.TrimSpace("--"+f.Name+" "+value) + "`"
		if f.Shorthand != "" {
			name = "`" + strings.TrimSpace("-"+f.Shorthand+" "+value) + "`, " + name
		}
		if f.DefValue != "" && f.DefValue != "false" && f.DefValue != "[]" {
			usage += " (default `" + f.DefValue + "`)"
		}
		fmt.Fprintf(&rows, "| %s | %s |\n", name, usage)
	})
	if rows.Len() == 0 {
		return ""
	}
	return "\n| Flag | Effect |\n|---|---|\n" + rows.String()
}
