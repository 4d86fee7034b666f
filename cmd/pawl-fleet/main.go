// Pawl-fleet is pawl for many machines, on Temporal and PostgreSQL. Run `pawl-fleet help` for its commands.
package main

import (
	"os"

	"pawl/internal/cli"
	"pawl/internal/fleet"
)

func main() {
	f := new(fleet.Fleet)
	code := cli.Main(os.Args[1:], os.Environ(), os.Stdout, os.Stderr, f)
	f.Close()
	os.Exit(code)
}
