package reach

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"syscall"

	"golang.org/x/vuln/scan"
)

// role is the first argument with which this program runs govulncheck. The second is the directory of the database.
const role = "pawl-govulncheck"

// init takes over in the sandbox, whichever program links this package, as the sandbox's own helper does.
func init() { //nolint:gochecknoinits // A library has no main function to do this in.
	if len(os.Args) != 3 || os.Args[1] != role {
		return
	}
	database := url.URL{Scheme: "file", Path: os.Args[2]}
	command := scan.Command(context.Background(), "-format=json", "-db="+database.String(), "./...")
	err := command.Start()
	if err == nil {
		err = command.Wait()
	}
	// os.Exit would run the exit hooks of the program that links this package.
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}
