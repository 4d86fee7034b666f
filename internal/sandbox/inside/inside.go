// Package inside is the helper process that runs commands in a sandbox, and what it is told and reports.
//
// The helper is the program that links this package: init takes over when it sees the helper's arguments, so
// that also works where Pawl is a library. Go initializes a package as soon as its imports allow, and so this
// one imports neither regexp nor net. It then comes before most of a program's libraries, and a helper starts in
// a fraction of the time and the memory.
package inside

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Role is the first argument of a helper process. The second is its plan.
type Role string

// The roles.
const (
	// Serve runs commands inside the sandbox.
	Serve Role = "pawl-sandbox-serve"
	// Supervise stays outside, starts the server, and clears up after it.
	// Under bubblewrap, the kernel's process namespace does that.
	Supervise Role = "pawl-sandbox-supervise"
	// keep is the parent of a background command.
	keep Role = "pawl-sandbox-keep"
)

// Plan is what a helper is told at its start. Other processes can read it, so it holds no environment.
type Plan struct {
	// Dir is the working folder, and Temp the temporary one.
	Dir, Temp string
	Limits    Limits
	// Restrict has the supervisor apply Landlock, with these paths. OwnNetwork says that it has a network namespace.
	Restrict, Network, OwnNetwork bool
	Readable, Writable            []string
	// Landlock is the version to apply. Broker is what the supervisor decides beyond that.
	Landlock int
	Broker   Broker
	// Ports are those of the machine's loopback that a full broker lets commands without a network connect to.
	Ports []int
	// Shell and Script are a keeper's command.
	Shell, Script string
}

// hasIP reports whether commands may use any IP address that they can see.
func (p Plan) hasIP() bool { return p.Network || p.OwnNetwork }

// The first versions of Landlock that confine each of these.
const (
	ScopesTruncation  = 3
	ScopesSignals     = 6
	ScopesUnixSockets = 9
)

// Broker says which system calls of a command the supervisor decides.
type Broker int

// The brokers, from the weakest. A container often allows no full one.
const (
	NoBroker Broker = iota
	// FileBroker decides changes to the mode, owner, times and size of a file, and signals.
	FileBroker
	// FullBroker also decides connections.
	FullBroker
)

// Limits keep a command from filling the machine. All are in bytes, and zero means the default.
type Limits struct {
	// Output is how much a command may print. The default is 256 MiB.
	Output int64
	// File is how large a file may grow. The default is 4 GiB.
	File uint64
	// FreeDisk is how much space a command must leave.
	FreeDisk uint64
	// Memory is what a command's processes may hold together. The default is three quarters of the machine's.
	Memory uint64
}

// Exit is how a command ended. By then every process that it started is gone.
type Exit struct {
	// Code is the exit status, or 128 and the number of the signal.
	Code int
	// Killed says why the sandbox stopped the command, if it did.
	Killed string
}

// OK reports whether the command succeeded.
func (e Exit) OK() bool { return e == Exit{} }

func (e Exit) String() string {
	if e.Killed != "" {
		return "was stopped: " + e.Killed
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}

// Order asks the helper to run a command.
type Order struct {
	Script  string
	Env     []string
	Timeout time.Duration
	Split   bool
	// Background has it answer at once, and hand over the command's pipes.
	Background bool
	// Listen has it run nothing, and hand over a listener on Port.
	Listen bool
	Port   int
}

// Report is a piece of a command's output, or its end. The helper's first report is empty, and means "ready".
type Report struct {
	Output []byte
	Stderr bool
	Ended  bool
	Exit   Exit
}

func init() { //nolint:gochecknoinits // A library has no main of its own to do this in.
	if len(os.Args) != 3 {
		return
	}
	play := map[Role]func(Plan) error{Serve: serveCommands, Supervise: superviseServer, keep: keepCommand}[Role(os.Args[1])]
	if play == nil {
		return
	}
	var p Plan
	err := json.Unmarshal([]byte(os.Args[2]), &p)
	if err == nil {
		err = play(p)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // Not os.Exit: the host program's exit hooks are not the helper's.
}

// Command returns a helper's command, with no environment and no terminal.
func Command(self string, r Role, p Plan) (*exec.Cmd, error) {
	encoded, err := json.Marshal(p)
	return &exec.Cmd{
		Path:        self,
		Args:        []string{self, string(r), string(encoded)},
		Env:         []string{},
		Dir:         "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, err
}
