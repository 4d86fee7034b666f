package postgres

import (
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// writeChunk is the most that is written at once, so that a slow upload is seen to make progress.
const writeChunk = 32 << 10

// watchdog closes a connection on which a call has stalled. The server's timeouts cannot do that, because their errors
// do not cross a broken link, and a deadline for the whole call would cut off a large checkpoint on a slow one.
type watchdog struct {
	limit time.Duration
	// onStall is called before the stalled call fails.
	onStall func()
	armed   atomic.Bool
}

// watch returns a dialer whose connections are watched.
func (w *watchdog) watch(dial pgconn.DialFunc) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		c := &watchedConn{Conn: conn, watchdog: w}
		c.timer = time.AfterFunc(w.limit, c.abort)
		c.timer.Stop()
		return c, nil
	}
}

// watchedConn uses a timer, because the driver needs the connection's deadlines for cancellation.
type watchedConn struct {
	net.Conn
	watchdog *watchdog
	stalled  atomic.Bool

	mu    sync.Mutex
	timer *time.Timer
	// pending counts the reads and writes in progress.
	pending int
}

func (c *watchedConn) Read(p []byte) (int, error) { return c.transfer(c.Conn.Read, p) }

func (c *watchedConn) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, writeChunk) {
		n, err := c.transfer(c.Conn.Write, chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}

func (c *watchedConn) transfer(op func([]byte) (int, error), p []byte) (int, error) {
	c.restartTimer(+1)
	defer c.restartTimer(-1)
	n, err := op(p)
	if err != nil && c.stalled.Load() {
		err = fmt.Errorf("the database has not answered for %s", c.watchdog.limit)
	}
	return n, err
}

func (c *watchedConn) restartTimer(change int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending += change; c.pending > 0 && c.watchdog.armed.Load() {
		c.timer.Reset(c.watchdog.limit)
	} else {
		c.timer.Stop()
	}
}

func (c *watchedConn) abort() {
	c.stalled.Store(true)
	c.watchdog.onStall()
	_ = c.Close() // The pending call reports the stall.
}
