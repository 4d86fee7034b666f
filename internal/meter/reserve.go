package meter

import (
	"context"
	"errors"
	"fmt"
	"sort"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// outputFloor is the smallest output limit worth paying for.
const outputFloor = 1024

// pollInterval is how often a waiting call checks whether other calls have settled.
const pollInterval = 50 * time.Millisecond

var errMustWait = errors.New("other calls have reserved the remaining money")

// CapError means that a cap leaves too little money for the next call.
type CapError struct {
	Cap          run.Cap
	Left, Needed run.Money
}

func (e *CapError) Error() string {
	fix := fmt.Sprintf("raise the %s's budget.%s", e.Cap.Scope, e.Cap.Period)
	switch {
	case e.Cap.Period != run.PerRun:
		fix = fmt.Sprintf("wait for the next %s (UTC), or %s", e.Cap.Period, fix)
	case e.Cap.Scope == run.ScopeTask:
		fix = "give the subagent less to do, or a higher `budget`"
	case e.Cap.Scope == run.ScopeRung:
		fix = "the rest is kept for the next model"
	case e.Cap.Scope == run.ScopeParent:
		fix = "set a higher total with --budget, unless a loop's next run is to continue this work"
	case e.Cap.Scope == run.ScopeLoop:
		fix = "set a higher total with --budget"
	}
	return fmt.Sprintf("the cap of %s leaves %s, and the next call could cost %s: %s", e.Cap, e.Left, e.Needed, fix)
}

// reserve charges the call's worst case to the ledger, and returns the output limit that the reservation covers.
// If only the reservations of other calls are in the way, it waits for those calls to settle.
func (c *call) reserve(ctx context.Context) (ledger.Reservation, int64, error) {
	m := c.meter
	for {
		var limit int64
		reservation, err := m.RunWriter.Reserve(ctx, m.Caps, m.Timeout, func(room ledger.Headroom) (run.Money, error) {
			limit = c.outputLimit(room.MaxAvailable)
			switch needed := c.worstCase(limit); {
			case needed > room.MaxAvailable:
				return 0, room.Cap.HaltError(&CapError{Cap: room.Cap, Left: room.MaxAvailable, Needed: needed})
			case needed > room.Free:
				return 0, errMustWait
			default:
				return needed, nil
			}
		})
		if !errors.Is(err, errMustWait) {
			return reservation, limit, err
		}
		if m.OnWait != nil {
			if err := m.OnWait(ctx); err != nil {
				return reservation, 0, err
			}
		}
		select {
		case <-ctx.Done():
			return reservation, 0, context.Cause(ctx)
		case <-time.After(pollInterval):
		}
	}
}

// share is the part of the remaining money that one call may reserve, expressed as a divisor. A stream that breaks
// costs its entire reservation, so a call gets all the money only when it needs to.
type share run.Money

const (
	usualShare share = 4
	// fullShare follows a reply that was cut off at a lowered limit.
	fullShare share = 1
)

// afterBrokenStream returns the share for a retry. It shrinks with each failure, because the retry may break too.
func (s share) afterBrokenStream() share { return min(max(2*s, 16), 1024) }

// of returns the most that a call may reserve of the money that is left. With the usual share that is a quarter, or
// the cost of the input plus an eighth of what remains after it, whichever is more. The second amount lets a long
// conversation continue while money remains.
func (s share) of(left, inputCost run.Money) run.Money {
	return max(left/run.Money(s), inputCost+(left-inputCost)/run.Money(2*s))
}

// outputLimit lowers the requested limit until the call reserves at most its share of the money that is left.
func (c *call) outputLimit(left run.Money) int64 {
	allowed := c.share.of(left, c.worstCase(0))
	fits := sort.Search(int(c.limit), func(n int) bool { return c.worstCase(int64(n)+1) > allowed })
	floor := int64(outputFloor)
	if c.hasThinkingBudget {
		floor *= 2 // The smallest thinking budget that the API accepts is also outputFloor.
	}
	return max(int64(fits), min(c.limit, floor))
}

func (c *call) worstCase(output int64) run.Money {
	return c.meter.Price.worstCase(c.bound.Input, output, c.meter.Dialect.regional, c.hourCache)
}
