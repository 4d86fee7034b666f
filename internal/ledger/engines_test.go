package ledger_test

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/ledger/postgres"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// newLedgerFunc returns an empty ledger that uses now as its clock.
type newLedgerFunc func(tb testing.TB, now func() time.Time) *ledger.Ledger

// engineTests must pass on both SQLite and PostgreSQL.
var engineTests = map[string]func(*testing.T, newLedgerFunc){
	"CapsCountTheirScopeAndPeriod":    testCapsCountTheirScopeAndPeriod,
	"ReservationIsInFlightForATime":   testReservationIsInFlightForATime,
	"ReservingNeedsACap":              testReservingNeedsACap,
	"AbandonedRunIsChargedAndFenced":  testAbandonedRunIsChargedAndFenced,
	"FiltersKnowBenchmarks":           testFiltersKnowBenchmarks,
	"EventsRoundTrip":                 testEventsRoundTrip,
	"OnlyOneResumeSucceeds":           testOnlyOneResumeSucceeds,
	"StopAndPauseBlockReservations":   testStopAndPauseBlockReservations,
	"FutureSpendCountsOnce":           testFutureSpendCountsOnce,
	"SlowClockResetsNoCap":            testSlowClockResetsNoCap,
	"FastClockBlocksNothing":          testFastClockBlocksNothing,
	"LossWhileOpenBlocksReservations": testLossWhileOpenBlocksReservations,
	"ProbeAcceptsAHealthyLedger":      testProbeAcceptsAHealthyLedger,
	"PruneKeepsTheLastCleanScan":      testPruneKeepsTheLastCleanScan,
	"PruneSparesRunsWithARecentError": testPruneSparesRunsWithARecentError,
	"NoticesAreRetriedUntilDone":      testNoticesAreRetriedUntilDone,
	"LossWarningIsKeptUntilCleared":   testLossWarningIsKeptUntilCleared,
}

func runEngineTests(t *testing.T, newLedger newLedgerFunc) {
	t.Helper()
	for name, test := range engineTests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newLedger)
		})
	}
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	runEngineTests(t, testenv.Ledger)
}

// TestPostgres runs all tests that need PostgreSQL. Starting a server is slow, so they share one.
func TestPostgres(t *testing.T) {
	t.Parallel()
	server := startPostgres(t)
	runEngineTests(t, server.newLedger)
	for name, test := range map[string]func(*testing.T, *postgresServer){
		"EnginesAndCopiesAgree":        testEnginesAndCopiesAgree,
		"ConcurrentMachinesObeyTheCap": testConcurrentMachinesObeyTheCap,
		"BackupPrecedesMigration":      testPostgresBackupPrecedesMigration,
		"MigrationConvertsStoredText":  testPostgresMigrationConvertsStoredText,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, server)
		})
	}
}

// postgresServer gives each test its own database. Advisory locks are per database, so the tests are independent.
type postgresServer struct {
	process   *testenv.Server
	url       string
	admin     *sql.DB
	databases atomic.Int64
}

func startPostgres(tb testing.TB) *postgresServer {
	tb.Helper()
	process := testenv.Postgres(tb)
	return &postgresServer{process: process, url: process.Address, admin: openSQL(tb, "pgx", process.Address)}
}

// newDatabase creates an empty database, and returns its name and URL.
func (s *postgresServer) newDatabase(tb testing.TB) (name, url string) {
	tb.Helper()
	name = fmt.Sprint("test", s.databases.Add(1))
	execSQL(tb, s.admin, `CREATE DATABASE `+name)
	// Otherwise the server would flush every database to disk when it shuts down.
	tb.Cleanup(func() {
		_, err := s.admin.Exec(`DROP DATABASE ` + name + ` WITH (FORCE)`)
		testenv.Must(tb, err)
	})
	return name, strings.Replace(s.url, "/postgres?", "/"+name+"?", 1)
}

func (s *postgresServer) newLedger(tb testing.TB, now func() time.Time) *ledger.Ledger {
	tb.Helper()
	_, url := s.newDatabase(tb)
	return openPostgres(tb, url, now)
}

func openPostgres(tb testing.TB, url string, now func() time.Time) *ledger.Ledger {
	tb.Helper()
	l, locks, err := postgres.Open(tb.Context(), url, now)
	testenv.Must(tb, err)
	tb.Cleanup(func() {
		locks.Close()
		l.Close()
	})
	return l
}

func openSQL(tb testing.TB, driver, dsn string) *sql.DB {
	tb.Helper()
	db, err := sql.Open(driver, dsn)
	testenv.Must(tb, err)
	tb.Cleanup(func() { db.Close() })
	return db
}

func execSQL(tb testing.TB, db *sql.DB, statements string) {
	tb.Helper()
	_, err := db.ExecContext(tb.Context(), statements)
	testenv.Must(tb, err)
}

var (
	// testLoop owns the runs that the helpers create.
	testLoop = ledger.RepoLoop{Repo: "r", Loop: "l"}
	// largeCaps have room for everything that a test spends.
	largeCaps = []run.Cap{{Scope: run.ScopeLoop, Period: run.PerRun, Amount: 100 * run.Dollar}}
	noon      = time.Date(2026, time.December, 1, 12, 0, 0, 0, time.UTC)
)

func begin(tb testing.TB, l *ledger.Ledger) (run.ID, *ledger.RunWriter) {
	tb.Helper()
	return testenv.Begin(tb, l, testLoop.Repo, testLoop.Loop)
}

// reserve tries to reserve an amount. It also returns the room that the ledger offered.
func reserve(
	tb testing.TB, w *ledger.RunWriter, caps []run.Cap, amount run.Money,
) (ledger.Reservation, ledger.Headroom, error) {
	tb.Helper()
	var offered ledger.Headroom
	r, err := w.Reserve(tb.Context(), caps, time.Minute, func(room ledger.Headroom) (run.Money, error) {
		offered = room
		return amount, nil
	})
	return r, offered, err
}

// charge begins a run and reserves an amount for it.
func charge(t *testing.T, l *ledger.Ledger, amount run.Money) {
	t.Helper()
	_, w := begin(t, l)
	_, _, err := reserve(t, w, largeCaps, amount)
	testenv.Must(t, err)
}

// recordRun records a run that claims a work item and ends.
func recordRun(t *testing.T, l *ledger.Ledger, item string, ending run.Ending) run.ID {
	t.Helper()
	id, w := begin(t, l)
	_, err := w.Record(t.Context(), run.Key{}, run.Ended{Ending: ending})
	testenv.Must(t, errors.Join(err, w.SetFingerprint(t.Context(), item)))
	return id
}
