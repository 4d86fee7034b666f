package external

import (
	"time"

	"pawl/internal/model/retry"
	"pawl/internal/run"
)

// outage tracks the calls that have failed since the last reply. It spans the program's requests and rounds, so that
// the program's own retries back off too.
type outage struct {
	series *retry.Series
	// until is when the next call may be sent.
	until time.Time
}

// add counts a failed call. It returns the pause before the next call, or the error that ends the run.
func (o *outage) add(policy retry.Policy, failure error, cost run.Money) (time.Duration, error) {
	if o.series == nil {
		o.series = policy.Begin()
	}
	wait, err := o.series.Next(failure, cost)
	o.until = policy.Clock.Now().Add(wait)
	return wait, err
}

// left returns how much of the pause remains.
func (o *outage) left(policy retry.Policy) time.Duration {
	if o.series == nil {
		return 0
	}
	return o.until.Sub(policy.Clock.Now())
}
