package sandbox

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// role is the first argument of a helper process. The second is its plan.
type role string

const (
	// serve runs commands inside the sandbox.
	serve role = "pawl-sandbox-serve"
	// supervise stays outside, starts the server, and clears up after it.
	// Under bubblewrap, the kernel's process namespace does that.
	supervise role = "pawl-sandbox-supervise"
	// keep is the parent of a background command.
	keep role = "pawl-sandbox-keep"
)

// plan is what a helper is told at its start. Other processes can read it, so it holds no environment.
type plan struct {
	Spec
	// Restrict has the supervisor apply Landlock, and OwnNetwork says that it has a network namespace.
	Restrict, OwnNetwork bool
	// Shell and Script are a keeper's command.
	Shell, Script string
}

// order asks the helper to run a command.
type order struct {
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

// report is a piece of a command's output, or its end. The helper's first report is empty, and means "ready".
type report struct {
	Output []byte
	Stderr bool
	Ended  bool
	Exit   Exit
}

func init() { //nolint:gochecknoinits // A library has no main of its own to do this in.
	if len(os.Args) != 3 {
		return
	}
	play := map[role]func(plan) error{serve: serveCommands, supervise: superviseServer, keep: keepCommand}[role(os.Args[1])]
	if play == nil {
		return
	}
	var p plan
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

// helperCommand returns a helper's command, with no environment and no terminal.
func helperCommand(self string, r role, p plan) (*exec.Cmd, error) {
	encoded, err := json.Marshal(p)
	return &exec.Cmd{
		Path:        self,
		Args:        []string{self, string(r), string(encoded)},
		Env:         []string{},
		Dir:         "/",
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}, err
}
