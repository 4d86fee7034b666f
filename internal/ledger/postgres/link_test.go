package postgres

import (
	"errors"
	"strings"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/testenv"
)

func connectWithStall(t *testing.T, url string, stall time.Duration) (*ledger.Ledger, *Locks) {
	t.Helper()
	l, locks, err := open(t.Context(), url, time.Now, stall)
	testenv.Must(t, err)
	t.Cleanup(func() {
		locks.Close()
		l.Close()
	})
	return l, locks
}

func TestLinks(t *testing.T) {
	t.Parallel()
	server := testenv.Postgres(t)

	t.Run("a stalled call fails, and the locks are given up", func(t *testing.T) {
		link := testenv.NewLink(t, server.Address)
		l, locks := connectWithStall(t, link.URL, 3*time.Second)
		_, err := locks.Try("stalled")
		testenv.Must(t, errors.Join(err, l.SetMemo(t.Context(), ledger.RepoLoop{}, "a", "b")))
		link.Stalled.Store(true)
		defer time.AfterFunc(2*MaxSilence, func() { link.Stalled.Store(false) }).Stop()
		if err := l.SetMemo(t.Context(), ledger.RepoLoop{}, "a", "c"); err == nil {
			t.Error("the call has waited until the link was back")
		}
		if link.Stalled.Store(false); locks.Held("stalled") {
			t.Error("the process still has its lock")
		}
	})

	t.Run("a slow upload holds up nobody, and is fenced when it arrives", func(t *testing.T) {
		link := testenv.NewLink(t, server.Address)
		slow, _ := connectWithStall(t, link.URL, maxStall)
		other, _ := connect(t, server)
		id, w := testenv.Begin(t, slow, "r", "l")
		pack := ledger.Pack{Data: make([]byte, 1<<20)}
		testenv.Must(t, w.SavePack(t.Context(), pack))

		before, saved := link.Carried.Load(), make(chan error)
		link.BytesPerSecond.Store(1 << 19)
		go func() { saved <- w.SavePack(t.Context(), pack) }()
		for link.Carried.Load() < before+1<<16 {
			time.Sleep(time.Millisecond)
		}
		link.Stalled.Store(true)
		defer time.AfterFunc(MaxSilence/2, func() { link.Stalled.Store(false) }).Stop()
		testenv.Must(t, other.Abandon(t.Context(), id))
		if !link.Stalled.Swap(false) {
			t.Error("another machine's write has waited for the upload")
		}
		if err := <-saved; !errors.Is(err, ledger.ErrFenced) {
			t.Errorf("after the run was taken over, the upload ended with %v", err)
		}
	})

	t.Run("an upload may take longer than a stall", func(t *testing.T) {
		link := testenv.NewLink(t, server.Address)
		l, _ := connectWithStall(t, link.URL, 3*time.Second)
		_, w := testenv.Begin(t, l, "r", "large")
		link.BytesPerSecond.Store(8 << 20)
		testenv.Must(t, w.SavePack(t.Context(), ledger.Pack{Data: make([]byte, 32<<20)}))
	})

	t.Run("PgBouncer works in session mode", func(t *testing.T) {
		pooler := testenv.PgBouncer(t, server, "session")
		reserveTogether(t, pooler, "pooled")
		_, locks := connect(t, pooler)
		locks.mu.Lock()
		defer locks.mu.Unlock()
		if ends, err := locks.queryBool(`SELECT current_setting('idle_session_timeout') = '10s'`); !ends {
			t.Errorf("a frozen process would keep its locks: %v", err)
		}
	})

	t.Run("PgBouncer is refused in transaction mode", func(t *testing.T) {
		_, _, err := Open(t.Context(), testenv.PgBouncer(t, server, "transaction").Address, time.Now)
		if err == nil || !strings.Contains(err.Error(), "pool_mode = session") {
			t.Errorf("got %v", err)
		}
	})
}
