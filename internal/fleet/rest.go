package fleet

import (
	"context"
	"sync"
	"time"

	"go.temporal.io/sdk/worker"
)

const (
	shortestRest = time.Second
	longestRest  = 30 * time.Second
)

// restingSlots gives Temporal a worker's places for activities, but not while the worker rests after a fault.
// A worker that fails at once is free soonest, and would otherwise take most of the queue.
type restingSlots struct {
	worker.SlotSupplier

	mu     sync.Mutex
	length time.Duration
	until  time.Time
}

// newTuner returns the slots of a worker that has at most parallel activities in progress.
func newTuner(parallel int) (worker.WorkerTuner, *restingSlots, error) {
	fixed, err := worker.NewFixedSizeTuner(worker.FixedSizeTunerOptions{NumActivitySlots: parallel})
	if err != nil {
		return nil, nil, err
	}
	slots := &restingSlots{SlotSupplier: fixed.GetActivityTaskSlotSupplier()}
	tuner, err := worker.NewCompositeTuner(worker.CompositeTunerOptions{
		WorkflowSlotSupplier:        fixed.GetWorkflowTaskSlotSupplier(),
		ActivitySlotSupplier:        slots,
		LocalActivitySlotSupplier:   fixed.GetLocalActivitySlotSupplier(),
		NexusSlotSupplier:           fixed.GetNexusSlotSupplier(),
		SessionActivitySlotSupplier: fixed.GetSessionActivitySlotSupplier(),
	})
	return tuner, slots, err
}

// ReserveSlot implements [worker.SlotSupplier].
func (s *restingSlots) ReserveSlot(ctx context.Context, info worker.SlotReservationInfo) (*worker.SlotPermit, error) {
	permit, err := s.SlotSupplier.ReserveSlot(ctx, info)
	s.mu.Lock()
	until := s.until
	s.mu.Unlock()
	sleep(ctx, time.Until(until))
	return permit, err
}

// rest takes no further item for a while. The while doubles with each new fault.
func (s *restingSlots) rest(isNewFault bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if isNewFault {
		s.length *= 2
	}
	s.length = min(max(s.length, shortestRest), longestRest)
	s.until = time.Now().Add(s.length)
}

// reset makes the next rest short again.
func (s *restingSlots) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.length = 0
}

// sleep reports false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
