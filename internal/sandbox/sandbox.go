// Package sandbox runs untrusted commands.
//
// [Choose] finds a [Sandbox] that works on this machine. A [Session] starts one helper process inside that sandbox, and
// sends it one command after another. The helper is this same program; its code is in package [inside].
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

// Mode is a kind of sandbox.
type Mode string

// The kinds of sandbox.
const (
	// Auto is Seatbelt on macOS. Elsewhere it is bubblewrap if that starts, and otherwise Landlock. It is never None.
	Auto       Mode = "auto"
	Bubblewrap Mode = "bubblewrap"
	Landlock   Mode = "landlock"
	Seatbelt   Mode = "seatbelt"
	// SeatbeltLoopback is Seatbelt with the machine's loopback open, for tests that listen on it.
	SeatbeltLoopback Mode = "seatbelt-loopback"
	// None confines nothing, but still enforces timeouts and limits.
	None Mode = "none"
)

// Modes returns every mode.
func Modes() []Mode { return []Mode{Auto, Bubblewrap, Landlock, Seatbelt, SeatbeltLoopback, None} }

// Spec says what commands may access. They can also read the system's programs and libraries, but nothing else.
type Spec struct {
	// Dir is the working directory. It must be in Readable or Writable, or below one of those paths.
	Dir string
	// Readable lists the paths that commands may read. Paths that do not exist are ignored.
	Readable []string
	// Writable lists the directories that commands may change.
	Writable []string
	// Hidden lists files that commands must not read, although they are below a readable path.
	Hidden []string
	// HiddenOrReadable lists files that programs fail on if they can see them but not read them.
	// A sandbox that cannot hide files makes these readable.
	HiddenOrReadable []string
	// Home, if set, is the directory that HOME names. Bubblewrap also puts it into /etc/passwd, where Java looks for it.
	Home string
	// Temp becomes the temporary directory. It must be empty.
	Temp string
	// Network gives commands the machine's network.
	Network bool
	// Env is the complete environment, apart from TMPDIR.
	Env    []string
	Limits Limits
	// ForwardedPorts lists the ports on which commands can reach Pawl.
	ForwardedPorts []ForwardedPort

	// hostPorts lists the forwarded ports that are on the machine's loopback. The session sets it.
	hostPorts []int
}

// helperConfig returns the settings that every kind of helper gets.
// temp is the path of the temporary directory inside the sandbox.
func (s Spec) helperConfig(temp string) inside.Config {
	limits := s.Limits
	limits.FreeDisk = cmp.Or(limits.FreeDisk, disk.Reserve)
	return inside.Config{Dir: s.Dir, Temp: temp, Limits: limits}
}

// Limits keep a command from exhausting the machine's resources.
type Limits = inside.Limits

// Sandbox is a way to confine commands that is known to work on this machine.
type Sandbox struct {
	Mode Mode
	// Gaps describe, for the user, what the sandbox does not prevent.
	Gaps []string
	// FallbackReason says why Auto could not use a stronger sandbox. It is nil if the strongest is in use.
	FallbackReason error
	// NoLoopbackHint is set if commands without a network cannot even use loopback. It says why, and how to fix that.
	NoLoopbackHint string

	// ownLoopback means that commands without a network get a private loopback interface.
	ownLoopback bool
	// filtersPorts means that commands without a network can be allowed to reach single ports of the machine's loopback.
	filtersPorts bool
	// startupCheck, if set, is a command that must succeed for the sandbox to count as working.
	startupCheck string
	// selfPath is where commands see this program. It is empty if that is the program's real path.
	selfPath string
	// adaptEnv, if set, returns the environment that a command gets in place of env. temp is its temporary directory.
	adaptEnv func(env []string, temp string) []string
	// command returns the command that confines and starts the helper. self is the path of this program.
	command func(self string, spec Spec) (*exec.Cmd, error)
}

// Self returns the path under which commands in the sandbox can run this program.
func (s *Sandbox) Self() (string, error) {
	if s.selfPath != "" {
		return s.selfPath, nil
	}
	return os.Executable()
}

// Choose returns the sandbox for a mode, after checking that a command runs in it.
// It looks for programs in path, which has the form of PATH.
func Choose(ctx context.Context, mode Mode, path string) (*Sandbox, error) {
	switch mode {
	case None:
		return unconfined(), nil
	case Bubblewrap:
		return newBubblewrap(ctx, path)
	case Landlock:
		return newLandlock(ctx)
	case Seatbelt, SeatbeltLoopback:
		return newSeatbelt(ctx, mode)
	case Auto:
		return strongest(ctx, path)
	default:
		return nil, fmt.Errorf("there is no %s sandbox: set `sandbox: auto` in your configuration", mode)
	}
}

func unconfined() *Sandbox {
	return &Sandbox{
		Mode: None,
		Gaps: []string{"nothing is confined: commands can reach the network and every file that you can"},
		command: func(self string, spec Spec) (*exec.Cmd, error) {
			return inside.Command(self, inside.Supervise, spec.helperConfig(spec.Temp))
		},
	}
}

// strongest returns the strongest sandbox that works on this machine.
func strongest(ctx context.Context, path string) (*Sandbox, error) {
	if runtime.GOOS == "darwin" {
		return newSeatbelt(ctx, Seatbelt)
	}
	box, bubblewrapErr := newBubblewrap(ctx, path)
	if bubblewrapErr == nil {
		return box, nil
	}
	box, landlockErr := newLandlock(ctx)
	if landlockErr != nil {
		return nil, fmt.Errorf("no sandbox works here\n%w\n%w\n"+
			"To run commands unconfined anyway, set `sandbox: none` in your configuration", bubblewrapErr, landlockErr)
	}
	box.FallbackReason = bubblewrapErr
	return box, nil
}

// checkStarts runs a real command, because a sandbox that is installed often does not start.
func (s *Sandbox) checkStarts(ctx context.Context) error {
	temp, err := os.MkdirTemp("", "pawl-selftest-")
	if err != nil {
		return err
	}
	// The unusual status shows that the shell really ran the script.
	script := "exit 7"
	if s.startupCheck != "" {
		script = s.startupCheck + " || exit; " + script
	}
	session := s.Open(Spec{Dir: temp, Writable: []string{temp}, Temp: temp})
	exit, err := session.Run(ctx, Command{Script: script, Timeout: 30 * time.Second})
	if err == nil && exit != (Exit{Code: 7}) {
		err = fmt.Errorf("a trial command %s", exit)
	}
	session.Close()
	return errors.Join(err, os.RemoveAll(temp))
}
