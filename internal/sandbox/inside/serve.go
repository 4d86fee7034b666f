package inside

import (
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	defaultOutputLimit = 256 << 20
	defaultFileLimit   = 4 << 30
	// watchInterval is how often the limits on disk space and memory are checked.
	watchInterval = 200 * time.Millisecond
	// drainTimeout limits the wait for output from a process that could not be killed.
	drainTimeout = time.Second
)

// server is the helper process that runs commands inside the sandbox.
type server struct {
	Config
	shell string
	// hangup is closed when the parent has gone.
	hangup chan struct{}
	// keepers lists the process IDs of the keepers of background commands.
	keepers []int
	// buffers are for copying a command's standard output and standard error.
	buffers [2][64 << 10]byte

	mu        sync.Mutex
	responses *gob.Encoder
	// printed is the number of bytes that the current command has printed.
	printed int64
}

// serveCommands is the main function of the server. It handles requests until the parent closes the server's input.
func serveCommands(config Config) error {
	config.Limits = Limits{
		Output:   cmp.Or(config.Limits.Output, defaultOutputLimit),
		File:     cmp.Or(config.Limits.File, defaultFileLimit),
		FreeDisk: config.Limits.FreeDisk,
		Memory:   cmp.Or(config.Limits.Memory, machineMemory()/4*3),
	}
	s := &server{
		Config:    config,
		shell:     "/bin/bash",
		hangup:    make(chan struct{}),
		responses: gob.NewEncoder(os.Stdout),
	}
	if unix.Access(s.shell, unix.X_OK) != nil {
		s.shell = "/bin/sh"
	}
	unix.CloseOnExec(fileSocketFD)
	// Commands run as the same user as the server, and a careless pkill should not end the server.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	err := errors.Join(
		adoptOrphans(),
		lowerLimit(unix.RLIMIT_FSIZE, config.Limits.File),
		lowerLimit(unix.RLIMIT_CORE, 0),
	)
	if err != nil {
		return err
	}

	requests := make(chan Request)
	go func() {
		defer close(s.hangup)
		decoder := gob.NewDecoder(os.Stdin)
		for {
			var req Request
			if decoder.Decode(&req) != nil {
				return
			}
			requests <- req
		}
	}()
	s.send(Response{}) // The server is ready.
	for {
		select {
		case req := <-requests:
			s.send(Response{Ended: true, Exit: s.handle(req)})
		case <-s.hangup:
			return nil
		}
	}
}

// lowerLimit lowers the soft and hard values of a resource limit. Commands inherit them.
func lowerLimit(resource int, to uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
}

// send writes a response, and returns how many bytes the current command has printed.
func (s *server) send(r Response) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.responses.Encode(r) // If the parent has gone, hangup is closed.
	s.printed += int64(len(r.Output))
	if r.Ended {
		s.printed = 0
	}
	return s.printed
}

// environment returns a command's environment. It keeps only the last value of each variable, because programs disagree
// about which of several values counts.
func (s *server) environment(req Request) []string {
	env := slices.Concat([]string{"SHELL=" + s.shell}, req.Env, []string{"TMPDIR=" + s.Temp})
	return (&exec.Cmd{Env: env}).Environ()
}

func (s *server) handle(req Request) Exit {
	switch {
	case req.Background:
		return exitOf(s.startBackground(req))
	case req.Listen:
		return exitOf(sendListener(req.Port))
	default:
		return s.run(req)
	}
}

// run runs a command, and then kills every process that the command has left behind.
func (s *server) run(req Request) Exit {
	var relays sync.WaitGroup
	tooMuchOutput := make(chan struct{}, 2)
	pid, outputs, err := s.spawn(req)
	for i, output := range outputs {
		relays.Go(func() { s.relay(output, i, tooMuchOutput) })
	}
	defer func() {
		for _, output := range outputs {
			_ = output.SetReadDeadline(time.Now().Add(drainTimeout))
		}
		relays.Wait()
	}()
	if err != nil {
		s.send(Response{Output: []byte("the command cannot start: " + err.Error() + "\n"), Stderr: req.Split})
		return Exit{Code: 126}
	}

	exited := make(chan int, 1)
	go func() { exited <- waitFor(pid) }()
	exit := s.watch(exited, tooMuchOutput, req)
	_ = unix.Kill(-pid, unix.SIGKILL)
	if exit.Killed != "" {
		_ = unix.Kill(pid, unix.SIGKILL)
		exit.Code = <-exited
	}
	killDescendants(s.keepers...)
	return exit
}

// exitOf reports the result of a request that runs no foreground command.
func exitOf(err error) Exit {
	if err != nil {
		return Exit{Killed: err.Error()}
	}
	return Exit{}
}

// spawn starts a command in a new session, and returns the pipes that carry its output.
func (s *server) spawn(req Request) (pid int, outputs []*os.File, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, nil, err
	}
	defer null.Close()
	fds := []uintptr{null.Fd()}
	streams := 1
	if req.Split {
		streams = 2
	}
	for range streams {
		r, w, err := os.Pipe()
		if err != nil {
			return 0, outputs, err
		}
		defer w.Close()
		outputs = append(outputs, r)
		fds = append(fds, w.Fd())
	}
	if !req.Split {
		fds = append(fds, fds[unix.Stdout])
	}
	pid, err = syscall.ForkExec(s.shell, []string{s.shell, "-c", req.Script}, &syscall.ProcAttr{
		Dir:   s.Dir,
		Env:   s.environment(req),
		Files: fds,
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return pid, outputs, err
}

// relay sends one of a command's outputs to the parent. The stream is 0 for standard output, or 1 for standard error.
func (s *server) relay(output *os.File, stream int, tooMuchOutput chan<- struct{}) {
	defer output.Close()
	buffer := s.buffers[stream][:]
	for {
		n, err := output.Read(buffer)
		if err != nil {
			return
		}
		printed := s.send(Response{Output: buffer[:n], Stderr: stream == 1})
		if printed > s.Limits.Output && len(tooMuchOutput) == 0 {
			tooMuchOutput <- struct{}{}
		}
	}
}

// watch waits until the command exits or must be killed.
func (s *server) watch(exited <-chan int, tooMuchOutput <-chan struct{}, req Request) Exit {
	deadline := time.After(req.Timeout)
	memory := min(s.Limits.Memory, cmp.Or(req.Memory, s.Limits.Memory))
	tick := time.Tick(watchInterval)
	freeAtStart := s.freeDisk()
	for {
		select {
		case code := <-exited:
			return Exit{Code: code}
		case <-s.hangup:
			return Exit{Killed: "the run ended"}
		case <-deadline:
			return Exit{Killed: "it timed out after " + req.Timeout.String()}
		case <-tooMuchOutput:
			return Exit{Killed: fmt.Sprintf("it printed more than %d MiB", s.Limits.Output>>20)}
		case <-tick:
			if free := s.freeDisk(); free < s.Limits.FreeDisk && free < freeAtStart {
				return Exit{Killed: fmt.Sprintf("less than %d MiB of disk space was left", s.Limits.FreeDisk>>20)}
			}
			if descendantMemory() > memory {
				return Exit{Killed: fmt.Sprintf("it used more than %d MiB of memory", memory>>20)}
			}
		}
	}
}

// freeDisk returns the free space in the temporary directory, or zero if that is unknown.
func (s *server) freeDisk() uint64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(s.Temp, &stat)
	return stat.Bavail * uint64(stat.Bsize)
}

// waitFor returns a child's exit code, and reaps any orphans that exit first. It returns -1 if no children are left.
func waitFor(pid int) int {
	for {
		var status unix.WaitStatus
		switch ended, err := unix.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return -1
		case ended == pid && status.Signaled():
			return 128 + int(status.Signal())
		case ended == pid:
			return status.ExitStatus()
		}
	}
}
