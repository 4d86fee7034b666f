package inside

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// startBackground starts a keeper for a background command, and sends the command's pipes to the parent.
// The server spares a keeper and its descendants when it kills what other commands leave behind.
func (s *server) startBackground(req Request) error {
	cmd, err := Command(os.Args[0], keep, Config{Shell: s.shell, Script: req.Script})
	if err != nil {
		return err
	}
	// Each array has the pipe ends for standard input, output and error.
	var parentEnds, childEnds [3]*os.File
	for i := range parentEnds {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		if i == unix.Stdin {
			childEnds[i], parentEnds[i] = r, w
		} else {
			parentEnds[i], childEnds[i] = r, w
		}
		defer childEnds[i].Close()
	}
	cmd.Dir = s.Dir
	cmd.Env = s.environment(req)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childEnds[0], childEnds[1], childEnds[2]
	if err := cmd.Start(); err != nil {
		return err
	}
	s.keepers = append(s.keepers, cmd.Process.Pid)
	return errors.Join(cmd.Process.Release(), sendFiles(parentEnds[:]...))
}

// keepCommand is the main function of a keeper. It runs a background command and adopts every process that the command
// leaves, so that even a server that detaches itself remains the keeper's descendant.
func keepCommand(config Config) error {
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	if err := adoptOrphans(); err != nil {
		return err
	}
	_, err := syscall.ForkExec(config.Shell, []string{config.Shell, "-c", config.Script}, &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2},
	})
	waitFor(0) // No child has this ID, so the call returns when no children are left.
	return err
}
