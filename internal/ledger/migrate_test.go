package ledger_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pressly/goose/v3"

	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// oldFormat has all tables except one, which shows that a backup does not assume the newest schema.
const oldFormat = 6

// createOldLedger fills db with a ledger of the old format.
func createOldLedger(t *testing.T, db *sql.DB, dialect goose.Dialect) {
	t.Helper()
	testenv.Must(t, ledger.CreateSchema(t.Context(), db, dialect, oldFormat))
	execSQL(t, db, `
		INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary)
		VALUES ('old', 1, 'r', 'l', 'done', 1, '{}');
		INSERT INTO charges (id, run, at, deadline, state, reserved, cost) VALUES ('c', 'old', 1, 1, 'billed', 9, 7)`)
}

// checkOldLedger checks that db still has the format and the data that createOldLedger gave it.
func checkOldLedger(t *testing.T, db *sql.DB) {
	t.Helper()
	var format int
	var cost run.Money
	err := db.QueryRowContext(t.Context(), `
		SELECT (SELECT MAX(version_id) FROM goose_db_version), charges.cost FROM charges JOIN runs ON runs.id = run`,
	).Scan(&format, &cost)
	if format != oldFormat || cost != 7 || err != nil {
		t.Errorf("the format is %d and the cost is %d: %v", format, cost, err)
	}
}

func TestSQLiteBackupPrecedesMigration(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "ledger.db")
	backupDir := ledger.BackupDir(path)
	db := openSQL(t, "sqlite", path+"?_pragma=journal_mode(WAL)") // While db is open, its rows are only in the log.
	createOldLedger(t, db, goose.DialectSQLite3)

	testenv.Must(t, os.WriteFile(backupDir, nil, 0o600))
	if _, err := ledger.OpenFile(t.Context(), path, time.Now); err == nil || !strings.Contains(err.Error(), "backup") {
		t.Fatalf("with a file in place of the backup directory: got %v", err)
	}
	checkOldLedger(t, db)

	testenv.Must(t, os.Remove(backupDir))
	chargeFile(t, path)
	checkIncrementalVacuum(t, path)
	checkOldLedger(t, openSQL(t, "sqlite", filepath.Join(backupDir, fmt.Sprintf("ledger-format-%d.db", oldFormat))))
}

func TestNewFileIsNotBackedUp(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "ledger.db")
	chargeFile(t, path)
	if _, err := os.Stat(ledger.BackupDir(path)); err == nil {
		t.Error("a new ledger was backed up")
	}
}

func testPostgresBackupPrecedesMigration(t *testing.T, server *postgresServer) {
	name, adminURL := server.newDatabase(t)
	admin := openSQL(t, "pgx", adminURL)
	admin.SetMaxIdleConns(0) // A connection would keep its prepared statements after the schema is renamed.
	execSQL(t, admin, `CREATE ROLE worker LOGIN; ALTER SCHEMA public OWNER TO worker`)
	url := strings.Replace(adminURL, "pawl@", "worker@", 1)
	db := openSQL(t, "pgx", url)
	createOldLedger(t, db, goose.DialectPostgres)

	_, _, err := postgres.Open(t.Context(), url, time.Now)
	if err == nil || !strings.Contains(err.Error(), "CREATE on the database") {
		t.Fatalf("without the privilege to make a backup: got %v", err)
	}
	checkOldLedger(t, db)

	execSQL(t, admin, `GRANT CREATE ON DATABASE `+name+` TO worker`)
	restore := fmt.Sprintf(`DROP SCHEMA public CASCADE; ALTER SCHEMA public_format_%d RENAME TO public`, oldFormat)
	pooler := testenv.PgBouncer(t, server.process, "session")
	pooled := strings.Replace(pooler.Address, "/postgres?", "/"+name+"?", 1)
	for _, url := range []string{url, pooled} { // A restored backup can be upgraded again.
		begin(t, openPostgres(t, url, time.Now))
		execSQL(t, admin, restore)
		checkOldLedger(t, admin)
	}
}

func TestNewerFormatIsRejectedAndLeftUnchanged(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#% name")
	testenv.Must(t, os.Mkdir(dir, 0o700))
	path := filepath.Join(dir, "ledger.db")
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	testenv.Must(t, l.Close())
	t.Chdir(dir) // The driver would misread the directory's name.
	db := openSQL(t, "sqlite", "ledger.db")
	execSQL(t, db, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, 1)`)
	testenv.Must(t, db.Close())

	before := testenv.Sh(t, dir, "cksum *")
	_, err = ledger.OpenFile(t.Context(), path, time.Now)
	if err == nil || !strings.Contains(err.Error(), "upgrade Pawl") {
		t.Errorf("got %v", err)
	}
	if after := testenv.Sh(t, dir, "cksum *"); after != before {
		t.Errorf("the files were\n%s\nand are\n%s", before, after)
	}
}

// format7Rows has state in the form of text, which migration 9 converts: counters in memos, a run that waits for its
// tasks, and a slot that found its loop busy. It also has similar rows that must not be converted, and two audits.
const format7Rows = `
	INSERT INTO memos (repo, loop, name, value) VALUES
		('r', 'l', 'streak', 'abc+'), ('r', 'healthy', 'streak', ''), ('', '', 'login-abc', '2026-12-01 12');
	INSERT INTO runs (id, epoch, repo, loop, outcome, reason, started, summary) VALUES
		('tasks', 1, 'r', 'l', 'waiting', 'question', 1, '{"id":"tasks","outcome":"waiting","reason":"question",' ||
			'"detail":"a task needs a person, and all that do not depend on it are done","level":"L2"}'),
		('other', 1, 'r', 'l', 'waiting', 'question', 2, '{"id":"other","outcome":"waiting","reason":"question",' ||
			'"detail":"it asks","level":"L2",' ||
			'"question":"a task needs a person, and all that do not depend on it are done"}');
	INSERT INTO events (run, seq, at, task, round, step, attempt, kind, data) VALUES
		('tasks', 1, 1, '', 0, 0, 0, 'ended', '{"outcome":"waiting","reason":"question",' ||
			'"detail":"a task needs a person, and all that do not depend on it are done","question":"Which?"}'),
		('other', 1, 1, '', 0, 0, 0, 'ended', '{"outcome":"waiting","reason":"question",' ||
			'"detail":"it asks","question":"a task needs a person, and all that do not depend on it are done"}');
	INSERT INTO slots (repo, loop, at, since, count, state, run, detail) VALUES
		('r', 'l', 2, 2, 1, 'skipped', '', 'busy'), ('r', 'l', 1, 1, 1, 'skipped', '', 'there is no key');
	INSERT INTO audits (repo, subject, data) VALUES ('r', 'red', '{"green":false}'), ('r', 'green', '{"green":true}')`

func createFormat7(t *testing.T, db *sql.DB, dialect goose.Dialect) {
	t.Helper()
	testenv.Must(t, ledger.CreateSchema(t.Context(), db, dialect, 7))
	execSQL(t, db, format7Rows)
}

func TestSQLiteMigrationConvertsStoredText(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "ledger.db")
	createFormat7(t, openSQL(t, "sqlite", path), goose.DialectSQLite3)
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	defer l.Close()
	checkFormat7Converted(t, l)
}

func testPostgresMigrationConvertsStoredText(t *testing.T, server *postgresServer) {
	_, url := server.newDatabase(t)
	createFormat7(t, openSQL(t, "pgx", url), goose.DialectPostgres)
	checkFormat7Converted(t, openPostgres(t, url, time.Now))
}

func checkFormat7Converted(t *testing.T, l *ledger.Ledger) {
	t.Helper()
	ctx := t.Context()
	for _, memo := range []struct{ repo, loop, name, want string }{
		{"r", "l", "streak", `{"cause":"abc","runs":2}`},
		{"r", "healthy", "streak", ""},
		{"", "", "login-abc", `{"day":"2026-12-01","runs":12}`},
	} {
		got, err := l.Memo(ctx, ledger.RepoLoop{Repo: memo.repo, Loop: memo.loop}, memo.name)
		if err != nil || got != memo.want {
			t.Errorf("the memo %s is %q, %v, want %q", memo.name, got, err, memo.want)
		}
	}
	for id, want := range map[run.ID]run.QuestionKind{"tasks": run.QuestionTasks, "other": ""} {
		r, findErr := l.Find(ctx, id)
		events, eventsErr := l.Events(ctx, id, 0)
		testenv.Must(t, errors.Join(findErr, eventsErr))
		if ended := events[0].Data.(run.Ended); r.QuestionKind != want || ended.QuestionKind != want {
			t.Errorf("run %s is %+v and ended as %+v, want the kind %q", id, r, ended, want)
		}
	}
	slots, err := l.SlotStore().List(ctx, testLoop, 9)
	if err != nil || slots[0].Cause != run.SlotBusy || slots[1].Cause != "" {
		t.Errorf("the slots are %+v, want only the first to be busy: %v", slots, err)
	}
	audits, err := l.AuditStore().List(ctx, "r")
	if err != nil || len(audits) != 1 || string(audits[0]) != `{"green":true}` {
		t.Errorf("the audits are %s, want only the green audit: %v", audits, err)
	}
}
