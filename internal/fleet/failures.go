package fleet

import (
	"errors"
	"math"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/home"
	"pawl/internal/provider"
)

const (
	// transientTries is how often an error that may pass is tried. That takes about three minutes.
	transientTries = 20
	// transientTriesEach is how many of those each worker gets, so that one worker cannot use them all up.
	transientTriesEach = 3
)

// failures counts how often an item has failed to start, by worker. Temporal hands it from one attempt to the next, as
// the details of the heartbeat. Temporal's own count of attempts includes those that only found no room.
type failures map[string]int

func (f failures) total() (n int) {
	for _, count := range f {
		n += count
	}
	return n
}

// delay returns the time before the next try.
func (f failures) delay() time.Duration {
	return time.Duration(min(math.Pow(1.2, float64(f.total())), 30) * float64(time.Second))
}

// areFinal reports whether it is time to give up. workers are those that may get the item.
func (f failures) areFinal(isTransient bool, workers []string) bool {
	inAll, each := 1, 1
	if isTransient {
		inAll, each = transientTries, transientTriesEach
	}
	tried := 0
	for _, name := range workers {
		if f[name] >= each {
			tried++
		}
	}
	return f.total() >= inAll && tried >= min(len(workers), enoughWorkers)
}

// fetchError says that a repository could not be fetched.
type fetchError struct{ error }

// isTransient reports whether an error that kept a run from starting may not happen later, or on another worker.
func isTransient(err error) bool {
	_, unfetched := errors.AsType[fetchError](err)
	_, ofMachine := errors.AsType[home.MachineError](err)
	return unfetched || ofMachine || provider.IsMissingKey(err) || deliver.IsOutage(err)
}
