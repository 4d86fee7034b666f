package runner

import (
	"cmp"
	"errors"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/lock"
	"pawl/internal/run"
)

var errLedgerLost = errors.New("the run lost its connection to the ledger")

// departure decides whether a run that has had an error is left for another machine, and does not end with that error.
type departure struct {
	job   Job
	locks lock.Locker
	// asked means that [Job.PassOn] has been asked, which happens once.
	asked     bool
	isLeaving bool
}

// consider returns the error with which the run ends on this machine.
func (d *departure) consider(r run.Run, failure error) error {
	ended := run.EndOf(failure)
	if ended.Outcome != run.Errored || d.job.Spec.DryRun || d.isLeaving {
		return failure
	}
	if d.isLeaving = !d.locks.Held(lock.RunName(r.ID)); d.isLeaving {
		return fmt.Errorf("%w: %w", errLedgerLost, failure)
	}
	// The error of a run with only child runs is that of a child, which has been considered.
	if !r.OnlyChildren && mayBeLocal(failure) {
		return cmp.Or(d.ask(r, ended), failure)
	}
	return failure
}

// considerBase returns an error if a loop's base is red, and another machine is to see whether it is red there too.
// It is called before the result is recorded, because the next machine would reuse that.
func (d *departure) considerBase(r run.Run, prepared run.Prepared) error {
	failed := run.Verified{Gates: prepared.Gates}.FailedGates()
	if failed == nil || r.Kind != run.KindLoop {
		return nil
	}
	return d.ask(r, run.Ended{Ending: run.SkipBaseRed, Detail: describeFailures(failed)})
}

// ask returns the error with which the run leaves this machine, or nil if it stays.
func (d *departure) ask(r run.Run, ended run.Ended) error {
	if d.job.PassOn == nil || d.asked {
		return nil
	}
	d.asked = true
	if d.isLeaving = d.job.PassOn(r, ended); !d.isLeaving {
		return nil
	}
	const format = "another worker takes over, because this one would end the run as %s: %s"
	return run.Interruption.Errorf(format, ended.Ending, ended.Detail)
}

// mayBeLocal reports whether an error may come from this machine's sandbox, tools, keys or tokens. An outage is waited
// out, and a provider's other errors might be paid for again.
func mayBeLocal(failure error) bool {
	switch ended := run.EndOf(failure); ended.Ending {
	case run.ErrorProvider:
		return isRefusedKey(failure)
	case run.ErrorForge:
		return !deliver.IsOutage(failure)
	default:
		return true
	}
}
