package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runner"
)

// Fleet is what machines share. Only pawl-fleet has one, so that pawl links none of it.
type Fleet interface {
	// Open returns the ledger at an address, and its locks.
	Open(ctx context.Context, database string) (*ledger.Ledger, runner.Locks, error)
	// Wake has a worker look at a ticket.
	Wake(context.Context, Ticket) error
}

// Ticket is all that a queue knows of a run, so it holds no secret and nothing that anyone has said.
type Ticket struct {
	URL   string `json:"url"`
	Loop  string `json:"loop"`
	Run   run.ID `json:"run,omitempty"`
	Force bool   `json:"force,omitempty"`
	// Scheduled means that it stands for a slot, and Follows that it only looks after the loop's pull requests.
	Scheduled bool `json:"scheduled,omitempty"`
	Follows   bool `json:"follows,omitempty"`
	// Last means that it has been tried often enough for a missing key or remote to count as a mistake.
	Last bool `json:"-"`
}

// Join has the app use a fleet's ledger.
func (a *App) Join(fleet Fleet) { a.fleet = fleet }

// openLedger refuses to count money in one place if the user counts it in another.
func (a *App) openLedger(ctx context.Context) (*runner.Runner, error) {
	r := &runner.Runner{Locks: a.fileLocks(), Backoff: 500 * time.Millisecond, Shared: a.fleet != nil}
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

// ImportLedger copies an SQLite ledger, by default this machine's, into the fleet's. It returns the number of runs.
func (a *App) ImportLedger(ctx context.Context, file string) (int, error) {
	r, err := a.open(ctx)
	if err != nil {
		return 0, err
	}
	if file = cmp.Or(file, a.ledgerFile()); !filepath.IsAbs(file) {
		file = filepath.Join(a.dir, file)
	}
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
	spec := specOf(record.Events)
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
	if err = cmp.Or(err, store.Obtain(ctx, d.repo, spec.Base.Commit)); err != nil {
		return MachineError{fmt.Errorf("bringing the run's commits here: %w", err)}
	} else if record.Checkpoint != "" && !store.Has(ctx, record.Checkpoint) {
		return fmt.Errorf("run %s was imported, and its checkpoints are on the machine where it began: go on with it there, with pawl and without `database`", record.ID)
	}
	return nil
}

// order is a person's move on its way to a worker. It goes through the ledger, as it may hold their words.
type order struct {
	Move Move
	Text string
	Overrides
	// After is the run's last event when it was given, so that it is carried out once.
	After int
	// Refusal is a worker's.
	Refusal string
}

func (a *App) setOrder(ctx context.Context, r run.Run, o order) error {
	data, err := json.Marshal(o)
	return cmp.Or(err, a.runner.Ledger.SetMemo(ctx, ledger.Owner{Repo: r.Repo, Loop: r.Loop}, "order "+string(r.ID), string(data)))
}

func (a *App) order(ctx context.Context, r run.Run) (o order, err error) {
	data, err := a.runner.Ledger.Memo(ctx, ledger.Owner{Repo: r.Repo, Loop: r.Loop}, "order "+string(r.ID))
	return o, cmp.Or(err, json.Unmarshal([]byte(cmp.Or(data, "{}")), &o))
}

// addressOf returns the address of a repository whose loops are the workers' to run, unless this is one of them.
func (a *App) addressOf(ctx context.Context, repo string) (string, error) {
	if a.fleet == nil || a.worker {
		return "", nil
	}
	return a.runner.Ledger.Memo(ctx, ledger.Owner{}, syncedMemo+repo)
}

// handOver has a worker go on with a run, and follows that.
func (a *App) handOver(ctx context.Context, address string, record Record, c Continuation, watch Watcher) (run.Run, error) {
	given := order{Move: c.Move, Text: c.Text, Overrides: c.Overrides, After: len(record.Events)}
	if err := a.setOrder(ctx, record.Run, given); err != nil {
		return run.Run{}, MachineError{err}
	}
	return a.dispatch(ctx, Ticket{URL: address, Loop: record.Loop, Run: record.ID}, record, watch)
}

// dispatch wakes a ticket, and follows its run from the end of a record.
func (a *App) dispatch(ctx context.Context, ticket Ticket, record Record, watch Watcher) (run.Run, error) {
	const patience = time.Minute
	if err := a.fleet.Wake(ctx, ticket); err != nil {
		return run.Run{}, MachineError{errors.Join(err, a.setOrder(ctx, record.Run, order{}))}
	}
	for began := time.Now(); ; time.Sleep(followPoll) {
		news, newsErr := a.runner.Ledger.Events(ctx, ticket.Run, int64(len(record.Events)))
		o, err := a.order(ctx, record.Run)
		if err = cmp.Or(newsErr, err); err != nil {
			return run.Run{}, MachineError{err}
		} else if len(news) > 0 {
			break
		} else if o.Refusal != "" {
			return run.Run{}, errors.New("a worker says: " + o.Refusal)
		} else if time.Since(began) > patience {
			return run.Run{}, MachineError{fmt.Errorf("no worker has taken run %s in a minute: it stays in the queue", ticket.Run)}
		}
	}
	followed, err := a.Follow(ctx, ticket.Run, func(r run.Run, event run.Event) {
		if event.Seq > int64(len(record.Events)) {
			watch(r, event)
		}
	})
	return followed.Run, err
}
