package run

import (
	"fmt"
	"time"
)

// Piece is a piece of work, as its pull request knows it.
type Piece struct {
	// Work identifies it within its loop: it has one open pull request at most. Digest changes with what there is to do.
	Work   string `json:"work"`
	Digest string `json:"digest"`
	// Name goes into its branch's name. Title and Task, where they are set, stand for the loop's prompt.
	Name  string `json:"name,omitempty"`
	Title string `json:"title,omitempty"`
	Task  string `json:"task,omitempty"`
	// Closes is the issue that asks for it.
	Closes int `json:"closes,omitempty"`
	// FollowsUp means that the run adds to the open pull request.
	FollowsUp bool `json:"follows_up,omitempty"`
}

// Fate is what people made of a proposal.
type Fate string

// The fates.
const (
	FateOpen   Fate = "open"
	FateMerged Fate = "merged"
	// FateEdited is merged after a person's edits.
	FateEdited Fate = "edited"
	// FateClosed is a person's doing, and FateWithdrawn Pawl's own.
	FateClosed    Fate = "closed"
	FateWithdrawn Fate = "withdrawn"
	FateReverted  Fate = "reverted"
)

// Landed reports whether the change is in the mainline.
func (f Fate) Landed() bool { return f == FateMerged || f == FateEdited }

// Proposal is a delivered change: a pull request, or a local branch.
type Proposal struct {
	Repo   string `json:"repo"`
	Loop   string `json:"loop"`
	Branch string `json:"branch"`
	// Run is the last that delivered to it.
	Run    ID     `json:"run"`
	Work   string `json:"work"`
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

	// MayMerge means that Pawl is to merge it, or has, and still watches the merge.
	MayMerge bool `json:"may_merge,omitempty"`
	Fate     Fate `json:"fate"`
	// Merge is the commit that it landed as.
	Merge Commit    `json:"merge,omitempty"`
	Made  time.Time `json:"made"`
	// Pushed is when a run last delivered to it.
	Pushed  time.Time `json:"pushed,omitzero"`
	Decided time.Time `json:"decided,omitzero"`
}

// Owns reports whether Pawl put a commit on the proposal's branch, and did so last.
func (p Proposal) Owns(tip Commit) bool { return tip != "" && (tip == p.Commit || tip == p.Pushing) }

// Next is an earlier run that has the work which a scan found, and goes on with it.
type Next struct {
	Run ID `json:"run"`
	// Answer is to its question. Without one, it has only its delivery left.
	Answer string `json:"answer,omitempty"`
}

// Because returns the error that ends a run in favour of the next.
func (n Next) Because(why string) error {
	return &StopError{Ending: SkipParked, Next: &n, Cause: fmt.Errorf("run %s has this work, and goes on: %s", n.Run, why)}
}
