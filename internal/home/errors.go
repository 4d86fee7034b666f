package home

import (
	"errors"

	"pawl/internal/disk"
)

// MachineError is a problem with this machine or with Pawl's state, as opposed to a mistake in the user's request.
type MachineError struct{ Err error }

func (e MachineError) Error() string { return e.Err.Error() }

func (e MachineError) Unwrap() error { return e.Err }

// LowSpaceError is a failure that happened while the disk had little space.
type LowSpaceError struct {
	Cause error
	// Advice says how to free some space.
	Advice error
}

func (e LowSpaceError) Error() string { return errors.Join(e.Cause, e.Advice).Error() }

func (e LowSpaceError) Unwrap() error { return e.Cause }

// WriteError wraps a failed write to the state in a [MachineError]. If the disk is nearly full, the error says so,
// because git and SQLite do not always report that cause.
func (h *Home) WriteError(err error) error {
	if advice := disk.CheckSpace(h.stateDir, 0); advice != nil {
		err = LowSpaceError{Cause: err, Advice: advice}
	}
	return MachineError{err}
}
