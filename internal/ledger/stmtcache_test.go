package ledger

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func newSQLiteLedger(tb testing.TB) *Ledger {
	tb.Helper()
	l, err := OpenFile(tb.Context(), filepath.Join(tb.TempDir(), "ledger.db"), time.Now)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { l.Close() })
	return l
}

func TestOnlyMarkedTransactionsDeferTheirFlush(t *testing.T) {
	t.Parallel()
	const normal, full = 1, 2 // These are the values of PRAGMA synchronous.
	l := newSQLiteLedger(t)
	// The transactions share a connection, so each unmarked transaction shows that flushing was restored.
	for _, test := range []struct {
		marked bool
		result error
		want   int
	}{
		{want: full},
		{marked: true, want: normal},
		{want: full},
		{marked: true, result: errors.ErrUnsupported, want: normal},
		{want: full},
	} {
		ctx := t.Context()
		if test.marked {
			ctx = deferFlush(ctx)
		}
		var got int
		err := l.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
			err := tx.QueryRowContext(ctx, `SELECT synchronous FROM pragma_synchronous`).Scan(&got)
			return errors.Join(err, test.result)
		})
		if got != test.want || !errors.Is(err, test.result) {
			t.Errorf("%+v: synchronous is %d, and the error is %v", test, got, err)
		}
	}
}
