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

// Owner is the repository and the loop that spend is booked to.
type Owner struct{ Repo, Loop string }

// Room is what the tightest of a run's caps leaves.
type Room struct {
	// Free can be reserved now.
	Free run.Money
	// MaxAvailable is what would be free if every call in flight turned out to cost
	// nothing. Cap is the cap that leaves the least hope.
	MaxAvailable run.Money
	Cap          run.Cap
}

// Reservation is the worst case of one model call, already charged.
type Reservation struct {
	Amount run.Money
	id     string
	at     time.Time
}

// Reserve charges an amount against every cap, in one transaction. The amount
// is chosen by size, which sees the room left; its error is returned as it is.
// Past the deadline, other calls stop waiting for this one to be settled.
func (j *RunWriter) Reserve(ctx context.Context, caps []run.Cap, deadline time.Duration, size func(Room) (run.Money, error)) (Reservation, error) {
	r := Reservation{id: rand.Text()}
	err := j.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		// In the same transaction, so that no call is sent after a stop or a pause is recorded.
		if err := j.hindrance(ctx, tx); err != nil {
			return err
		}
		if err := j.ledger.witness.check(ctx, tx); err != nil {
			return err
		}
		r.at = j.ledger.now()
		room, err := j.room(ctx, tx, caps, r.at)
		if err != nil {
			return err
		}
		if r.Amount, err = size(room); err != nil {
			return err
		}
		if r.Amount < 0 || r.Amount > room.Free {
			return errors.New("a reservation must fit the room that the caps leave")
		}
		var task string
		for _, c := range caps {
			task = cmp.Or(c.Task, task)
		}
		_, err = tx.ExecContext(ctx,
			`INSERT INTO charges (id, run, at, deadline, state, reserved, cost, task) VALUES ($1, $2, $3, $4, 'open', $5, $5, $6)`,
			r.id, j.id, r.at.UnixMilli(), r.at.Add(deadline).UnixMilli(), r.Amount, task)
		if err != nil {
			return err
		}
		return j.book(ctx, tx, r.at, r.Amount, 1, run.Tokens{})
	})
	if err == nil {
		j.ledger.witness.record(r.id)
	}
	crash.Point("reserved")
	return r, err
}

// Settle replaces a reservation with the bill.
func (j *RunWriter) Settle(ctx context.Context, r Reservation, bill run.Bill) error {
	state, unbilled := "billed", -1
	if bill.Estimated {
		state, unbilled = "estimated", 0
	}
	defer crash.Point("settled")
	if bill.Cost <= r.Amount {
		ctx = unflushed(ctx) // Were it lost, the higher charge would stay.
	}
	return j.write(ctx, func(ctx context.Context, tx *sql.Tx) error {
		err := tx.QueryRowContext(ctx,
			`UPDATE charges SET state = $1, cost = $2 WHERE id = $3 AND state = 'open' RETURNING id`,
			state, bill.Cost, r.id).Scan(&r.id)
		if err != nil {
			return err
		}
		return j.book(ctx, tx, r.at, bill.Cost-r.Amount, unbilled, bill.Tokens)
	})
}

// book adds to the totals of the run, and of the day on which the call was reserved.
func (j *RunWriter) book(ctx context.Context, tx *sql.Tx, at time.Time, cost run.Money, unbilled int, t run.Tokens) error {
	_, err := tx.ExecContext(ctx, `
		UPDATE runs SET cost = cost + $1, unbilled = unbilled + $2, input = input + $3, output = output + $4,
			cache_read = cache_read + $5, cache_write = cache_write + $6
		WHERE id = $7`, cost, unbilled, t.Input, t.Output, t.CacheRead, t.CacheWrite, j.id)
	if err != nil {
		return err
	}
	day, _ := run.PerDay.Bounds(at)
	_, err = tx.ExecContext(ctx, `
		INSERT INTO spend (day, repo, loop, cost) VALUES ($1, $2, $3, $4)
		ON CONFLICT (day, repo, loop) DO UPDATE SET cost = spend.cost + excluded.cost, noticed = 0`,
		day.UnixMilli(), j.owner.Repo, j.owner.Loop, cost)
	return err
}

func (j *RunWriter) room(ctx context.Context, tx *sql.Tx, caps []run.Cap, now time.Time) (Room, error) {
	var room Room // No caps, no room.
	for i, c := range caps {
		var spent, inFlight run.Money
		var err error
		switch {
		case c.Task != "":
			// A task makes one call at a time, so none is in flight.
			err = tx.QueryRowContext(ctx, `SELECT COALESCE(SUM(cost), 0) FROM charges WHERE run = $1 AND task = $2 AND task <> ''`, j.id, c.Task).Scan(&spent)
		case c.Period == run.PerRun:
			err = tx.QueryRowContext(ctx, `
				SELECT cost, (SELECT COALESCE(SUM(cost), 0) FROM charges WHERE run = $1 AND state = 'open' AND deadline > $2)
				FROM runs WHERE id = $1`, j.id, now.UnixMilli()).Scan(&spent, &inFlight)
		default:
			spent, inFlight, err = periodSpend(ctx, tx, j.owner, c.Scope, c.Period, now)
		}
		if err != nil {
			return Room{}, err
		}
		left := roomUnder(c, spent, inFlight)
		if i == 0 || left.Free < room.Free {
			room.Free = left.Free
		}
		if i == 0 || left.MaxAvailable < room.MaxAvailable {
			room.MaxAvailable, room.Cap = left.MaxAvailable, c
		}
	}
	return room, nil
}

func roomUnder(c run.Cap, spent, inFlight run.Money) Room {
	return Room{Free: max(0, c.Amount-c.JudgeReserve-spent), MaxAvailable: max(0, c.Amount-c.JudgeReserve-spent+inFlight), Cap: c}
}

// Room returns what a cap on a day, week or month leaves at this moment.
func (l *Ledger) Room(ctx context.Context, owner Owner, c run.Cap) (Room, error) {
	spent, inFlight, err := periodSpend(ctx, l.db, owner, c.Scope, c.Period, l.now())
	return roomUnder(c, spent, inFlight), err
}

// Spent returns what a scope has been charged in the current day, week or month.
func (l *Ledger) Spent(ctx context.Context, owner Owner, scope run.Scope, period run.Period) (run.Money, error) {
	spent, _, err := periodSpend(ctx, l.db, owner, scope, period, l.now())
	return spent, err
}

func periodSpend(ctx context.Context, q querier, owner Owner, scope run.Scope, period run.Period, now time.Time) (spent, inFlight run.Money, err error) {
	start, _ := period.Bounds(now)
	const inScope = `($1 = 'user' OR repo = $2) AND ($1 <> 'loop' OR loop = $3)`
	err = q.QueryRowContext(ctx, `SELECT
		(SELECT COALESCE(SUM(cost), 0) FROM spend WHERE `+spentSince("$4", "$6")+` AND `+inScope+`),
		(SELECT COALESCE(SUM(charges.cost), 0) FROM charges JOIN runs ON runs.id = charges.run
			WHERE state = 'open' AND at >= $4 AND deadline > $5 AND `+inScope+`)`,
		scope, owner.Repo, owner.Loop, start.UnixMilli(), now.UnixMilli(), run.LatestValidTime(now).UnixMilli(),
	).Scan(&spent, &inFlight)
	return spent, inFlight, err
}

// LoopSpend returns what a loop has been charged in the current day, week and month.
func (l *Ledger) LoopSpend(ctx context.Context, owner Owner) (run.Budget, error) {
	start := func(p run.Period) int64 {
		t, _ := p.Bounds(l.now())
		return t.UnixMilli()
	}
	since := func(parameter string) string {
		return `COALESCE(SUM(CASE WHEN ` + spentSince(parameter, "$7") + ` THEN cost END), 0)`
	}
	var day, week, month run.Money
	err := l.db.QueryRowContext(ctx, `SELECT `+since("$1")+`, `+since("$2")+`, `+since("$3")+` FROM spend WHERE repo = $4 AND loop = $5 AND day >= $6`,
		start(run.PerDay), start(run.PerWeek), start(run.PerMonth), owner.Repo, owner.Loop,
		min(start(run.PerWeek), start(run.PerMonth)), l.horizon()).Scan(&day, &week, &month)
	return run.Budget{run.PerDay: day, run.PerWeek: week, run.PerMonth: month}, err
}
