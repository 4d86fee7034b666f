package postgres

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// Locks are advisory locks, all on one session. A process loses them if it dies, is frozen or is cut off for [MaxSilence], and when the server restarts.
type Locks struct {
	config *pgx.ConnConfig
	stop   context.CancelFunc

	mu   sync.Mutex
	conn *pgx.Conn
	// held has the session that took each lock.
	held map[string]*pgx.Conn
}

func newLocks(config *pgx.ConnConfig) *Locks {
	ctx, stop := context.WithCancel(context.Background())
	l := &Locks{config: config.Copy(), stop: stop, held: map[string]*pgx.Conn{}}
	l.config.RuntimeParams["idle_session_timeout"] = fmt.Sprint(MaxSilence.Milliseconds())
	go func() {
		for tick := time.Tick(MaxSilence / 5); ctx.Err() == nil; <-tick {
			l.Held("")
		}
	}()
	return l
}

// ask puts a question to the session, and gives up one that fails. The caller holds mu.
func (l *Locks) ask(query, name string) (yes bool, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), MaxSilence)
	defer cancel()
	if l.conn == nil {
		if l.conn, err = pgx.ConnectConfig(ctx, l.config); err != nil {
			return false, err
		}
	}
	if err = l.conn.QueryRow(ctx, query, name).Scan(&yes); err != nil {
		_ = l.conn.Close(ctx) // It is broken.
		l.conn = nil
	}
	return yes, err
}

// Try takes a lock if it is free. release is nil if it is not.
func (l *Locks) Try(name string) (release func(), err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The server would grant a session its own lock again.
	if l.held[name] != nil {
		return nil, nil
	} else if free, err := l.ask(`SELECT pg_try_advisory_lock(hashtextextended($1, 0))`, name); !free {
		return nil, err
	}
	l.held[name] = l.conn
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.conn != nil && l.held[name] == l.conn {
			_, _ = l.ask(`SELECT pg_advisory_unlock(hashtextextended($1, 0))`, name) // If that fails, the lock goes with the session.
		}
		delete(l.held, name)
	}, nil
}

// Held reports whether a lock that was taken here has not been lost since. Asking keeps the session alive.
func (l *Locks) Held(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		return false
	}
	alive, _ := l.ask(`SELECT $1::text IS NOT NULL`, name) // An error is a no.
	return alive && l.held[name] == l.conn
}

// Close ends the session.
func (l *Locks) Close() {
	l.stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		_ = l.conn.Close(context.Background()) // The server ends it in any case.
		l.conn = nil
	}
}
