package ledger

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"time"

	"pawl/internal/crash"
	"pawl/internal/run"
)

// Reservation is the worst-case cost of one model call. It has already been charged.
type Reservation struct {
	Amount run.Money
	id     string
	at     time.Time
	// parent is the run whose cap the call also counts against, if any.
	parent run.ID
}

// Reserve charges an amount against every cap, in one transaction. The function size chooses the amount from the room
// that is left, and its error is returned unchanged. Once the deadline has passed, other calls stop waiting for the
// reservation to be settled.
func (w *RunWriter) Reserve(
	ctx context.Context, caps []run.Cap, deadline time.Duration, size func(Headroom) (run.Money, error),
) (Reservation, error) {
	defer crash.Point("reserved")
	r := Reservation{id: rand.Text(), parent: cappedParent(caps)}
	err := w.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// This check is part of the transaction, so that no call is sent after a stop or a pause is recorded.
		if err := w.checkStopped(ctx, tx); err != nil {
			return err
		}
		if err := w.witness.check(ctx, tx); err != nil {
			return err
		}
		r.at = w.db.now()
		room, err := w.room(ctx, tx, caps, r.at)
		if err != nil {
			return err
		}
		if r.Amount, err = size(room); err != nil {
			return err
		}
		if r.Amount < 0 || r.Amount > room.Free {
			return errors.New("a reservation must fit the room that the caps leave")
		}
		_, err = tx.ExecContext(ctx, `
			INSERT INTO charges (id, run, at, deadline, state, reserved, cost, task, parent)
			VALUES ($1, $2, $3, $4, 'open', $5, $5, $6, $7)`,
			r.id, w.id, r.at.UnixMilli(), r.at.Add(deadline).UnixMilli(), r.Amount, cappedTask(caps), r.parent)
		if err != nil {
			return err
		}
		return w.addToTotals(ctx, tx, r, r.Amount, 1, run.Tokens{})
	})
	if err != nil {
		return r, err
	}
	w.witness.record(r.id)
	return r, nil
}

// cappedTask returns the task of the last cap that applies to a task, or "".
func cappedTask(caps []run.Cap) string {
	var task string
	for _, c := range caps {
		task = cmp.Or(c.Task, task)
	}
	return task
}

// cappedParent returns the parent run that one of the caps belongs to, or "".
func cappedParent(caps []run.Cap) run.ID {
	var parent run.ID
	for _, c := range caps {
		parent = cmp.Or(c.Parent, parent)
	}
	return parent
}

// Settle replaces a reservation with the actual bill.
func (w *RunWriter) Settle(ctx context.Context, r Reservation, bill run.Bill) error {
	defer crash.Point("settled")
	state, unsettled := "billed", -1
	if bill.Estimated {
		state, unsettled = "estimated", 0
	}
	if bill.Cost <= r.Amount {
		ctx = deferFlush(ctx) // If this write is lost, the higher charge remains, which is safe.
	}
	return w.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx,
			`UPDATE charges SET state = $1, cost = $2 WHERE id = $3 AND state = 'open' RETURNING id`,
			state, bill.Cost, r.id).Scan(&r.id)
		if err != nil {
			return err
		}
		return w.addToTotals(ctx, tx, r, bill.Cost-r.Amount, unsettled, bill.Tokens)
	})
}

// addToTotals adds to the totals of the run, of its parent, and of the day on which the call was reserved.
// unsettled is the change in the number of calls that have no bill.
func (w *RunWriter) addToTotals(
	ctx context.Context, tx *sql.Tx, r Reservation, cost run.Money, unsettled int, tokens run.Tokens,
) error {
	_, err := tx.ExecContext(ctx, `
		UPDATE runs SET cost = cost + $1, unbilled = unbilled + $2, input = input + $3, output = output + $4,
			cache_read = cache_read + $5, cache_write = cache_write + $6
		WHERE id = $7`,
		cost, unsettled, tokens.Input, tokens.Output, tokens.CacheRead, tokens.CacheWrite, w.id)
	if err != nil {
		return err
	}
	if r.parent != "" {
		_, err := tx.ExecContext(ctx,
			`UPDATE runs SET children_cost = children_cost + $1, unbilled = unbilled + $2 WHERE id = $3`,
			cost, unsettled, r.parent)
		if err != nil {
			return err
		}
	}
	day, _ := run.PerDay.Bounds(r.at)
	_, err = tx.ExecContext(ctx, `
		INSERT INTO spend (day, repo, loop, cost) VALUES ($1, $2, $3, $4)
		ON CONFLICT (day, repo, loop) DO UPDATE SET cost = spend.cost + excluded.cost, noticed = 0`,
		day.UnixMilli(), w.owner.Repo, w.owner.Loop, cost)
	return err
}
