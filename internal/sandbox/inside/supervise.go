package inside

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// superviseServer is the main function of the supervisor. It starts the server, and kills every remaining process when
// the server or the parent exits. It is a separate process because commands can kill or freeze the server, which shares
// their sandbox.
func superviseServer(config Config) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	cmd, err := Command(os.Args[0], Serve, config)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{os.NewFile(fileSocketFD, "file socket")}

	started := make(chan error)
	go func() {
		// The server inherits this thread's restrictions. The thread is never unlocked, so it ends with this goroutine,
		// and no part of the supervisor stays in the sandbox.
		runtime.LockOSThread()
		if config.Restrict {
			if err := restrictThread(config); err != nil {
				started <- err
				return
			}
		}
		started <- cmd.Start()
	}()
	if err := <-started; err != nil {
		return err
	}

	go func() {
		waitForHangup()
		_ = cmd.Process.Kill()
	}()
	waitFor(cmd.Process.Pid)
	killDescendants()
	return nil
}

// waitForHangup blocks until the parent closes this process's standard input.
func waitForHangup() {
	// Polling for no events leaves the input for the server to read, and still reports a hangup.
	stdin := []unix.PollFd{{Fd: int32(unix.Stdin)}}
	for {
		if _, err := unix.Poll(stdin, -1); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
