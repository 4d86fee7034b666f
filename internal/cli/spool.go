package cli

import (
	"context"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// maxBacklog is the most progress that is kept for a reader that has fallen behind.
	maxBacklog = 4 << 20
	// readerTimeout is how long an exit waits for a stalled reader of progress, and for any reader after a signal.
	readerTimeout = 3 * time.Second
)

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

// wait returns the first write error once the queue is empty. It gives up shortly after ctx ends. If stallTimeout is
// not 0, it also gives up when no write completes for that long.
func (s *spool) wait(ctx context.Context, stallTimeout time.Duration) error {
	var deadline, timeout <-chan time.Time
	canceled := ctx.Done()
	for {
		s.mu.Lock()
		empty := len(s.queue) == 0
		err := s.err
		s.mu.Unlock()
		if empty {
			return err
		}
		if stallTimeout > 0 {
			timeout = time.After(stallTimeout)
		}
		select {
		case <-s.advanced:
		case <-canceled:
			canceled = nil
			deadline = time.After(readerTimeout)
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
