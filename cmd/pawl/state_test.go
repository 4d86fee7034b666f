package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func TestTheLedgerGrowsLinearlyWithSteps(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	const fewest = 20
	added := sampleSize(40, 80)
	sizeAfter := func(steps int) int64 {
		u := newUser(t, func(r modeltest.Request) modeltest.Reply {
			return modeltest.Shell(fmt.Sprint("seq 200; echo ", r.N))
		}, "")
		u.pawl(t, "ask", "Count", "--model", "mock/free", "--rounds", "1", "--steps", fmt.Sprint(steps))
		info, err := os.Stat(u.ledgerPath())
		testenv.Must(t, err)
		return info.Size()
	}
	small, medium, large := sizeAfter(fewest), sizeAfter(fewest+added), sizeAfter(fewest+2*added)
	t.Logf("%d, %d and %d steps take %d, %d and %d bytes", fewest, fewest+added, fewest+2*added, small, medium, large)
	if first, second := medium-small, large-medium; first <= 0 || second > first*5/4 {
		t.Errorf("%d steps added %d bytes, and the next %[1]d added %[3]d", added, first, second)
	}
}

func TestServeLogsThatItCannotReadPauses(t *testing.T) {
	t.Parallel()
	u := newUser(t, modeltest.Sequence(unscripted), "")
	u.pawl(t, "runs")
	u.alterLedger(t, `DROP TABLE pauses`)
	if output := u.output(t, "serve", "--once"); !strings.Contains(output, "pauses could not be read") {
		t.Errorf("got %s", output)
	}
}

func TestGCRetriesAfterAFullDisk(t *testing.T) {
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
