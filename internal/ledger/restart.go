package ledger

import (
	"context"
)

// restartMemo holds a warning that no run has shown yet.
const restartMemo = "restart"

// WarnOfRestart stores a warning that the ledger replaces a lost one. The next run shows it.
func (l *Ledger) WarnOfRestart(ctx context.Context, warning string) error {
	return l.SetMemo(ctx, Owner{}, restartMemo, warning)
}

// RestartWarning returns the warning that no run has shown yet, or "".
func (l *Ledger) RestartWarning(ctx context.Context) (string, error) {
	return l.Memo(ctx, Owner{}, restartMemo)
}

// ClearRestartWarning records that a run has shown the warning.
func (l *Ledger) ClearRestartWarning(ctx context.Context) error {
	return l.exec(ctx, `DELETE FROM memos WHERE repo = '' AND loop = '' AND name = $1`, restartMemo)
}
