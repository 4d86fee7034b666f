package run

import (
	"fmt"
	"time"
)

// WorkItem is a piece of work, as its pull request knows it.
type WorkItem struct {
	// ID identifies it within its loop: it has one open pull request at most. Digest changes with what there is to do.
	ID     string `json:"work"`
	Digest string `json:"digest"`
	// Name goes into its branch's name. Title and Task, where they are set, stand for the loop's prompt.
	Name  string `json:"name,omitempty"`
	Title string `json:"title,omitempty"`
	Task  string `json:"task,omitempty"`
	// Closes is the issue that asks for it.
	Closes int `json:"closes,omitempty"`
	// IsFollowUp means that the run adds to the open pull request.
	IsFollowUp bool `json:"follows_up,omitempty"`
}

// ProposalStatus is what people made of a proposal.
type ProposalStatus string

// The fates.
const (
	ProposalOpen   ProposalStatus = "open"
	ProposalMerged ProposalStatus = "merged"
	// ProposalEdited is merged after a person's edits.
	ProposalEdited ProposalStatus = "edited"
	// ProposalClosed is a person's doing, and FateWithdrawn Pawl's own.
	ProposalClosed    ProposalStatus = "closed"
	ProposalWithdrawn ProposalStatus = "withdrawn"
	ProposalReverted  ProposalStatus = "reverted"
)

// IsMerged reports whether the change is in the mainline.
func (f ProposalStatus) IsMerged() bool { return f == ProposalMerged || f == ProposalEdited }

// IsRejected reports whether a maintainer has closed or reverted the change.
func (f ProposalStatus) IsRejected() bool { return f == ProposalClosed || f == ProposalReverted }

// Proposal is a delivered change: a pull request, or a local branch.
type Proposal struct {
	Repo   string `json:"repo"`
	Loop   string `json:"loop"`
	Branch string `json:"branch"`
	// Run is the last that delivered to it.
	Run    ID     `json:"run"`
	WorkID string `json:"work"`
	Digest string `json:"digest"`
	// Commit is what was delivered last, and Patch names its change wherever that is applied.
	Commit Commit `json:"commit"`
	Patch  string `json:"patch"`
	// Pushing is set ahead of a push, so that after a crash its commit is not taken for a person's.
	Pushing Commit `json:"pushing,omitempty"`

	// Clone is the repository that holds a local branch. A pull request has none, and has a number once it is open.
	Clone  string `json:"clone,omitempty"`
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`

	// AutoMerge means that Pawl is to merge it, or has, and still watches the merge.
	AutoMerge bool           `json:"may_merge,omitempty"`
	Status    ProposalStatus `json:"fate"`
	// Merge is the commit that it landed as.
	Merge   Commit    `json:"merge,omitempty"`
	Created time.Time `json:"made"`
	// Pushed is when a run last delivered to it.
	Pushed  time.Time `json:"pushed,omitzero"`
	Decided time.Time `json:"decided,omitzero"`
}

// Owns reports whether Pawl put a commit on the proposal's branch, and did so last.
func (p Proposal) Owns(tip Commit) bool { return tip != "" && (tip == p.Commit || tip == p.Pushing) }

// Handoff is an earlier run that has the work which a scan found, and goes on with it.
type Handoff struct {
	Run ID `json:"run"`
	// Answer is to its question. Without one, it has only its delivery left.
	Answer string `json:"answer,omitempty"`
}

// Err returns the error that ends a run in favour of the next.
func (n Handoff) Err(why string) error {
	return &StopError{Ending: SkipParked, Handoff: &n, Cause: fmt.Errorf("run %s has this work, and goes on: %s", n.Run, why)}
}
