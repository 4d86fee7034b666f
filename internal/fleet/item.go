package fleet

import (
	"time"

	"pawl/internal/run"
)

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

// Status is the state of an item's run, as far as the queue may know it. It has no outcome if no run could start.
// Temporal stores statuses, so the JSON names must not change.
type Status struct {
	run.Ending
	// ResumeAt and CheckPullsAt are set only in the histories of the first version's workflows.
	ResumeAt     time.Time `json:"resume_at,omitzero"`
	CheckPullsAt time.Time `json:"tend_at,omitzero"`
}
