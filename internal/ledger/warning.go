package ledger

import "context"

// lossWarningMemo is the name of the memo that stores the warning.
const lossWarningMemo = "restart"

// LossWarning stores the warning that this ledger replaces a lost ledger, until a run has shown it to the user.
type LossWarning struct{ db *database }

// LossWarning returns the place where the ledger stores that warning.
func (l *Ledger) LossWarning() LossWarning { return LossWarning{l.db} }

// Set stores the warning for the next run to show.
func (w LossWarning) Set(ctx context.Context, warning string) error {
	return writeMemo(ctx, w.db, RepoLoop{}, lossWarningMemo, warning)
}

// Get returns the warning, or "" if there is none to show.
func (w LossWarning) Get(ctx context.Context) (string, error) {
	return readMemo(ctx, w.db, RepoLoop{}, lossWarningMemo)
}

// Clear records that a run has shown the warning.
func (w LossWarning) Clear(ctx context.Context) error {
	return w.db.exec(ctx, `DELETE FROM memos WHERE repo = '' AND loop = '' AND name = $1`, lossWarningMemo)
}
