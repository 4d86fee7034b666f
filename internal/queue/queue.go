// Package queue defines what a fleet's queue carries, and what its machines pass to each other through the ledger.
// Package fleet implements the queue on Temporal. This package does not depend on Temporal, so that pawl can link it.
package queue

import (
	"context"
	"time"

	"pawl/internal/run"
)

// Queue hands runs to a fleet's workers.
type Queue interface {
	// Wake makes a worker look at an item.
	Wake(context.Context, Item) error
}

// Item is all that the queue knows about a run. It contains no secret and no text from a user or a model.
// Temporal stores items, so the JSON names must not change.
type Item struct {
	URL   string `json:"url"`
	Loop  string `json:"loop"`
	Run   run.ID `json:"run,omitempty"`
	Force bool   `json:"force,omitempty"`
	// Scheduled is true if the item stands for a slot.
	Scheduled bool `json:"scheduled,omitempty"`
	// MaintenanceOnly is true if the run only looks after the loop's pull requests.
	MaintenanceOnly bool `json:"tends,omitempty"`
	// OutOfRetries is true once the item has been tried so often that a missing key or remote counts as a mistake.
	OutOfRetries bool `json:"-"`
}

// Status is the state of an item's run, as far as the queue may know it. It has no outcome if no run could start.
// Temporal stores statuses, so the JSON names must not change.
type Status struct {
	run.Ending
	// ResumeAt is when the run resumes automatically, if it does.
	ResumeAt time.Time `json:"resume_at,omitzero"`
	// CheckPullsAt is when to check the loop's pull requests next, if any is waiting for CI.
	CheckPullsAt time.Time `json:"tend_at,omitzero"`
}

// SyncResult says what a sync did to a loop's schedule. If Loop is empty, it is about the entire repository.
type SyncResult struct {
	Repo  string    `json:"repo"`
	Loop  string    `json:"loop,omitempty"`
	State SyncState `json:"state"`
	Error string    `json:"error,omitempty"`
}

// SyncState is the effect of a sync on one schedule.
type SyncState string

// The effects. A broken loop or repository keeps the schedules that it had.
const (
	SyncAdded   SyncState = "added"
	SyncChanged SyncState = "changed"
	SyncKept    SyncState = "kept"
	SyncRemoved SyncState = "removed"
	SyncBroken  SyncState = "broken"
)
