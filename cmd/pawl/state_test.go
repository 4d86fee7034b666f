package main

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// alterLedger runs SQL statements in the user's ledger.
func (u user) alterLedger(t *testing.T, statements string) {
	t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(u.home, "state/ledger.db"))
	testenv.Must(t, err)
	_, err = db.ExecContext(t.Context(), statements)
	testenv.Must(t, errors.Join(err, db.Close()))
}

func TestServeLogsThatItCannotReadPauses(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(unscripted), "")
	u.pawl(t, "runs")
	u.alterLedger(t, `DROP TABLE pauses`)
	output, _ := u.command(t.Context(), "serve", "--once").CombinedOutput()
	if !strings.Contains(string(output), "pauses could not be read") {
		t.Errorf("got %s", output)
	}
}
