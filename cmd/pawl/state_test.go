package main

import (
	"database/sql"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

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

func TestGCTriesAgainWhatAFullDiskPrevented(t *testing.T) {
	t.Parallel()
	if err := exec.Command("unshare", "-Urm", "true").Run(); err != nil {
		testenv.Missing(t, err)
	}
	u := newUser(t, modeltest.Sequence(modeltest.Say("Because.")), "")
	u.pawl(t, "ask", "Why?")
	// Without incremental vacuum, shrinking needs room for the 3 MB that are kept.
	u.alterLedger(t, `
		PRAGMA auto_vacuum = NONE;
		INSERT INTO audits VALUES ('r', 's', hex(zeroblob(1500000)));
		INSERT INTO packs SELECT id, 0, '', zeroblob(3000000) FROM runs;
		VACUUM`)
	printed := gjson.Parse("[" + testenv.Sh(t, t.TempDir(), `mkdir small; unshare -Urm sh -ec '
		mount -t tmpfs -o size=16m none small
		cp -a "$0/." small
		export PAWL_HOME=$PWD/small
		cat /dev/zero > small/filler 2> /dev/null || true
		pawl gc --older-than 0 --json
		rm small/filler
		echo ,
		pawl gc --json' '`+u.home+`'`) + "]")
	if !printed.Get("0.unfinished").Exists() || printed.Get("1.unfinished").Exists() ||
		printed.Get("1.freed_bytes").Int() < 2_900_000 {
		t.Errorf("got %s", printed)
	}
}
