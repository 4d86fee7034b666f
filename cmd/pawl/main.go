// Pawl runs coding agents on a git repository, under a spend cap, in a
// sandbox, and checks the result itself. Run `pawl help` for its commands.
package main

import (
	"os"

	"pawl/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:], os.Environ(), os.Stdout, os.Stderr, nil)) }
