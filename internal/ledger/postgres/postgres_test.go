package postgres

import (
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

func connect(t *testing.T, address string) (*ledger.Ledger, error) {
	t.Helper()
	l, locks, err := Open(t.Context(), address, time.Now)
	if err == nil {
		t.Cleanup(func() { locks.Close(); l.Close() })
	}
	return l, err
}

// reserveTogether has eight machines spend the cap of a repository, and checks that they spend exactly that.
func reserveTogether(t *testing.T, server *testenv.Server, repo string) {
	t.Helper()
	// Each machine has its own loop, because writing to a shared row would expose a stale snapshot.
	caps := []run.Cap{{Scope: run.ScopeRepo, Period: run.PerMonth, Amount: 40}}
	var l *ledger.Ledger
	var journals []*ledger.RunWriter
	for i := range 8 {
		var err error
		l, err = connect(t, server.Address)
		testenv.Must(t, err)
		_, j := testenv.Begin(t, l, repo, fmt.Sprint(i))
		journals = append(journals, j)
	}
	var machines sync.WaitGroup
	for _, j := range journals {
		machines.Go(func() {
			for free := run.Money(1); free > 0; {
				_, err := j.Reserve(t.Context(), caps, time.Minute, func(room ledger.Room) (run.Money, error) {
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
	if spent, err := l.Spent(t.Context(), ledger.Owner{Repo: repo}, run.ScopeRepo, run.PerMonth); spent != 40 {
		t.Errorf("%d of 40 is spent: %v", spent, err)
	}
}

func TestServerSettings(t *testing.T) {
	server := testenv.Postgres(t)

	for _, isolation := range []string{"repeatable read", "serializable"} {
		t.Run("the cap holds with "+isolation, func(t *testing.T) {
			administer(t, server, `ALTER DATABASE postgres SET default_transaction_isolation = '`+isolation+`'`)
			reserveTogether(t, server, isolation)
		})
	}

	t.Run("commits are durable", func(t *testing.T) {
		for setting, want := range map[string]string{
			"off": "on", "local": "on", "remote_write": "on", "remote_apply": "remote_apply",
		} {
			// The trigger sees the setting of the very transaction that makes a reservation.
			administer(t, server, `ALTER ROLE pawl SET synchronous_commit = `+setting, `
				CREATE OR REPLACE FUNCTION inspect() RETURNS trigger LANGUAGE plpgsql AS $$
				BEGIN RAISE 'commits are <%>', current_setting('synchronous_commit'); END $$;
				CREATE OR REPLACE TRIGGER inspect BEFORE INSERT ON charges FOR EACH ROW EXECUTE FUNCTION inspect()`)
			l, err := connect(t, server.Address)
			testenv.Must(t, err)
			_, j := testenv.Begin(t, l, "r", "l")
			_, err = j.Reserve(t.Context(), nil, time.Minute, func(ledger.Room) (run.Money, error) { return 0, nil })
			if err == nil || !strings.Contains(err.Error(), "<"+want+">") {
				t.Errorf("with synchronous_commit = %s: got %v, want <%s>", setting, err, want)
			}
		}
	})

	t.Run("a search path does not start a second ledger", func(t *testing.T) {
		administer(t, server, `CREATE SCHEMA pawl`) // The default path starts with the schema that has the role's name.
		defer administer(t, server, `DROP SCHEMA pawl CASCADE`, `ALTER ROLE pawl RESET search_path`)
		administer(t, server, `ALTER ROLE pawl SET search_path = pawl`)
		if _, err := connect(t, server.Address); err == nil || !strings.Contains(err.Error(), "search_path") {
			t.Errorf("got %v", err)
		}
		administer(t, server, `ALTER ROLE pawl RESET search_path`)
		if _, err := connect(t, server.Address); err == nil || !strings.Contains(err.Error(), "search_path") {
			t.Errorf("with the default path: got %v", err)
		}
	})

	t.Run("a server that does not flush is refused", func(t *testing.T) {
		administer(t, server, `ALTER SYSTEM SET fsync = off`)
		server.Stop()
		server.Start()
		if _, err := connect(t, server.Address); err == nil || !strings.Contains(err.Error(), "fsync") {
			t.Errorf("got %v", err)
		}
	})
}
