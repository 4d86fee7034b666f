// Package sandbox runs commands that cannot be trusted.
//
// A [Session] starts one helper process inside the sandbox and has it run
// command after command. The helper is this same program, in package [inside].
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"pawl/internal/disk"
	"pawl/internal/sandbox/inside"
)

// Mode names a sandbox.
type Mode string

// The modes. Auto is Seatbelt on macOS. Elsewhere it is bubblewrap where that starts, and else Landlock. It is never None.
const (
	Auto       Mode = "auto"
	Bubblewrap Mode = "bubblewrap"
	Landlock   Mode = "landlock"
	Seatbelt   Mode = "seatbelt"
	None       Mode = "none"
)

// Modes lists every mode.
func Modes() []Mode { return []Mode{Auto, Bubblewrap, Landlock, Seatbelt, None} }

// Spec is what commands may touch. Beside it they can read the system's
// programs and libraries, and nothing else.
type Spec struct {
	// Dir is the working folder. It must be under Readable or Writable.
	Dir string
	// Readable paths that do not exist are passed over.
	Readable, Writable []string
	// Unavoidable files are hidden where the sandbox can do that, and else readable: programs fail on finding them closed.
	Unavoidable []string
	// Temp becomes the temporary folder. It must be empty.
	Temp    string
	Network bool
	// Env is the whole environment, apart from TMPDIR.
	Env    []string
	Limits Limits
	Doors  []Door

	// ports are those of the machine's loopback that the doors are on.
	ports []int
}

// plan is what every helper is told. temp is where it sees the temporary folder.
func (s Spec) plan(temp string) inside.Plan {
	limits := s.Limits
	limits.FreeDisk = cmp.Or(limits.FreeDisk, disk.Reserve)
	return inside.Plan{Dir: s.Dir, Temp: temp, Limits: limits}
}

// Limits keep a command from filling the machine.
type Limits = inside.Limits

// Sandbox is a way to confine commands that has been seen to work on this machine.
type Sandbox struct {
	Mode Mode
	// Gaps are the things it does not enforce, in words for the user.
	Gaps []string
	// Passed says why a stronger sandbox is not in use, if Auto passed one over.
	Passed error
	// NoLoopback, if set, explains that commands cannot use even loopback, and names the fix.
	NoLoopback string

	// ownLoopback means that commands without a network have a loopback to themselves.
	ownLoopback bool
	// filtersPorts means that they can be let through to single ports of the machine's loopback.
	filtersPorts bool
	// trial is what [Sandbox.try] must be able to run first.
	trial string
	// command returns the process that confines and starts the helper.
	command func(self string, spec Spec) (*exec.Cmd, error)
}

// Choose returns the sandbox for a mode, after running a command in it.
// Programs are looked up in path, which has the form of PATH.
func Choose(ctx context.Context, mode Mode, path string) (*Sandbox, error) {
	switch mode {
	case None:
		return &Sandbox{
			Mode: None,
			Gaps: []string{"nothing is confined: commands can reach the network and every file that you can"},
			command: func(self string, spec Spec) (*exec.Cmd, error) {
				return inside.Command(self, inside.Supervise, spec.plan(spec.Temp))
			},
		}, nil
	case Bubblewrap:
		return bubblewrap(ctx, path)
	case Landlock:
		return landlocked(ctx)
	case Seatbelt:
		return seatbelt(ctx)
	case Auto:
		if runtime.GOOS == "darwin" {
			return seatbelt(ctx)
		}
		box, passed := bubblewrap(ctx, path)
		if passed == nil {
			return box, nil
		}
		box, err := landlocked(ctx)
		if err != nil {
			return nil, fmt.Errorf("no sandbox works here\n%w\n%w\nTo run commands unconfined all the same, set `sandbox: none` in your configuration", passed, err)
		}
		box.Passed = passed
		return box, nil
	default:
		return nil, fmt.Errorf("there is no %s sandbox: set `sandbox: auto` in your configuration", mode)
	}
}

// try runs a command for real. That a sandbox is installed says little about whether it starts.
func (s *Sandbox) try(ctx context.Context) error {
	temp, err := os.MkdirTemp("", "pawl-drill-")
	if err != nil {
		return err
	}
	session := s.Open(Spec{Dir: temp, Writable: []string{temp}, Temp: temp})
	exit, err := session.Run(ctx, Command{Script: s.trial + "exit 7", Timeout: 30 * time.Second})
	if err == nil && exit != (Exit{Code: 7}) {
		err = fmt.Errorf("a trial command %s", exit)
	}
	session.Close()
	return errors.Join(err, os.RemoveAll(temp))
}
