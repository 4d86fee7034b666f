package run

// Queued is the state of a goal that a server has accepted and not yet started. It counts as running, although no
// process has it.
var Queued = Ending{Running, "queued"}

// Enqueued records that a run waits for a free place on a server. The next [Resumed] starts it.
type Enqueued struct{}

// Kind implements [EventData].
func (Enqueued) Kind() EventKind { return "queued" }

// Handover describes the request with which a goal was handed to a server.
type Handover struct {
	// Branch is the branch to start from. If it is empty, the goal starts where a loop would.
	Branch string `json:"branch,omitempty"`
	// Request is a digest of the request, by which a repeat is recognized.
	Request string `json:"request"`
}
