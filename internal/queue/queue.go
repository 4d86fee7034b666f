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
	// Duty, if set, is the kind of upkeep that the item stands for. An item that resumes a run has none.
	Duty string `json:"duty,omitzero"`
	// MaintenanceOnly is true if a workflow of the first version checks the loop's pull requests.
	MaintenanceOnly bool `json:"tends,omitempty"`
}

// IsForWorkers reports whether a fleet's workers continue a run. Any other run may depend on files that only the
// machine of the user who started it has.
func IsForWorkers(spec run.Spec) bool {
	return spec.Kind == run.KindLoop || spec.HandedOver != nil || spec.Assigned != nil
}

// WorkerOptions say how a worker takes items.
type WorkerOptions struct {
	// Parallel limits the runs on this worker, and PerRepo those of one repository in the entire fleet.
	Parallel, PerRepo int
	// Listen, if set, is the address at which to serve metrics.
	Listen string
}

// Status is the state of an item's run, as far as the queue may know it. It has no outcome if no run could start.
// Temporal stores statuses, so the JSON names must not change.
type Status struct {
	run.Ending
	// ResumeAt and CheckPullsAt are set only in the histories of the first version's workflows.
	ResumeAt     time.Time `json:"resume_at,omitzero"`
	CheckPullsAt time.Time `json:"tend_at,omitzero"`
}

// Imported is the result of copying a ledger into the fleet's.
type Imported struct {
	Runs int `json:"runs"`
	// Left are the unfinished runs that no worker can continue.
	Left []LeftRun `json:"left,omitzero"`
}

// LeftRun is a run whose checkpoints have not been copied.
type LeftRun struct {
	Run run.ID `json:"run"`
	Why string `json:"why"`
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
