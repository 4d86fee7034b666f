package ledger

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"pawl/internal/run"
)

// Headroom is the money that is left under the tightest of a run's caps.
type Headroom struct {
	// Free is the amount that can be reserved now.
	Free run.Money
	// MaxAvailable is the amount that would be free if every call in flight turned out to cost nothing.
	MaxAvailable run.Money
	// Cap is the cap with the smallest MaxAvailable.
	Cap run.Cap
}

// usage is the money that counts against a cap.
type usage struct {
	// spent includes the reservations of calls in flight.
	spent run.Money
	// inFlight is the sum of the open reservations whose deadline has not passed.
	inFlight run.Money
}

func (u usage) roomUnder(c run.Cap) Headroom {
	left := c.Amount - c.JudgeReserve - u.spent
	return Headroom{Free: max(0, left), MaxAvailable: max(0, left+u.inFlight), Cap: c}
}

// Headroom returns the money that is left under a cap on a day, a week or a month.
func (l *Ledger) Headroom(ctx context.Context, owner RepoLoop, c run.Cap) (Headroom, error) {
	used, err := periodUsage(ctx, l.db.pool, owner, c.Scope, c.Period, l.db.now())
	return used.roomUnder(c), err
}

// Headroom returns the money that is left under all of the caps, and what the run and its children have spent.
func (w *RunWriter) Headroom(ctx context.Context, caps []run.Cap) (room Headroom, spent run.Money, err error) {
	err = w.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		now := w.db.now()
		used, err := w.usage(ctx, tx, run.Cap{Period: run.PerRun}, now)
		if err != nil {
			return err
		}
		spent = used.spent
		room, err = w.room(ctx, tx, caps, now)
		return err
	})
	return room, spent, err
}

// room returns the money that is left under all of the caps. Without a cap, there is no room.
func (w *RunWriter) room(ctx context.Context, tx *sql.Tx, caps []run.Cap, now time.Time) (Headroom, error) {
	var tightest Headroom
	for i, c := range caps {
		used, err := w.usage(ctx, tx, c, now)
		if err != nil {
			return Headroom{}, err
		}
		room := used.roomUnder(c)
		if i == 0 || room.Free < tightest.Free {
			tightest.Free = room.Free
		}
		if i == 0 || room.MaxAvailable < tightest.MaxAvailable {
			tightest.MaxAvailable, tightest.Cap = room.MaxAvailable, c
		}
	}
	return tightest, nil
}

// usage returns the money that counts against one of the run's caps.
func (w *RunWriter) usage(ctx context.Context, tx *sql.Tx, c run.Cap, now time.Time) (usage, error) {
	var used usage
	switch {
	case c.Task != "":
		// A task makes one call at a time, so it has no call in flight.
		err := tx.QueryRowContext(ctx,
			`SELECT COALESCE(SUM(cost), 0) FROM charges WHERE run = $1 AND task = $2 AND task <> ''`,
			w.id, c.Task).Scan(&used.spent)
		return used, err
	case c.Period == run.PerRun:
		err := tx.QueryRowContext(ctx, `
			SELECT cost + children_cost, (SELECT COALESCE(SUM(cost), 0) FROM charges
				WHERE (run = $1 OR parent = $1) AND state = 'open' AND deadline > $2)
			FROM runs WHERE id = $1`,
			cmp.Or(c.Parent, w.id), now.UnixMilli()).Scan(&used.spent, &used.inFlight)
		return used, err
	default:
		return periodUsage(ctx, tx, w.owner, c.Scope, c.Period, now)
	}
}

// periodUsage returns the money that a scope has used in the current day, week or month.
func periodUsage(
	ctx context.Context, q querier, owner RepoLoop, scope run.Scope, period run.Period, now time.Time,
) (usage, error) {
	const inScope = `($1 = 'user' OR repo = $2) AND ($1 <> 'loop' OR loop = $3)`
	start, _ := period.Bounds(now)
	var used usage
	err := q.QueryRowContext(ctx, `SELECT
		(SELECT COALESCE(SUM(cost), 0) FROM spend WHERE `+spentSince("$4", "$6")+` AND `+inScope+`),
		(SELECT COALESCE(SUM(charges.cost), 0) FROM charges JOIN runs ON runs.id = charges.run
			WHERE state = 'open' AND at >= $4 AND deadline > $5 AND `+inScope+`)`,
		scope, owner.Repo, owner.Loop, start.UnixMilli(), now.UnixMilli(), run.LatestValidTime(now).UnixMilli(),
	).Scan(&used.spent, &used.inFlight)
	return used, err
}
