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
	defaultFileLimit = 4 << 30
	watchInterval    = 200 * time.Millisecond
	// drainFor bounds the wait for output from a process that could not be killed.
	drainFor = time.Second
)

// server is the helper inside the sandbox.
type server struct {
	Plan
	shell string
	// hangup is closed when the runner has gone.
	hangup chan struct{}
	// keepers are the processes that hold background commands.
	keepers []int
	// buffers are for a command's two streams.
	buffers [2][64 << 10]byte

	mu      sync.Mutex
	reports *gob.Encoder
	printed int64
}

func serveCommands(p Plan) error {
	p.Limits = Limits{
		Output:   cmp.Or(p.Limits.Output, 256<<20),
		File:     cmp.Or(p.Limits.File, defaultFileLimit),
		FreeDisk: p.Limits.FreeDisk,
		Memory:   cmp.Or(p.Limits.Memory, machineMemory()/4*3),
	}
	s := &server{Plan: p, shell: "/bin/bash", hangup: make(chan struct{}), reports: gob.NewEncoder(os.Stdout)}
	if unix.Access(s.shell, unix.X_OK) != nil {
		s.shell = "/bin/sh"
	}
	unix.CloseOnExec(handoverFD)
	// Commands share a user with the server, and a careless pkill should not end it.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGPIPE)
	if err := errors.Join(adoptOrphans(), lower(unix.RLIMIT_FSIZE, p.Limits.File), lower(unix.RLIMIT_CORE, 0)); err != nil {
		return err
	}

	orders := make(chan Order)
	go func() {
		defer close(s.hangup)
		for decoder := gob.NewDecoder(os.Stdin); ; {
			var o Order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	s.send(Report{})
	for {
		select {
		case o := <-orders:
			s.send(Report{Ended: true, Exit: s.run(o)})
		case <-s.hangup:
			return nil
		}
	}
}

func lower(resource int, to uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: min(limit.Cur, to), Max: min(limit.Max, to)})
}

// send reports to the runner, and returns how much the current command has printed.
func (s *server) send(r Report) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.reports.Encode(r) // If the runner has gone, hangup says so.
	if s.printed += int64(len(r.Output)); r.Ended {
		s.printed = 0
	}
	return s.printed
}

// environment keeps the last of two values for a name, as programs differ on which counts.
func (s *server) environment(o Order) []string {
	return (&exec.Cmd{Env: slices.Concat([]string{"SHELL=" + s.shell}, o.Env, []string{"TMPDIR=" + s.Temp})}).Environ()
}

func (s *server) run(o Order) Exit {
	switch {
	case o.Background:
		return exitOf(s.startBackground(o))
	case o.Listen:
		return exitOf(listen(o.Port))
	}
	var relays sync.WaitGroup
	flood := make(chan struct{}, 2)
	pid, outputs, err := s.spawn(o)
	for i, output := range outputs {
		relays.Go(func() { s.relay(output, i, flood) })
	}
	defer func() {
		for _, output := range outputs {
			_ = output.SetReadDeadline(time.Now().Add(drainFor))
		}
		relays.Wait()
	}()
	if err != nil {
		s.send(Report{Output: []byte("the command cannot start: " + err.Error() + "\n"), Stderr: o.Split})
		return Exit{Code: 126}
	}

	exited := make(chan int, 1)
	go func() { exited <- waitFor(pid) }()
	exit := s.watch(exited, flood, o.Timeout)
	_ = unix.Kill(-pid, unix.SIGKILL)
	if exit.Killed != "" {
		_ = unix.Kill(pid, unix.SIGKILL)
		exit.Code = <-exited
	}
	killDescendants(s.keepers...)
	return exit
}

func exitOf(err error) Exit {
	if err != nil {
		return Exit{Killed: err.Error()}
	}
	return Exit{}
}

// spawn starts a command in a session of its own, and returns the pipes that carry its output.
func (s *server) spawn(o Order) (pid int, outputs []*os.File, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return 0, nil, err
	}
	defer null.Close()
	fds := []uintptr{null.Fd()}
	for len(outputs) == 0 || o.Split && len(outputs) == 1 {
		r, w, err := os.Pipe()
		if err != nil {
			return 0, outputs, err
		}
		defer w.Close()
		outputs, fds = append(outputs, r), append(fds, w.Fd())
	}
	pid, err = syscall.ForkExec(s.shell, []string{s.shell, "-c", o.Script}, &syscall.ProcAttr{
		Dir:   s.Dir,
		Env:   s.environment(o),
		Files: append(fds, fds[1])[:3],
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
	return pid, outputs, err
}

func (s *server) relay(output *os.File, stream int, flood chan<- struct{}) {
	defer output.Close()
	buffer := s.buffers[stream][:]
	for {
		n, err := output.Read(buffer)
		if err != nil {
			return
		}
		if s.send(Report{Output: buffer[:n], Stderr: stream == 1}) > s.Limits.Output && len(flood) == 0 {
			flood <- struct{}{}
		}
	}
}

// watch waits until the command exits or must be killed.
func (s *server) watch(exited <-chan int, flood <-chan struct{}, timeout time.Duration) Exit {
	deadline, tick := time.After(timeout), time.Tick(watchInterval)
	for freeAtStart := s.freeDisk(); ; {
		select {
		case code := <-exited:
			return Exit{Code: code}
		case <-s.hangup:
			return Exit{Killed: "the run ended"}
		case <-deadline:
			return Exit{Killed: "it timed out after " + timeout.String()}
		case <-flood:
			return Exit{Killed: fmt.Sprintf("it printed more than %d MiB", s.Limits.Output>>20)}
		case <-tick:
			if free := s.freeDisk(); free < s.Limits.FreeDisk && free < freeAtStart {
				return Exit{Killed: fmt.Sprintf("less than %d MiB of disk space was left", s.Limits.FreeDisk>>20)}
			}
			if descendantMemory() > s.Limits.Memory {
				return Exit{Killed: fmt.Sprintf("it took more than %d MiB of memory", s.Limits.Memory>>20)}
			}
		}
	}
}

// freeDisk is zero where it is not known.
func (s *server) freeDisk() uint64 {
	var stat unix.Statfs_t
	_ = unix.Statfs(s.Temp, &stat)
	return stat.Bavail * uint64(stat.Bsize)
}

// waitFor returns a child's exit code, and reaps any orphan that ends before it.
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
