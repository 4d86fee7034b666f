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

const pollInterval = 50 * time.Millisecond

var errHeldUp = errors.New("other calls hold the room")

// CapError says that a cap leaves too little for the next call.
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
	case e.Cap.Scope == run.ScopeLoop:
		fix = "set a higher total with --budget"
	}
	return fmt.Sprintf("the cap of %s leaves %s, and the next call could cost %s: %s", e.Cap, e.Left, e.Needed, fix)
}

// reserve charges the worst case of a call, and returns the output limit that
// it covers. A call that only other calls' reservations hold up waits for them.
func (c *call) reserve(ctx context.Context) (ledger.Reservation, int64, error) {
	for m := c.meter; ; {
		var limit int64
		reservation, err := m.RunWriter.Reserve(ctx, m.Caps, m.Timeout, func(room ledger.Room) (run.Money, error) {
			limit = c.outputLimit(room.MaxAvailable)
			switch needed := c.worst(limit); {
			case needed > room.MaxAvailable:
				return 0, room.Cap.Halt(&CapError{Cap: room.Cap, Left: room.MaxAvailable, Needed: needed})
			case needed > room.Free:
				return 0, errHeldUp
			default:
				return needed, nil
			}
		})
		if !errors.Is(err, errHeldUp) {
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

// share is the part of the remaining money that one call may reserve, as a divisor. A stream
// that breaks costs its whole reservation, so a call gets everything only when it needs to.
type share run.Money

const (
	usualShare share = 4
	// wholeShare follows a reply that was cut off at a lowered limit.
	wholeShare share = 1
)

// afterBrokenStream returns the share for a retry. It shrinks with each failure, because the retry may break too.
func (s share) afterBrokenStream() share { return min(max(2*s, 16), 1024) }

// of returns the most that a call may reserve. Where the input alone takes most of the share, the output
// still gets half that share of the rest, so that a long conversation is not starved while money remains.
func (s share) of(left, inputCost run.Money) run.Money {
	return max(left/run.Money(s), inputCost+(left-inputCost)/run.Money(2*s))
}

// outputLimit lowers the wanted limit until the call reserves at most its share of what is left.
func (c *call) outputLimit(left run.Money) int64 {
	allowed := c.share.of(left, c.worst(0))
	fits := sort.Search(int(c.limit), func(n int) bool { return c.worst(int64(n)+1) > allowed })
	floor := int64(outputFloor)
	if c.thinks {
		floor *= 2 // The least that thinking may be given is as much.
	}
	return max(int64(fits), min(c.limit, floor))
}

func (c *call) worst(output int64) run.Money {
	return c.meter.Price.worst(c.bound.Input, output, c.meter.Dialect.regional, c.hourCache)
}
