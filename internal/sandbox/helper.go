package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"pawl/internal/sandbox/inside"
	"pawl/internal/text"
)

const (
	// gracePeriod is how long the helper may take beyond any deadline before it is assumed to be dead.
	gracePeriod = 5 * time.Second
	// startTimeout is how long the helper may take to start.
	startTimeout = 30 * time.Second
)

// helper is Pawl's connection to the process inside the sandbox.
type helper struct {
	process *os.Process
	// exited is closed when the process has exited.
	exited chan struct{}

	stdin     *os.File
	stdout    *os.File
	requests  *gob.Encoder
	responses *gob.Decoder
	// fileSocket receives open files from the process.
	fileSocket *net.UnixConn
}

// startHelper starts a helper, and waits until it is ready.
func startHelper(ctx context.Context, cmd *exec.Cmd) (*helper, error) {
	childStdin, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, childStdin.Close(), stdin.Close())
	}
	fileSocket, childSocket, err := socketPair()
	if err != nil {
		return nil, errors.Join(err, childStdin.Close(), stdin.Close(), childStdout.Close(), stdout.Close())
	}
	h := &helper{
		exited:     make(chan struct{}),
		stdin:      stdin,
		stdout:     stdout,
		requests:   gob.NewEncoder(stdin),
		responses:  gob.NewDecoder(stdout),
		fileSocket: fileSocket,
	}
	stderr := text.NewHeadTailBuffer(2000)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = childStdin, childStdout, stderr
	cmd.ExtraFiles = []*os.File{childSocket}
	cmd.WaitDelay = time.Second

	started := make(chan error)
	go func() {
		// bubblewrap dies with the thread that started it, so that thread must stay alive.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(h.exited)
		started <- cmd.Start()
		_ = cmd.Wait() // The helper explains a failure on standard error.
	}()
	startErr := <-started
	if err := errors.Join(startErr, childStdin.Close(), childStdout.Close(), childSocket.Close()); err != nil {
		return nil, errors.Join(err, h.closeConnections())
	}
	h.process = cmd.Process

	awaitReady := func() error { return h.responses.Decode(new(inside.Response)) }
	if err := h.withTimeout(ctx, startTimeout, awaitReady); err == nil {
		return h, nil
	}
	h.stop()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if message := text.FirstLine(stderr.String(), 300); message != "" {
		return nil, errors.New(message)
	}
	return nil, fmt.Errorf("%s ended before it ran anything (%s)", cmd.Path, cmd.ProcessState)
}

// withTimeout calls exchange, and makes its reads and writes fail once the timeout expires or ctx is done.
func (h *helper) withTimeout(ctx context.Context, timeout time.Duration, exchange func() error) error {
	setDeadline := func(t time.Time) error {
		return errors.Join(h.stdin.SetDeadline(t), h.stdout.SetDeadline(t), h.fileSocket.SetDeadline(t))
	}
	if err := setDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = setDeadline(time.Now()) })
	err := exchange()
	if !stop() {
		return context.Cause(ctx)
	}
	return err
}

// run has the helper run a command, and copies the command's output. After an error the helper must be stopped.
func (h *helper) run(ctx context.Context, c Command, env []string) (exit Exit, err error) {
	err = h.withTimeout(ctx, c.Timeout+gracePeriod, func() error {
		request := inside.Request{Script: c.Script, Env: env, Timeout: c.Timeout, Memory: c.Memory, Split: c.Stderr != nil}
		if err := h.requests.Encode(request); err != nil {
			return err
		}
		exit, err = h.copyOutput(c)
		return err
	})
	return exit, err
}

// copyOutput copies a command's output to its writers until the command ends.
func (h *helper) copyOutput(c Command) (Exit, error) {
	for {
		var response inside.Response
		if err := h.responses.Decode(&response); err != nil {
			return Exit{}, err
		}
		if response.Ended {
			return response.Exit, nil
		}
		w := c.Stdout
		if response.Stderr {
			w = c.Stderr
		}
		if w == nil {
			continue
		}
		if _, err := w.Write(response.Output); err != nil {
			return Exit{}, err
		}
	}
}

// requestFiles sends a request that the helper answers with count open files.
// After an error the helper must be stopped.
func (h *helper) requestFiles(ctx context.Context, request inside.Request, count int) (files []*os.File, err error) {
	err = h.withTimeout(ctx, gracePeriod, func() error {
		if err := h.requests.Encode(request); err != nil {
			return err
		}
		var response inside.Response
		if err := h.responses.Decode(&response); err != nil {
			return err
		}
		if !response.Exit.OK() {
			return errors.New(response.Exit.Killed)
		}
		files, err = receiveFiles(h.fileSocket, count)
		return err
	})
	return files, err
}

// stop ends the helper by closing its input, which is also what happens when Pawl is killed.
func (h *helper) stop() {
	_ = h.closeConnections()
	select {
	case <-h.exited:
	case <-time.After(gracePeriod):
		_ = h.process.Kill()
		<-h.exited
	}
}

func (h *helper) closeConnections() error {
	return errors.Join(h.stdin.Close(), h.stdout.Close(), h.fileSocket.Close())
}

// socketPair returns Pawl's end and the helper's end of a socket for passing open files.
func socketPair() (*net.UnixConn, *os.File, error) {
	// No other process may inherit the sockets, and not every system can create them with close-on-exec already set.
	syscall.ForkLock.RLock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	parent, child := os.NewFile(uintptr(fds[0]), "file socket"), os.NewFile(uintptr(fds[1]), "file socket")
	defer parent.Close()
	conn, err := net.FileConn(parent)
	if err != nil {
		return nil, nil, errors.Join(err, child.Close())
	}
	return conn.(*net.UnixConn), child, nil
}

// receiveFiles reads one message that carries count open files.
func receiveFiles(conn *net.UnixConn, count int) (files []*os.File, err error) {
	const fdSize = 4
	control := make([]byte, unix.CmsgSpace(fdSize*count))
	_, n, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:n])
	if err != nil {
		return nil, err
	}
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message) // A message of another kind makes the count wrong.
		for _, fd := range fds {
			// Closing a file interrupts a read only if the file is in non-blocking mode.
			err = errors.Join(err, unix.SetNonblock(fd, true))
			files = append(files, os.NewFile(uintptr(fd), "sandbox"))
		}
	}
	if err == nil && len(files) != count {
		err = fmt.Errorf("the sandbox sent %d open files instead of %d", len(files), count)
	}
	return files, err
}
