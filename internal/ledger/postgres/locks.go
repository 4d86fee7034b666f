package postgres

import (
	"context"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Locks is a set of named advisory locks, which all use one session. A process loses its locks when it dies, when it is
// frozen or disconnected for [MaxSilence], and when the server restarts.
type Locks struct {
	config        *pgx.ConnConfig
	stopKeepAlive context.CancelFunc

	mu sync.Mutex
	// conn is the current session. It is nil before the first use and after a failure.
	conn *pgx.Conn
	// held maps the name of each lock to the session that acquired it. The lock is lost if that session is not conn.
	held map[string]*pgx.Conn
}

func newLocks(config *pgx.ConnConfig) *Locks {
	ctx, cancel := context.WithCancel(context.Background())
	l := &Locks{config: config.Copy(), stopKeepAlive: cancel, held: map[string]*pgx.Conn{}}
	l.config.AfterConnect = applySettings(lockSettings)
	go l.keepAlive(ctx)
	return l
}

// keepAlive uses the session regularly until ctx is done, so that the server does not end it for being idle.
func (l *Locks) keepAlive(ctx context.Context) {
	ticker := time.NewTicker(MaxSilence / 5)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			l.mu.Lock()
			l.ping()
			l.mu.Unlock()
		}
	}
}

// Try acquires a lock without waiting. If the lock is not free, release is nil.
func (l *Locks) Try(name string) (release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[name] != nil {
		return nil, nil // The server would grant the lock to the same session a second time.
	}
	acquired, err := l.queryBool(`SELECT pg_try_advisory_lock(hashtextextended($1, 0))`, name)
	if err != nil || !acquired {
		return nil, err
	}
	l.held[name] = l.conn
	return func() { l.release(name) }, nil
}

func (l *Locks) release(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil && l.held[name] == l.conn {
		// If the query fails, the session ends, which also releases the lock.
		_, _ = l.queryBool(`SELECT pg_advisory_unlock(hashtextextended($1, 0))`, name)
	}
	delete(l.held, name)
}

// Held reports whether this process has acquired a lock and has not lost it since.
func (l *Locks) Held(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.ping() && l.held[name] == l.conn
}

// Close releases all locks for good.
func (l *Locks) Close() {
	l.stopKeepAlive()
	l.endSession()
}

// endSession loses all locks. The next use starts another session.
func (l *Locks) endSession() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		_ = l.conn.Close(context.Background()) // The server ends the session even if this fails.
		l.conn = nil
	}
}

// ping reports whether there is a session and the server still answers on it. The caller must hold l.mu.
func (l *Locks) ping() bool {
	if l.conn == nil {
		return false
	}
	_, err := l.queryBool(`SELECT TRUE`)
	return err == nil
}

// queryBool runs a query that returns a boolean. It starts a session if there is none, and closes the session if the
// query fails. The caller must hold l.mu.
func (l *Locks) queryBool(query string, args ...any) (bool, error) {
	ctx, cancel := context.WithTimeout(context.Background(), MaxSilence)
	defer cancel()
	if l.conn == nil {
		conn, err := pgx.ConnectConfig(ctx, l.config)
		if err != nil {
			return false, err
		}
		l.conn = conn
	}
	var result bool
	if err := l.conn.QueryRow(ctx, query, args...).Scan(&result); err != nil {
		_ = l.conn.Close(ctx) // The connection is already broken.
		l.conn = nil
		return false, err
	}
	return result, nil
}
