// Package inside is the helper process that runs commands in a sandbox, and the protocol for talking to it.
//
// The helper is whichever program links this package: init takes over when it sees the helper's arguments, which also
// works when Pawl is used as a library. Go initializes a package as soon as its imports are initialized, so this
// package imports neither regexp nor net. It then runs before most of a program's libraries, and a helper starts with a
// fraction of the time and memory.
//
// The parent is the Pawl process that starts the helper. If Pawl is upgraded while it runs, an old parent starts a new
// helper, so the field names of [Config], [Request] and [Response] must not change.
package inside

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// Role is the first argument of a helper process. The second argument is its [Config].
type Role string

const (
	// Serve is the server, which runs commands inside the sandbox.
	Serve Role = "pawl-sandbox-serve"
	// Supervise is the supervisor, which stays outside the sandbox, starts the server, and cleans up after it.
	// Under bubblewrap, the kernel's process namespace does that instead.
	Supervise Role = "pawl-sandbox-supervise"
	// keep is a keeper, which is the parent process of one background command.
	keep Role = "pawl-sandbox-keep"
)

func init() { //nolint:gochecknoinits // A library has no main function to do this in.
	if len(os.Args) != 3 {
		return
	}
	var runRole func(Config) error
	switch Role(os.Args[1]) {
	case Serve:
		runRole = serveCommands
	case Supervise:
		runRole = superviseServer
	case keep:
		runRole = keepCommand
	default:
		return
	}
	var config Config
	err := json.Unmarshal([]byte(os.Args[2]), &config)
	if err == nil {
		err = runRole(config)
	}
	// os.Exit would run the exit hooks of the program that links this package.
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0)
}

// Command returns the command that starts a helper, with no environment and no controlling terminal.
// self is the path of this program.
func Command(self string, role Role, config Config) (*exec.Cmd, error) {
	encoded, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	return &exec.Cmd{
		Path:        self,
		Args:        []string{self, string(role), string(encoded)},
		Env:         []string{},
		Dir:         "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, nil
}
