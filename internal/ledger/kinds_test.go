package ledger_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// storedSentences has a run that waits on its tasks, a run whose question quotes the same words, two slots,
// and two audits, of which one is green.
const storedSentences = `
	INSERT INTO memos (repo, loop, name, value) VALUES
		('r', 'l', 'streak', 'abc+'), ('r', 'healthy', 'streak', ''), ('', '', 'login-abc', '2026-12-01 12');
	INSERT INTO runs (id, epoch, repo, loop, outcome, reason, started, summary) VALUES
		('tasks', 1, 'r', 'l', 'waiting', 'question', 1, '{"id":"tasks","outcome":"waiting","reason":"question",' ||
			'"detail":"a task needs a person, and all that do not depend on it are done","level":"L2"}'),
		('other', 1, 'r', 'l', 'waiting', 'question', 2, '{"id":"other","outcome":"waiting","reason":"question",' ||
			'"detail":"it asks","level":"L2","question":"a task needs a person, and all that do not depend on it are done"}');
	INSERT INTO events (run, seq, at, task, round, step, attempt, kind, data) VALUES
		('tasks', 1, 1, '', 0, 0, 0, 'ended', '{"outcome":"waiting","reason":"question",' ||
			'"detail":"a task needs a person, and all that do not depend on it are done","question":"Which?"}'),
		('other', 1, 1, '', 0, 0, 0, 'ended', '{"outcome":"waiting","reason":"question",' ||
			'"detail":"it asks","question":"a task needs a person, and all that do not depend on it are done"}');
	INSERT INTO slots (repo, loop, at, since, count, state, run, detail) VALUES
		('r', 'l', 2, 2, 1, 'skipped', '', 'busy'), ('r', 'l', 1, 1, 1, 'skipped', '', 'there is no key');
	INSERT INTO audits (repo, subject, data) VALUES ('r', 'red', '{"green":false}'), ('r', 'green', '{"green":true}')`

func TestStoredSentencesGetTheirKinds(t *testing.T) {
	fill := func(t *testing.T, db *sql.DB, dialect goose.Dialect) {
		testenv.Must(t, ledger.CreateSchema(t.Context(), db, dialect, 7))
		execute(t, db, storedSentences)
	}
	for name, open := range map[string]func(*testing.T) *ledger.Ledger{
		"sqlite": func(t *testing.T) *ledger.Ledger {
			path := filepath.Join(t.TempDir(), "ledger.db")
			fill(t, openSQL(t, "sqlite", path), goose.DialectSQLite3)
			l, err := ledger.OpenFile(t.Context(), path, time.Now)
			testenv.Must(t, err)
			t.Cleanup(func() { l.Close() })
			return l
		},
		"postgres": func(t *testing.T) *ledger.Ledger {
			server := testenv.Postgres(t)
			fill(t, openSQL(t, "pgx", server.Address), goose.DialectPostgres)
			l, _ := connect(t, server, time.Now)
			return l
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := open(t)
			for _, memo := range []struct{ repo, loop, name, want string }{
				{"r", "l", "streak", `{"cause":"abc","runs":2}`},
				{"r", "healthy", "streak", ""},
				{"", "", "login-abc", `{"day":"2026-12-01","runs":12}`},
			} {
				got, err := l.Memo(t.Context(), ledger.Owner{Repo: memo.repo, Loop: memo.loop}, memo.name)
				if err != nil || got != memo.want {
					t.Errorf("the memo %s is %q, %v, want %q", memo.name, got, err, memo.want)
				}
			}
			for id, want := range map[run.ID]run.QuestionKind{"tasks": run.QuestionTasks, "other": ""} {
				r, err := l.Find(t.Context(), id)
				events, eventsErr := l.Events(t.Context(), id, 0)
				testenv.Must(t, errors.Join(err, eventsErr))
				if ended := events[0].Data.(run.Ended); r.QuestionKind != want || ended.QuestionKind != want {
					t.Errorf("run %s is %+v and ended as %+v, want the kind %q", id, r, ended, want)
				}
			}
			slots, err := l.Slots(t.Context(), ledger.Owner{Repo: "r", Loop: "l"}, 9)
			if err != nil || slots[0].Cause != run.SlotBusy || slots[1].Cause != "" {
				t.Errorf("got %+v, %v", slots, err)
			}
			audits, err := l.Audits(t.Context(), "r")
			if err != nil || len(audits) != 1 || string(audits[0]) != `{"green":true}` {
				t.Errorf("the audits are %s, want only the green one: %v", audits, err)
			}
		})
	}
}
