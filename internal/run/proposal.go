package run

import (
	"fmt"
	"time"
)

// WorkItem describes the work that one pull request does.
type WorkItem struct {
	// ID identifies the item within its loop. An item has at most one open pull request.
	ID string `json:"work"`
	// Digest changes whenever the work to be done changes.
	Digest string `json:"digest"`
	// Name becomes part of the branch name.
	Name string `json:"name,omitempty"`
	// Title replaces the title that comes from the loop's prompt, if it is set.
	Title string `json:"title,omitempty"`
	// URL links to the issue or the pull request that the work is for, if there is one.
	URL string `json:"url,omitempty"`
	// Task replaces the loop's prompt as the description of the work, if it is set.
	Task string `json:"task,omitempty"`
	// Closes is the number of the issue that asks for the work, if any.
	Closes int `json:"closes,omitempty"`
	// IsFollowUp means that the run adds to the item's open pull request.
	IsFollowUp bool `json:"follows_up,omitempty"`
}

// BaseMerge describes how a follow-up brings a pull request up to date. The run's base is the tip of the pull request's
// target, so the whole pull request is checked again as a change on top of that.
type BaseMerge struct {
	// Head is the last commit of the pull request.
	Head Commit `json:"head"`
	// Conflicts lists the files that the agent must resolve.
	Conflicts []string `json:"conflicts,omitempty"`
	// Lockfiles lists the lockfiles that conflict. They are taken from the base, and updated by setup.
	Lockfiles []string `json:"lockfiles,omitempty"`
	// NeedsAgent means that the agent has work even if the merge passes the gates.
	NeedsAgent bool `json:"needs_agent,omitempty"`
	// NoRepair means that the pull request has had all its follow-ups, so no agent repairs a merge that fails.
	NoRepair bool `json:"no_repair,omitempty"`
	// MissingTests lists the tests that the pull request has already skipped or removed.
	MissingTests []string `json:"missing_tests,omitempty"`
}

// PullSettings say whose attention a new pull request asks for.
type PullSettings struct {
	// Reviewers holds logins, and teams that are written ORG/TEAM.
	Reviewers []string `json:"reviewers,omitempty"`
	Assignees []string `json:"assignees,omitempty"`
	Labels    []string `json:"labels,omitempty"`
	// ReviewBots holds the logins whose comments on a pull request count like those of a maintainer.
	ReviewBots []string `json:"review_bots,omitempty"`
}

// ProposalStatus says what has happened to a proposal.
type ProposalStatus string

// The statuses of a proposal.
const (
	ProposalOpen   ProposalStatus = "open"
	ProposalMerged ProposalStatus = "merged"
	// ProposalEdited means that the change was merged after a maintainer edited it.
	ProposalEdited ProposalStatus = "edited"
	// ProposalClosed means that a maintainer closed the proposal.
	ProposalClosed ProposalStatus = "closed"
	// ProposalWithdrawn means that Pawl closed the proposal.
	ProposalWithdrawn ProposalStatus = "withdrawn"
	ProposalReverted  ProposalStatus = "reverted"
)

// IsSettled reports whether a change was proposed and is no longer open.
func (s ProposalStatus) IsSettled() bool { return s != "" && s != ProposalOpen }

// IsMerged reports whether the change has been merged and not reverted.
func (s ProposalStatus) IsMerged() bool { return s == ProposalMerged || s == ProposalEdited }

// IsRejected reports whether a maintainer has closed or reverted the change.
func (s ProposalStatus) IsRejected() bool { return s == ProposalClosed || s == ProposalReverted }

// Proposal is a delivered change: a pull request, or a local branch.
type Proposal struct {
	Repo   string `json:"repo"`
	Loop   string `json:"loop"`
	Branch string `json:"branch"`
	// Run is the last run that delivered to the proposal.
	Run    ID     `json:"run"`
	WorkID string `json:"work"`
	Digest string `json:"digest"`
	// Commit is the last commit that was delivered.
	Commit Commit `json:"commit"`
	// PatchID identifies the content of the change, whichever commit it is applied to.
	PatchID string `json:"patch"`
	// Pushing is set before a push, so that after a crash the pushed commit is not mistaken for a maintainer's.
	Pushing Commit `json:"pushing,omitempty"`

	// Clone is the repository that contains a local branch. It is empty for a pull request.
	Clone string `json:"clone,omitempty"`
	// Number is set once a pull request has been opened.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// Title is that of the pull request. It is set by a follow-up, whose own title does not describe the change.
	Title string `json:"title,omitzero"`
	// Target is the branch that the pull request is to be merged into.
	Target string `json:"target,omitzero"`
	// Worker names the agent and the model that made the change, unless they are the loop's own.
	Worker string `json:"worker,omitzero"`
	// HasSettings means that the [PullSettings] have been applied. What maintainers change after that stays.
	HasSettings bool `json:"has_settings,omitempty"`
	// ReviewBots are those of the last run that delivered.
	ReviewBots []string `json:"review_bots,omitempty"`

	// AutoMerge means that Pawl is going to merge the proposal, or has merged it and is still watching CI.
	AutoMerge bool           `json:"may_merge,omitempty"`
	Status    ProposalStatus `json:"fate"`
	// Merge is the commit that merging created.
	Merge   Commit    `json:"merge,omitempty"`
	Created time.Time `json:"made"`
	// Pushed is when a run last delivered to the proposal.
	Pushed time.Time `json:"pushed,omitzero"`
	// Decided is when the proposal was merged or closed.
	Decided time.Time `json:"decided,omitzero"`
	// MergedAt is when the forge merged the pull request.
	MergedAt time.Time `json:"merged_at,omitzero"`
}

// Owns reports whether tip, the head of the proposal's branch, is the commit that Pawl last put there.
func (p Proposal) Owns(tip Commit) bool { return tip != "" && (tip == p.Commit || tip == p.Pushing) }

// Handoff refers to an earlier run that already has the work that a scan found, and that should continue with it.
type Handoff struct {
	Run ID `json:"run"`
	// Answer answers that run's question. If it is empty, that run only has to deliver.
	Answer string `json:"answer,omitempty"`
}

// Err returns the error that ends the current run in favour of the earlier one.
func (h Handoff) Err(why string) error {
	cause := fmt.Errorf("run %s has this work, and continues: %s", h.Run, why)
	return &StopError{Ending: SkipParked, Handoff: &h, Cause: cause}
}
