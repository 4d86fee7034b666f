package service

import (
	"cmp"
	"fmt"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/served"
)

// DutyKind says what a [Duty] does. A fleet's queue stores the values.
type DutyKind string

// The kinds of duty.
const (
	// DutyResume resumes a run.
	DutyResume DutyKind = "resume"
	// DutyAnswer continues a run if its question has been answered on the forge.
	DutyAnswer DutyKind = "answer"
	// DutyMerge checks the pull requests that a loop is waiting to merge, or whose merge it is watching.
	DutyMerge DutyKind = "merge"
	// DutyTend looks after the open pull requests of a loop, or those of a repository's goals.
	DutyTend DutyKind = "tend"
)

// Duty is work that is due apart from slots.
type Duty struct {
	Kind  DutyKind
	Owner ledger.RepoLoop
	// Run is set for [DutyResume] and [DutyAnswer].
	Run run.ID

	// resumes is how often the run has been resumed.
	resumes int
	// retryDelay is the least time between two starts of the duty.
	retryDelay time.Duration
}

// AppliesTo reports whether a repository's declarations still call for the duty.
func (d Duty) AppliesTo(repo served.Repo) bool {
	if d.Kind == DutyAnswer {
		loop, _ := repo.Loop(d.Owner.Loop)
		return loop.Err == nil
	}
	return d.Owner.Loop == "" && d.Kind != DutyMerge || repo.HasValidLoop(d.Owner.Loop)
}

// String identifies the duty, and appears in the log.
func (d Duty) String() string {
	switch d.Kind {
	case DutyResume:
		return fmt.Sprintf("resume %d of %s", d.resumes+1, d.Run)
	case DutyAnswer:
		return "looking for an answer to " + string(d.Run)
	case DutyMerge:
		return "checking the pull requests of " + d.Owner.Repo + " " + d.Owner.Loop
	default:
		return "looking after the pull requests of " + d.Owner.Repo + " " + cmp.Or(d.Owner.Loop, "(goals)")
	}
}
