package run

import "time"

// SlotState is what became of a time at which a loop was due.
type SlotState string

// The states.
const (
	// SlotRan has a run, whatever its outcome. SlotSkipped has none, or one that was skipped.
	SlotRan     SlotState = "ran"
	SlotSkipped SlotState = "skipped"
	// SlotMissed passed while nothing served the loop, and a later one was due before it could be made up for.
	SlotMissed SlotState = "missed"
)

// SlotCause is why a slot has no run.
type SlotCause string

// The causes. A slot without a run and without a cause could not start.
const (
	// SlotBusy came while the loop's last run was under way.
	SlotBusy SlotCause = "busy"
	// SlotUnknown stands for a loop's last slot in a ledger that may have replaced a lost one. It may have had its run.
	SlotUnknown SlotCause = "unknown"
)

// Slot is a time at which a loop was due or, if they were missed, Count such times from Since to At.
type Slot struct {
	At    time.Time `json:"at"`
	Since time.Time `json:"since"`
	Count int       `json:"count"`
	State SlotState `json:"state"`
	Run   ID        `json:"run,omitempty"`
	// Detail says why there is no run. Cause says the same to a program, where that matters.
	Detail string    `json:"detail,omitempty"`
	Cause  SlotCause `json:"cause,omitempty"`
	// After is the loop's last slot, as whoever records this one has read it.
	After time.Time `json:"-"`
}
