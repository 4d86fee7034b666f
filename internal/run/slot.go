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

// Slot is a time at which a loop was due or, if they were missed, Count such times from Since to At.
type Slot struct {
	At    time.Time `json:"at"`
	Since time.Time `json:"since"`
	Count int       `json:"count"`
	State SlotState `json:"state"`
	Run   ID        `json:"run,omitempty"`
	// Detail says why there is no run.
	Detail string `json:"detail,omitempty"`
	// After is the loop's last slot, as whoever records this one has read it.
	After time.Time `json:"-"`
}
