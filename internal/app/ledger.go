package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/model/retry"
	"pawl/internal/runner"
)

// openLedger refuses to count money in one place if the user counts it in another.
func (a *App) openLedger(ctx context.Context) (*runner.Runner, error) {
	r := &runner.Runner{Locks: a.fileLocks(), Clock: retry.SystemClock{}, Shared: a.fleet != nil}
	user, err := config.LoadUser(a.configDir) // With a broken one, runs on this machine can still be stopped.
	switch {
	case a.fleet == nil && user.Database != "":
		return nil, fmt.Errorf("%s names a `database`, which only pawl-fleet can use: give it the same command", a.configFile())
	case a.fleet == nil:
		r.Ledger, err = ledger.OpenFile(ctx, a.ledgerFile(), time.Now)
	case err != nil || user.Database == "":
		return nil, cmp.Or(err, fmt.Errorf("a fleet shares one ledger: add `database: postgres://USER@HOST/NAME` to %s", a.configFile()))
	default:
		r.Ledger, r.Locks, err = a.fleet.Open(ctx, user.Database)
	}
	if err != nil {
		return nil, a.machineError(err)
	}
	return r, nil
}

func (a *App) fileLocks() runner.FileLocks {
	return runner.FileLocks(filepath.Join(a.stateDir, "locks"))
}

// LedgerFormat is the newest format of ledger that this Pawl opens, and the one that it writes.
func LedgerFormat() int { return ledger.Format() }

func (a *App) ledgerFile() string { return filepath.Join(a.stateDir, "ledger.db") }
