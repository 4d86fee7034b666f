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

// spendIn opens the ledger at path, charges a dollar, and closes the ledger.
func spendIn(t *testing.T, path string) {
	t.Helper()
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	_, j := testenv.Begin(t, l, "r", "l")
	_, _, err = reserve(t, j, roomy, run.Dollar)
	testenv.Must(t, errors.Join(err, l.Close()))
}

func TestALostLedgerIsRefusedUntilTheLossIsAccepted(t *testing.T) {
	for name, c := range map[string]struct {
		harm    string
		damaged bool
	}{
		"deleted":            {harm: "rm ledger.db*"},
		"emptied":            {harm: ": > ledger.db"},
		"an older copy":      {harm: "cp older ledger.db"},
		"cut to one byte":    {harm: "head -c 1 older > ledger.db"},
		"cut in half":        {harm: "head -c 20480 older > ledger.db", damaged: true},
		"not a database":     {harm: "seq 5000 > ledger.db", damaged: true},
		"overwritten by nul": {harm: "head -c 90000 /dev/zero > ledger.db", damaged: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			path, witness := filepath.Join(dir, "ledger.db"), filepath.Join(dir, "ledger.witness")
			spendIn(t, path)
			testenv.Sh(t, dir, "cp ledger.db older")
			spendIn(t, path)
			testenv.Sh(t, dir, c.harm)
			for range 2 { // The first refusal must not leave a ledger that the second attempt accepts.
				_, err := ledger.OpenFile(t.Context(), path, time.Now)
				if err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), "remove "+witness) {
					t.Fatalf("got %v", err)
				}
			}
			if c.damaged {
				testenv.Must(t, os.Remove(path))
			}
			testenv.Must(t, os.Remove(witness))
			spendIn(t, path)
		})
	}
}

func TestATornWitnessRefusesNothing(t *testing.T) {
	dir := t.TempDir()
	spendIn(t, filepath.Join(dir, "ledger.db"))
	testenv.Sh(t, dir, "tr A-M N-Z < ledger.witness > torn; mv torn ledger.witness")
	spendIn(t, filepath.Join(dir, "ledger.db"))
}

func TestNothingIsReservedInALedgerThatLostSpendWhileOpen(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) {
		// The second ledger stands for the first after a restore from a backup, or a failover to a lagging standby.
		before, after, witness := newLedger(t, time.Now), newLedger(t, time.Now), filepath.Join(t.TempDir(), "witness")
		testenv.Must(t, before.SetWitness(t.Context(), witness, "x"))
		testenv.Must(t, after.SetWitness(t.Context(), witness, "x"))
		_, j := testenv.Begin(t, before, "r", "l")
		_, _, err := reserve(t, j, roomy, run.Dollar)
		testenv.Must(t, err)
		_, j = testenv.Begin(t, after, "r", "l")
		_, _, reserveErr := reserve(t, j, roomy, run.Dollar)
		for _, err := range []error{reserveErr, after.SetWitness(t.Context(), witness, "x")} {
			if _, lost := errors.AsType[*ledger.LostError](err); !lost {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestAProbeFindsDamageThatOpeningMisses(t *testing.T) {
	both(t, func(t *testing.T, newLedger opener) { testenv.Must(t, newLedger(t, time.Now).Probe(t.Context())) })

	path := filepath.Join(t.TempDir(), "ledger.db")
	l, err := ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(l.SetMemo(t.Context(), ledger.Owner{}, "long", strings.Repeat("x", 50_000)), l.Close()))
	data, err := os.ReadFile(path)
	testenv.Must(t, err)
	clear(data[len(data)-20_000:])
	testenv.Must(t, os.WriteFile(path, data, 0o600))
	l, err = ledger.OpenFile(t.Context(), path, time.Now)
	testenv.Must(t, err)
	defer l.Close()
	if err := l.Probe(t.Context()); err == nil || !strings.Contains(err.Error(), path+" is damaged") {
		t.Errorf("got %v", err)
	}
}
