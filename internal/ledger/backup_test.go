package ledger_test

import (
	"database/sql"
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

// oldFormat has all the tables but one, so that a backup must not assume the newest schema.
const oldFormat = 6

func openSQL(t *testing.T, driver, address string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, address)
	testenv.Must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func execute(t *testing.T, db *sql.DB, statements string) {
	t.Helper()
	_, err := db.ExecContext(t.Context(), statements)
	testenv.Must(t, err)
}

// makeOld fills db with a ledger of the old format.
func makeOld(t *testing.T, db *sql.DB, dialect goose.Dialect) {
	t.Helper()
	testenv.Must(t, ledger.CreateSchema(t.Context(), db, dialect, oldFormat))
	execute(t, db, `
		INSERT INTO runs (id, epoch, repo, loop, outcome, started, summary) VALUES ('old', 1, 'r', 'l', 'done', 1, '{}');
		INSERT INTO charges (id, run, at, deadline, state, reserved, cost) VALUES ('c', 'old', 1, 1, 'billed', 9, 7)`)
}

// checkOld checks that db holds what makeOld put there, in the old format.
func checkOld(t *testing.T, db *sql.DB) {
	t.Helper()
	var format int
	var cost run.Money
	err := db.QueryRowContext(t.Context(), `
		SELECT (SELECT MAX(version_id) FROM goose_db_version), charges.cost FROM charges JOIN runs ON runs.id = run`,
	).Scan(&format, &cost)
	if format != oldFormat || cost != 7 || err != nil {
		t.Errorf("the format is %d and the cost %d: %v", format, cost, err)
	}
}

func TestAFileIsBackedUpBeforeItIsMigrated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	db := openSQL(t, "sqlite", path+"?_pragma=journal_mode(WAL)") // While it is open, its rows are only in the log.
	makeOld(t, db, goose.DialectSQLite3)

	testenv.Must(t, os.WriteFile(ledger.BackupDir(path), nil, 0o600))
	if _, err := ledger.OpenFile(t.Context(), path, time.Now); err == nil || !strings.Contains(err.Error(), "backup") {
		t.Fatalf("with no place for a backup: got %v", err)
	}
	checkOld(t, db)

	testenv.Must(t, os.Remove(ledger.BackupDir(path)))
	spendIn(t, path)
	checkShrinksInPlace(t, path)
	checkOld(t, openSQL(t, "sqlite", filepath.Join(ledger.BackupDir(path), fmt.Sprintf("ledger-format-%d.db", oldFormat))))

	fresh := filepath.Join(t.TempDir(), "ledger.db")
	spendIn(t, fresh)
	if _, err := os.Stat(ledger.BackupDir(fresh)); err == nil {
		t.Error("a new ledger was backed up")
	}
}

func TestADatabaseIsBackedUpBeforeItIsMigrated(t *testing.T) {
	server := testenv.Postgres(t)
	admin := openSQL(t, "pgx", server.Address)
	execute(t, admin, `CREATE ROLE worker LOGIN; ALTER SCHEMA public OWNER TO worker`)
	server.Address = strings.Replace(server.Address, "pawl@", "worker@", 1)
	db := openSQL(t, "pgx", server.Address)
	db.SetMaxIdleConns(0) // A connection would keep its statements across the renaming.
	makeOld(t, db, goose.DialectPostgres)

	_, _, err := postgres.Open(t.Context(), server.Address, time.Now)
	if err == nil || !strings.Contains(err.Error(), "CREATE on the database") {
		t.Fatalf("with no right to make a backup: got %v", err)
	}
	checkOld(t, db)

	execute(t, admin, `GRANT CREATE ON DATABASE postgres TO worker`)
	for range 2 { // A restored backup can be upgraded again.
		l, _ := connect(t, server, time.Now)
		testenv.Begin(t, l, "r", "l")
		execute(t, db, fmt.Sprintf(`DROP SCHEMA public CASCADE; ALTER SCHEMA public_format_%d RENAME TO public`, oldFormat))
		checkOld(t, db)
	}
}
