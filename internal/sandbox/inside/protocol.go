package inside

import (
	"fmt"
	"time"
)

// Config is given to a helper on its command line. Other processes can read it there, so it contains no environment.
type Config struct {
	// Dir is the working directory.
	Dir string
	// Temp is the temporary directory.
	Temp   string
	Limits Limits

	// Restrict makes the supervisor confine the server with Landlock and seccomp, as the fields in this group specify.
	Restrict bool
	// Network lets commands use the machine's network.
	Network bool
	// OwnNetwork means that the supervisor was started in its own network namespace.
	OwnNetwork bool
	Readable   []string
	Writable   []string
	// Landlock is the version of the Landlock ABI to use.
	Landlock int
	// Broker selects the system calls that the supervisor checks, because Landlock cannot.
	Broker Broker
	// Ports lists the ports of the machine's loopback that a full broker lets commands without a network connect to.
	Ports []int

	// Shell is the shell that a keeper runs.
	Shell string
	// Script is the background command that a keeper runs.
	Script string
}

// hasIP reports whether commands may connect to any IP address in their network namespace.
func (c Config) hasIP() bool { return c.Network || c.OwnNetwork }

// The first versions of the Landlock ABI that restrict truncation, signals and Unix sockets.
const (
	TruncateABI   = 3
	SignalABI     = 6
	UnixSocketABI = 9
)

// Broker selects the system calls of a command that the supervisor checks.
type Broker int

// The brokers, weakest first.
const (
	NoBroker Broker = iota
	// FileBroker checks signals, and changes to the mode, owner, times and size of a file.
	FileBroker
	// FullBroker also checks connections. Containers often do not allow it.
	FullBroker
)

// Limits keep a command from exhausting the machine's resources. All are in bytes, and zero selects the default.
type Limits struct {
	// Output is how much a command may print. The default is 256 MiB.
	Output int64
	// File is how large a file may grow. The default is 4 GiB.
	File uint64
	// FreeDisk is how much disk space a command must leave free.
	FreeDisk uint64
	// Memory is how much memory a command's processes may use together. The default is 75% of the machine's memory.
	Memory uint64
}

// Request asks the server to run a command. The parent sends requests on the server's standard input, encoded with gob.
type Request struct {
	Script  string
	Env     []string
	Timeout time.Duration
	// Memory, if it is not zero, lowers [Limits.Memory] for this command.
	Memory uint64
	// Split keeps standard error separate from standard output.
	Split bool
	// Background makes the server respond at once, and send the command's pipes over the file socket.
	Background bool
	// Listen makes the server run nothing, and send a listener for Port over the file socket.
	Listen bool
	Port   int
}

// Response is a chunk of a command's output, or the command's end. The server writes responses to its standard output.
// Its first response is empty, and means that it is ready.
type Response struct {
	Output []byte
	// Stderr means that Output is from standard error.
	Stderr bool
	// Ended means that this is the last response to the request, and that Exit is set.
	Ended bool
	Exit  Exit
}

// Exit says how a command ended. By then, every process that the command started is gone.
type Exit struct {
	// Code is the exit status, or 128 plus the number of the signal that ended the command.
	Code int
	// Killed says why the sandbox stopped the command, if it did.
	Killed string
}

// OK reports whether the command succeeded.
func (e Exit) OK() bool { return e == Exit{} }

// String completes a sentence whose subject is the command.
func (e Exit) String() string {
	if e.Killed != "" {
		return "was stopped: " + e.Killed
	}
	return fmt.Sprintf("exited with status %d", e.Code)
}
