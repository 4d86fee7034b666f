package app

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/run"
)

// Fleet is what machines share. Only pawl-fleet has one, so that pawl links none of it.
type Fleet interface {
	// Open returns the ledger at an address, and its locks.
	Open(ctx context.Context, database string) (*ledger.Ledger, lock.Locker, error)
	// Wake has a worker look at a ticket.
	Wake(context.Context, Ticket) error
}

// Ticket is all that a queue knows of a run, so it holds no secret and nothing that anyone has said.
type Ticket struct {
	URL   string `json:"url"`
	Loop  string `json:"loop"`
	Run   run.ID `json:"run,omitempty"`
	Force bool   `json:"force,omitempty"`
	// Scheduled means that it stands for a slot, and Tends that it only looks after the loop's pull requests.
	Scheduled bool `json:"scheduled,omitempty"`
	Tends     bool `json:"tends,omitempty"`
	// Last means that it has been tried often enough for a missing key or remote to count as a mistake.
	Last bool `json:"-"`
}

// Join has the app use a fleet's ledger.
func (a *App) Join(fleet Fleet) { a.fleet = fleet }

// ImportLedger copies an SQLite ledger, by default this machine's, into the fleet's. It returns the number of runs.
func (a *App) ImportLedger(ctx context.Context, file string) (int, error) {
	r, err := a.open(ctx)
	if err != nil {
		return 0, err
	}
	file = fromDir(a.dir, cmp.Or(file, a.ledgerFile()))
	if _, err := os.Stat(file); err != nil {
		return 0, fmt.Errorf("give the path of a ledger.db: %w", err)
	}
	from, err := ledger.OpenFile(ctx, file, time.Now)
	if err != nil {
		return 0, err
	}
	defer from.Close()
	return r.Ledger.CopyFrom(ctx, from)
}

// restore brings a run's commits to this machine, which may never have seen them.
func (a *App) restore(ctx context.Context, record Record) error {
	if a.fleet == nil {
		return nil
	}
	spec := record.Spec()
	d, err := a.declarationsOf(ctx, &spec)
	if err != nil {
		return err
	}
	_, _ = a.connect(ctx, d, false) // The remote may need no token.
	store := a.store(record.Repo)
	err = a.runner.Ledger.EachPack(ctx, record.ID, func(p ledger.Pack) error {
		if err := store.Obtain(ctx, d.repo, p.Base); err != nil {
			return err
		}
		return store.Unpack(ctx, p.Data)
	})
	if err == nil {
		err = store.Obtain(ctx, d.repo, spec.Base.Commit)
	}
	if err != nil {
		return MachineError{fmt.Errorf("bringing the run's commits here: %w", err)}
	} else if record.Checkpoint != "" && !store.Has(ctx, record.Checkpoint) {
		return fmt.Errorf("run %s has its checkpoints only on the machine where it began, because it was imported or they hold a secret: "+
			"go on with it there (if it was imported, with pawl and without `database`)", record.ID)
	}
	return nil
}
