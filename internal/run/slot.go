package run

import "time"

// SlotState says what happened at a time when a loop was due.
type SlotState string

// The states of a slot.
const (
	// SlotRan means that the slot had a run, with any outcome but skipped.
	SlotRan SlotState = "ran"
	// SlotSkipped means that the slot had no run, or that its run was skipped.
	SlotSkipped SlotState = "skipped"
	// SlotMissed means that no scheduler was running, and that a later slot was due before this one could be made up.
	SlotMissed SlotState = "missed"
)

// SlotCause is why a slot has no run.
type SlotCause string

// The causes. If a skipped slot has neither a run nor a cause, an error kept its run from starting.
const (
	// SlotBusy means that the loop's previous run was still in progress.
	SlotBusy SlotCause = "busy"
	// SlotUnknown stands for a loop's last slot in a new ledger that may have replaced a lost one. The slot may have
	// had a run.
	SlotUnknown SlotCause = "unknown"
)

// Slot is a time at which a loop was due. A series of missed slots is recorded as one Slot, with Count slots from
// Since to At.
type Slot struct {
	At    time.Time `json:"at"`
	Since time.Time `json:"since"`
	Count int       `json:"count"`
	State SlotState `json:"state"`
	Run   ID        `json:"run,omitempty"`
	// Detail tells the user why there is no run.
	Detail string `json:"detail,omitempty"`
	// Cause gives the same reason in a form that the scheduler can act on.
	Cause SlotCause `json:"cause,omitempty"`
	// After is the loop's previous slot, as the caller last read it. The ledger rejects this slot if another has been
	// recorded since.
	After time.Time `json:"-"`
}
