// Pawl-fleet is pawl for many machines, on Temporal and PostgreSQL. Run `pawl-fleet help` for its commands.
package main

import (
	"os"

	"pawl/internal/cli"
	"pawl/internal/fleet"
)

func main() { os.Exit(runWith(new(fleet.Fleet))) }

func runWith(f *fleet.Fleet) int {
	defer f.Close()
	return cli.Main(os.Args[1:], os.Environ(), os.Stdout, os.Stderr, f)
}
