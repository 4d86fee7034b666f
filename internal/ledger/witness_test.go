package ledger_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// chargeFile opens the ledger at path, charges a dollar, and closes the ledger.
func chargeFile(t *testing.T, path string) {
	t.Helper()
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	charge(t, l, run.Dollar)
	testenv.Must(t, l.Close())
}

func TestLostLedgerIsRejectedUntilTheWitnessIsRemoved(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script string
		// corrupt means that the user must remove the ledger as well.
		corrupt bool
	}{
		"deleted":         {script: "rm ledger.db*"},
		"emptied":         {script: ": > ledger.db"},
		"an older copy":   {script: "cp older ledger.db"},
		"cut to one byte": {script: "head -c 1 older > ledger.db"},
		"cut in half":     {script: "head -c 20480 older > ledger.db", corrupt: true},
		"not a database":  {script: "seq 5000 > ledger.db", corrupt: true},
		"zeroed":          {script: "head -c 90000 /dev/zero > ledger.db", corrupt: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			path, witness := filepath.Join(dir, "ledger.db"), filepath.Join(dir, "ledger.witness")
			chargeFile(t, path)
			testenv.Sh(t, dir, "cp ledger.db older")
			chargeFile(t, path)
			testenv.Sh(t, dir, test.script)
			for range 2 { // The first attempt must not leave a ledger that the second attempt accepts.
				_, err := ledger.OpenFile(t.Context(), path, time.Now)
				if err == nil {
					t.Fatal("the ledger opens")
				}
				if !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "remove "+witness) {
					t.Fatalf("the error does not name the ledger and the fix: %v", err)
				}
			}
			if test.corrupt {
				testenv.Must(t, os.Remove(path))
			}
			testenv.Must(t, os.Remove(witness))
			chargeFile(t, path)
		})
	}
}

func TestCorruptWitnessIsIgnored(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "ledger.db")
	chargeFile(t, path)
	testenv.Sh(t, dir, "tr A-M N-Z < ledger.witness > corrupt; mv corrupt ledger.witness")
	chargeFile(t, path)
}

func testLossWhileOpenBlocksReservations(t *testing.T, newLedger newLedgerFunc) {
	// The second ledger stands for the first after a restore from a backup, or a failover to a lagging standby.
	original, restored := newLedger(t, time.Now), newLedger(t, time.Now)
	witness := filepath.Join(t.TempDir(), "witness")
	testenv.Must(t, original.SetWitness(t.Context(), witness, "x"))
	testenv.Must(t, restored.SetWitness(t.Context(), witness, "x"))
	charge(t, original, run.Dollar)

	_, w := begin(t, restored)
	_, _, reserveErr := reserve(t, w, largeCaps, run.Dollar)
	for _, err := range []error{reserveErr, restored.SetWitness(t.Context(), witness, "x")} {
		if _, lost := errors.AsType[*ledger.LostError](err); !lost {
			t.Errorf("got %v, want a LostError", err)
		}
	}
}

func testLossWarningIsKeptUntilCleared(t *testing.T, newLedger newLedgerFunc) {
	warning := newLedger(t, time.Now).LossWarning()
	testenv.Must(t, warning.Set(t.Context(), "lost"))
	for _, want := range []string{"lost", ""} {
		if got, err := warning.Get(t.Context()); got != want || err != nil {
			t.Errorf("got %q, %v, want %q", got, err, want)
		}
		testenv.Must(t, warning.Clear(t.Context()))
	}
}
