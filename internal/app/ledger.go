package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/model/retry"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// usedSuffix follows the state folder's name in the name of the mark that shows that the folder has had a ledger.
const usedSuffix = ".used"

// openLedger refuses to count money in one place if the user counts it in another.
func (a *App) openLedger(ctx context.Context) (*runner.Runner, error) {
	r := &runner.Runner{Locks: a.fileLocks(), Clock: retry.SystemClock{}, Shared: a.fleet != nil}
	user, err := config.LoadUser(a.configDir) // With a broken one, runs on this machine can still be stopped.
	switch {
	case a.fleet == nil && user.Database != "":
		return nil, fmt.Errorf("%s names a `database`, which only pawl-fleet can use: give it the same command", a.configFile())
	case a.fleet == nil:
		r.Ledger, err = a.openLedgerFile(ctx)
	case err != nil || user.Database == "":
		return nil, cmp.Or(err, fmt.Errorf("a fleet shares one ledger: add `database: postgres://USER@HOST/NAME` to %s", a.configFile()))
	default:
		r.Ledger, r.Locks, err = a.openDatabase(ctx, user.Database)
	}
	if err != nil {
		return nil, a.machineError(err)
	}
	return r, nil
}

// openLedgerFile opens this machine's ledger. The ledger's witness goes when the whole state folder is removed, which
// is how a user starts afresh. A mark beside the folder lets the next run say so, in case that was not intended.
func (a *App) openLedgerFile(ctx context.Context) (*ledger.Ledger, error) {
	mark := a.stateDir + usedSuffix
	if err := a.witnessOlderLedger(mark); err != nil {
		return nil, err
	}
	l, err := ledger.OpenFile(ctx, a.ledgerFile(), time.Now)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(mark); err != nil {
		_ = os.WriteFile(mark, nil, 0o600) // The folder may be a mount whose parent is read-only.
	} else if l.Created() {
		if err := l.WarnOfRestart(ctx, a.restartWarning()); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// witnessOlderLedger makes a witness for a ledger that was lost before it had one. An older Pawl wrote neither a
// witness nor a mark, but it wrote the stamp of the daily collection after its first run.
func (a *App) witnessOlderLedger(mark string) error {
	if info, err := os.Stat(a.ledgerFile()); err == nil && info.Size() > 0 {
		return nil
	}
	// On a fleet's machine, the stamp says nothing about a ledger file.
	witnesses, _ := fs.Glob(os.DirFS(a.stateDir), "*.witness") // The pattern is valid.
	if _, err := os.Stat(mark); err == nil || len(witnesses) > 0 {
		return nil
	}
	// The stamp becomes the witness, so that removing the witness accepts the loss. A rename needs no free space.
	err := os.Rename(a.collectionStamp(), ledger.WitnessFile(a.ledgerFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err == nil {
		_ = os.WriteFile(mark, nil, 0o600) // Without the mark, only the note about a new ledger is lost.
	}
	return err
}

func (a *App) restartWarning() string {
	return "the new ledger " + a.ledgerFile() + " has no earlier runs, pauses or spend, so every cap starts from zero"
}

// openDatabase opens a fleet's ledger, and checks it against this machine's witness of that database.
func (a *App) openDatabase(ctx context.Context, address string) (*ledger.Ledger, lock.Locker, error) {
	l, locks, err := a.fleet.Open(ctx, address)
	if err != nil {
		return nil, nil, err
	}
	witness := filepath.Join(a.stateDir, "database-"+text.Digest(l.Location())[:12]+".witness")
	if err := l.SetWitness(ctx, witness, "in the `database` of "+a.configFile()); err != nil {
		return nil, nil, errors.Join(err, l.Close())
	}
	return l, locks, nil
}

// openThrowaway opens a ledger that may have been lost, and logs it if so. Each run's share keeps the caps.
func (a *App) openThrowaway(ctx context.Context, log *slog.Logger) error {
	r, err := a.open(ctx)
	if lost, ok := errors.AsType[*ledger.LostError](err); ok {
		log.Warn("the ledger has lost runs and spend, which --throwaway allows", "ledger", lost.Ledger)
		if err = os.Remove(lost.Witness); err == nil {
			r, err = a.open(ctx)
		}
	}
	if err == nil && r.Ledger.Created() {
		err = r.Ledger.WarnOfRestart(ctx, a.restartWarning())
	}
	return err
}

func (a *App) fileLocks() lock.Dir {
	return lock.Dir(filepath.Join(a.stateDir, "locks"))
}

// LedgerFormat is the newest format of ledger that this Pawl opens, and the one that it writes.
func LedgerFormat() int { return ledger.Format() }

func (a *App) ledgerFile() string { return filepath.Join(a.stateDir, "ledger.db") }
