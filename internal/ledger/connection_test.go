package ledger

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"testing"
	"time"
)

func TestOnlyAMarkedWriteIsNotFlushed(t *testing.T) {
	const normal, full = 1, 2
	l, err := OpenFile(t.Context(), filepath.Join(t.TempDir(), "ledger.db"), time.Now)
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	for _, c := range []struct {
		marked bool
		ending error
		want   int
	}{{false, nil, full}, {true, nil, normal}, {false, nil, full}, {true, errors.ErrUnsupported, normal}, {false, nil, full}} {
		ctx, got := t.Context(), 0
		if c.marked {
			ctx = unflushed(ctx)
		}
		err := l.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
			return errors.Join(tx.QueryRowContext(ctx, `SELECT synchronous FROM pragma_synchronous`).Scan(&got), c.ending)
		})
		if got != c.want || !errors.Is(err, c.ending) {
			t.Errorf("%+v: synchronous is %d, and the error %v", c, got, err)
		}
	}
}
