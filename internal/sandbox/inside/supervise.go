package inside

import (
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// superviseServer starts the server, and kills whatever is left when the
// server or the runner goes. It is a process of its own because commands can
// kill or freeze the server, which shares their sandbox.
func superviseServer(p Plan) error {
	if err := adoptOrphans(); err != nil {
		return err
	}
	cmd, err := Command(os.Args[0], Serve, p)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.ExtraFiles = []*os.File{os.NewFile(handoverFD, "handover")}

	started := make(chan error)
	go func() {
		// The server inherits this thread's restrictions. The thread is never
		// unlocked, so it ends here and no part of the supervisor is in the sandbox.
		runtime.LockOSThread()
		if p.Restrict {
			if err := restrictThread(p); err != nil {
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
		// Asking for no event leaves the server's input unread, and still reports a hangup.
		runner := []unix.PollFd{{Fd: int32(unix.Stdin)}}
		for _, err := unix.Poll(runner, -1); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(runner, -1)
		}
		_ = cmd.Process.Kill()
	}()
	waitFor(cmd.Process.Pid)
	killDescendants()
	return nil
}
