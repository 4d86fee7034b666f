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

// Slot is such a time, or Count missed ones from Since.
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

// Notice is something that people are told.
type Notice struct {
	// Key is the same for notices that tell the same thing.
	Key  string     `json:"id"`
	Kind NoticeKind `json:"kind"`
	Repo string     `json:"repo"`
	Loop string     `json:"loop,omitempty"`
	Run  ID         `json:"run,omitempty"`
	// Title is one line.
	Title string `json:"title"`
	Text  string `json:"text"`
}

// NoticeKind says what a notice is of.
type NoticeKind string

// The kinds of notice.
const (
	NoticeFailure   NoticeKind = "failure"
	NoticeViolation NoticeKind = "violation"
	NoticeWaiting   NoticeKind = "waiting"
	NoticeParked    NoticeKind = "parked"
	NoticeBudget    NoticeKind = "budget"
	NoticeLevel     NoticeKind = "level"
	NoticeBaseRed   NoticeKind = "base-red"
	NoticeMissed    NoticeKind = "missed"
	NoticeBroken    NoticeKind = "broken"
)
