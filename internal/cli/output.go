package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"
)

const (
	// maxBacklog is the most progress that is kept for a reader that has fallen behind.
	maxBacklog = 4 << 20
	// readerPatience is how long an exit waits for a stalled reader of progress, and for any reader after a signal.
	readerPatience = 3 * time.Second
)

// detach makes the rest of the command independent of its terminal and its readers. Every command that carries out
// runs calls it. The others keep the usual behavior, and end when their terminal or their reader goes away.
func (in *invocation) detach() {
	if in.result != nil {
		return
	}
	// The signals are caught, not ignored, because commands in the sandbox would inherit an ignored signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
	in.result, in.progress = newSpool(in.out.w), newSpool(in.err.w)
	if sameFile(in.out.w, in.err.w) {
		in.progress = in.result // One queue keeps the lines in order.
	}
	in.out.w, in.err.w = in.result, lossy{in.progress}
}

// flush waits for the output of a detached command, and returns an error if the result could not be written.
// A reader that has gone away is no error: the ledger has the result.
func (in *invocation) flush(ctx context.Context) error {
	if in.result == nil {
		return nil
	}
	// The reader of the result may be a pager, so only a signal ends the wait for it.
	err := in.result.wait(ctx, nil)
	if errors.Is(err, syscall.EPIPE) || in.out.terminal && errors.Is(err, syscall.EIO) {
		err = nil
	}
	if err != nil && ctx.Err() == nil {
		in.err.line(in.err.paint(bad, "pawl: ") + "the result was not printed, but `pawl runs` has it: " + err.Error())
	}
	if in.progress != in.result {
		_ = in.progress.wait(ctx, func() <-chan time.Time { return time.After(readerPatience) }) // Progress is optional.
	}
	return err
}

func sameFile(a, b io.Writer) bool {
	stat := func(w io.Writer) (info os.FileInfo) {
		if file, ok := w.(*os.File); ok {
			info, _ = file.Stat() // Without it, the file counts as different from any other.
		}
		return info
	}
	return os.SameFile(stat(a), stat(b))
}

// A spool is a writer that never blocks and never fails. It passes its data on in the background.
type spool struct {
	w io.Writer
	// advanced gets a value, if it has room, after each write to w.
	advanced chan struct{}

	mu sync.Mutex
	// queue includes the data that is being written. A goroutine drains it whenever it is not empty.
	queue []byte
	// err is the first error of w. Later data is still tried, because a full disk may get room again.
	err error
	// dropping means that the last write of a [lossy] writer was dropped.
	dropping bool
}

func newSpool(w io.Writer) *spool { return &spool{w: w, advanced: make(chan struct{}, 1)} }

func (s *spool) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(p)
	return len(p), nil
}

// enqueue requires that the caller holds mu.
func (s *spool) enqueue(p []byte) {
	if len(s.queue) == 0 && len(p) > 0 {
		go s.drain()
	}
	s.queue = append(s.queue, p...)
}

func (s *spool) drain() {
	const chunkSize = 4096 // Small writes show that a slow reader is still reading.
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.queue) > 0 {
		chunk := s.queue[:min(len(s.queue), chunkSize)]
		s.mu.Unlock()
		_, err := s.w.Write(chunk)
		s.mu.Lock()
		s.queue = s.queue[len(chunk):]
		if s.err == nil {
			s.err = err
		}
		select {
		case s.advanced <- struct{}{}:
		default:
		}
	}
}

// wait returns the first write error once the queue is empty. It gives up shortly after ctx ends and, if stalled is
// not nil, when that timer fires before the next write.
func (s *spool) wait(ctx context.Context, stalled func() <-chan time.Time) error {
	var deadline, timeout <-chan time.Time
	for canceled := ctx.Done(); ; {
		s.mu.Lock()
		empty, err := len(s.queue) == 0, s.err
		s.mu.Unlock()
		if empty {
			return err
		}
		if stalled != nil {
			timeout = stalled()
		}
		select {
		case <-s.advanced:
		case <-canceled:
			canceled, deadline = nil, time.After(readerPatience)
		case <-deadline:
			return context.Cause(ctx)
		case <-timeout:
			return os.ErrDeadlineExceeded
		}
	}
}

// lossy writes to a spool, and drops what would make its backlog too long.
type lossy struct{ spool *spool }

func (l lossy) Write(p []byte) (int, error) {
	s := l.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	full := len(s.queue) > maxBacklog
	if !full {
		s.enqueue(p)
	} else if !s.dropping {
		s.enqueue([]byte("\npawl: some output was dropped here, because nothing was reading it\n"))
	}
	s.dropping = full
	return len(p), nil
}
