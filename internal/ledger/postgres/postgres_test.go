package postgres

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// administer runs statements as the server's administrator would.
func administer(t *testing.T, server *testenv.Server, statements ...string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), server.Address)
	testenv.Must(t, err)
	defer conn.Close(t.Context())
	for _, statement := range statements {
		_, err := conn.Exec(t.Context(), statement)
		testenv.Must(t, err)
	}
}

func connect(t *testing.T, server *testenv.Server) (*ledger.Ledger, *Locks) {
	t.Helper()
	return connectWithStall(t, server.Address, maxStall)
}

// checkRejected checks that opening the ledger fails with an error that mentions a setting.
func checkRejected(t *testing.T, server *testenv.Server, setting string) {
	t.Helper()
	_, _, err := Open(t.Context(), server.Address, time.Now)
	if err == nil || !strings.Contains(err.Error(), setting) {
		t.Errorf("got %v, want an error about %s", err, setting)
	}
}

// reserveTogether has eight machines spend the cap of a repository, and checks that they spend exactly that.
func reserveTogether(t *testing.T, server *testenv.Server, repo string) {
	t.Helper()
	// Each machine has its own loop, because writing to a shared row would expose a stale snapshot.
	caps := []run.Cap{{Scope: run.ScopeRepo, Period: run.PerMonth, Amount: 40}}
	var l *ledger.Ledger
	var writers []*ledger.RunWriter
	for i := range 8 {
		l, _ = connect(t, server)
		_, w := testenv.Begin(t, l, repo, fmt.Sprint(i))
		writers = append(writers, w)
	}
	var machines sync.WaitGroup
	for _, w := range writers {
		machines.Go(func() {
			for free := run.Money(1); free > 0; {
				_, err := w.Reserve(t.Context(), caps, time.Minute, func(room ledger.Headroom) (run.Money, error) {
					free = room.Free
					return min(1, free), nil
				})
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	machines.Wait()
	spent, err := l.Stats().Spent(t.Context(), ledger.RepoLoop{Repo: repo}, run.ScopeRepo, run.PerMonth)
	if spent != 40 {
		t.Errorf("%d of 40 is spent: %v", spent, err)
	}
}

// TestServer's subtests share a server, and run in order because they change its settings.
func TestServer(t *testing.T) {
	t.Parallel()
	server := testenv.Postgres(t)

	for _, isolation := range []string{"repeatable read", "serializable"} {
		t.Run("the cap is enforced with "+isolation, func(t *testing.T) {
			administer(t, server, `ALTER DATABASE postgres SET default_transaction_isolation = '`+isolation+`'`)
			reserveTogether(t, server, isolation)
		})
	}

	t.Run("a write outwaits the server's timeouts", func(t *testing.T) {
		l, _ := connect(t, server)
		testenv.Must(t, l.SetMemo(t.Context(), ledger.RepoLoop{}, "a", "")) // This session has the usual settings.
		administer(t, server, `ALTER ROLE pawl SET statement_timeout = '1s'`, `ALTER ROLE pawl SET lock_timeout = '1s'`,
			`ALTER ROLE pawl SET transaction_timeout = '1s'`)
		defer administer(t, server, `ALTER ROLE pawl RESET ALL`)
		impatient, _ := connect(t, server)
		var writer sync.WaitGroup
		testenv.Must(t, l.Maintenance().Transact(t.Context(), func(context.Context, *sql.Tx) error {
			writer.Go(func() {
				if err := impatient.SetMemo(t.Context(), ledger.RepoLoop{}, "a", "b"); err != nil {
					t.Error(err)
				}
			})
			time.Sleep(1500 * time.Millisecond)
			return nil
		}))
		writer.Wait()
	})

	t.Run("commits are durable", func(t *testing.T) {
		for setting, want := range map[string]string{
			"off": "on", "local": "on", "remote_write": "on", "remote_apply": "remote_apply",
		} {
			// The trigger sees the setting inside the transaction that makes a reservation.
			administer(t, server, `ALTER ROLE pawl SET synchronous_commit = `+setting, `
				CREATE OR REPLACE FUNCTION inspect() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN RAISE 'commits are <%>', current_setting('synchronous_commit'); END $$;
				CREATE OR REPLACE TRIGGER inspect BEFORE INSERT ON charges FOR EACH ROW EXECUTE FUNCTION inspect()`)
			l, _ := connect(t, server)
			_, w := testenv.Begin(t, l, "r", "l")
			_, err := w.Reserve(t.Context(), nil, time.Minute, func(ledger.Headroom) (run.Money, error) { return 0, nil })
			if err == nil || !strings.Contains(err.Error(), "<"+want+">") {
				t.Errorf("with synchronous_commit = %s: got %v, want <%s>", setting, err, want)
			}
		}
	})

	t.Run("a search path does not start a second ledger", func(t *testing.T) {
		administer(t, server, `CREATE SCHEMA pawl`, `ALTER ROLE pawl SET search_path = pawl`)
		defer administer(t, server, `DROP SCHEMA pawl CASCADE`)
		checkRejected(t, server, "search_path")
		// The default path also starts with the schema that has the role's name.
		administer(t, server, `ALTER ROLE pawl RESET search_path`)
		checkRejected(t, server, "search_path")
	})

	t.Run("a lock has one holder and is lost in a restart", func(t *testing.T) {
		_, a := connect(t, server)
		_, b := connect(t, server)
		acquires := func(locks *Locks) bool {
			release, _ := locks.Try("x")
			return release != nil
		}
		if !acquires(a) || acquires(a) || acquires(b) || !a.Held("x") {
			t.Fatal("the first holder does not hold the lock exclusively")
		}
		server.Stop()
		server.Start()
		if a.Held("x") || b.Held("x") || !acquires(b) {
			t.Error("a lock has survived the restart")
		}
	})

	t.Run("a server that does not flush is rejected", func(t *testing.T) {
		administer(t, server, `ALTER SYSTEM SET fsync = off`)
		server.Stop()
		server.Start()
		checkRejected(t, server, "fsync")
	})
}
