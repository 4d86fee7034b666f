package cli

import (
	"io"

	"github.com/spf13/cobra"
)

// The reference includes the commands of package fleet, which imports this package, so an external test generates it.

var Description = description

func CommandTree(fleet Fleet) *cobra.Command {
	root := newRootCommand(&environment{fleet: fleet}, newTerminal(io.Discard, io.Discard, nil))
	root.InitDefaultHelpCmd()
	return root
}
