package run

import (
	"crypto/sha256"
	"errors"
	"fmt"
)

// Wait identifies a state that the user has seen, so that an action which was meant for that state is not applied to a
// later one. Its value means nothing else.
type Wait string

// ErrMovedOn means that an action was meant for a state that has passed.
var ErrMovedOn = errors.New("nothing was done")

// NewWait returns the identifier of the state that some values describe.
func NewWait(parts ...string) Wait {
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return Wait(fmt.Sprintf("%x", digest[:8]))
}

// Check returns an error that wraps [ErrMovedOn] unless the current state is the one that was seen. An empty Wait
// accepts any state. subject names the run or the loop.
func (seen Wait) Check(current Wait, subject string) error {
	if seen == "" || seen == current {
		return nil
	}
	return fmt.Errorf("%s has changed since you saw it, so %w: look at it again", subject, ErrMovedOn)
}

// Wait identifies the run's present state. It changes whenever the run ends or continues.
func (r Run) Wait() Wait {
	if r.Ending == Queued {
		r.Reason = "" // A user who stops a queued run also means to stop it just after it has started.
	}
	return NewWait(string(r.ID), fmt.Sprint(r.Resumes), r.Ending.String(), fmt.Sprint(r.AutoResumes()))
}

// CheckWait is [Wait.Check] for a run.
func (r Run) CheckWait(seen Wait) error { return seen.Check(r.Wait(), "run "+string(r.ID)) }
