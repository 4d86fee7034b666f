package home

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/lock"
	"pawl/internal/model/retry"
	"pawl/internal/runner"
	"pawl/internal/text"
)

// Runner returns the runner that has the ledger and the locks.
// The first call opens the ledger, and ends every run whose process has died.
func (h *Home) Runner(ctx context.Context) (*runner.Runner, error) {
	if err := h.MakeStateDir(); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.runner != nil {
		return h.runner, nil
	}
	user, userErr := h.LoadUser()
	r, err := h.openRunner(ctx, user, userErr)
	if err != nil {
		return nil, err
	}
	h.runner = r.Redacting(userSecrets(h.Env, user))
	if err := h.runner.Reap(ctx); err != nil {
		return nil, h.WriteError(err)
	}
	return h.runner, nil
}

// Ledger returns the ledger of [Home.Runner].
func (h *Home) Ledger(ctx context.Context) (*ledger.Ledger, error) {
	r, err := h.Runner(ctx)
	if err != nil {
		return nil, err
	}
	return r.Ledger, nil
}

// LedgerIsOpen reports whether this process has opened the ledger.
func (h *Home) LedgerIsOpen() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.runner != nil
}

// openRunner opens the ledger that the user's configuration specifies. It refuses to open any other, because money
// would then be counted in two places. A local ledger opens despite userErr, so that runs can still be stopped.
func (h *Home) openRunner(ctx context.Context, user config.User, userErr error) (*runner.Runner, error) {
	r := &runner.Runner{Locks: h.State().Locks(), Clock: retry.SystemClock{}, SharedLedger: h.InFleet()}
	var err error
	switch {
	case !h.InFleet() && user.Database != "":
		return nil, fmt.Errorf("%s sets a `database`, which only pawl-fleet can use: run the same command with "+
			"pawl-fleet", h.ConfigFile())
	case !h.InFleet():
		r.Ledger, err = openLedgerFile(ctx, h.State())
	case userErr != nil:
		return nil, userErr
	case user.Database == "":
		return nil, fmt.Errorf("a fleet shares one ledger: add `database: postgres://USER@HOST/NAME` to %s",
			h.ConfigFile())
	default:
		r.Ledger, r.Locks, err = h.openDatabase(ctx, user.Database)
	}
	if err != nil {
		return nil, h.WriteError(err)
	}
	return r, nil
}

// openLedgerFile opens this machine's ledger.
//
// A witness is a small file that records that the ledger existed, so that the ledger's loss is noticed. The witness
// disappears when the user removes the state directory to start afresh. A mark beside the directory lets the next
// run warn that the caps have restarted, in case the user did not intend that.
func openLedgerFile(ctx context.Context, state StateDir) (*ledger.Ledger, error) {
	if err := witnessOlderLedger(state); err != nil {
		return nil, err
	}
	l, err := ledger.OpenFile(ctx, state.LedgerFile(), time.Now)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(state.LedgerMarkerPath()); err != nil {
		_ = os.WriteFile(state.LedgerMarkerPath(), nil, 0o600) // The directory may be a mount whose parent is read-only.
	} else if l.Created() {
		if err := l.LossWarning().Set(ctx, restartWarning(state)); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

// witnessOlderLedger creates a witness for a ledger that was lost before it had one. An older Pawl wrote neither a
// witness nor a mark, but it wrote the stamp of the daily collection after its first run.
func witnessOlderLedger(state StateDir) error {
	if info, err := os.Stat(state.LedgerFile()); err == nil && info.Size() > 0 {
		return nil
	}
	// On a fleet's machine, the stamp says nothing about a ledger file.
	witnesses, _ := fs.Glob(os.DirFS(state.Path()), "*.witness") // The pattern is valid.
	if _, err := os.Stat(state.LedgerMarkerPath()); err == nil || len(witnesses) > 0 {
		return nil
	}
	// The stamp becomes the witness, so that removing the witness accepts the loss. A rename needs no free space.
	err := os.Rename(state.CollectionStamp(), ledger.WitnessFile(state.LedgerFile()))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Without the marker, only the warning about a new ledger is lost.
	_ = os.WriteFile(state.LedgerMarkerPath(), nil, 0o600)
	return nil
}

func restartWarning(state StateDir) string {
	return "the new ledger " + state.LedgerFile() +
		" has no earlier runs, pauses or spend, so every cap starts from zero"
}

// openDatabase opens a fleet's ledger, and compares it with this machine's witness of that database.
func (h *Home) openDatabase(ctx context.Context, databaseURL string) (*ledger.Ledger, lock.Locker, error) {
	l, locks, err := h.Fleet.Open(ctx, databaseURL)
	if err != nil {
		return nil, nil, err
	}
	witness := h.State().join("database-" + text.Digest(l.Location())[:12] + ".witness")
	if err := l.SetWitness(ctx, witness, "in the `database` of "+h.ConfigFile()); err != nil {
		return nil, nil, errors.Join(err, l.Close())
	}
	return l, locks, nil
}

// OpenThrowawayLedger opens the ledger even if it has been lost, and logs the loss.
// The caller must keep the caps in another way, by giving each run only a share of them.
func (h *Home) OpenThrowawayLedger(ctx context.Context, logger *slog.Logger) error {
	h.mu.Lock()
	h.throwaway = true
	h.mu.Unlock()
	l, err := h.Ledger(ctx)
	if lost, ok := errors.AsType[*ledger.LostError](err); ok {
		logger.Warn("the ledger has lost runs and spend, which --throwaway allows", "ledger", lost.Ledger)
		if err := os.Remove(lost.Witness); err != nil {
			return err
		}
		l, err = h.Ledger(ctx)
	}
	if err != nil || !l.Created() {
		return err
	}
	return l.LossWarning().Set(ctx, restartWarning(h.State()))
}

// IsThrowaway reports whether [Home.OpenThrowawayLedger] has been called, which means that this machine keeps nothing.
func (h *Home) IsThrowaway() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.throwaway
}

// LedgerFormat returns the ledger format that this Pawl writes, which is also the newest that it opens.
func LedgerFormat() int { return ledger.Format() }
