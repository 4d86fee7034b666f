// Package tend looks after open pull requests, whichever pattern or goal has opened them. It finds what a pull request
// needs, without a model: a failing check, a target that has moved, or a review. It then describes that to a follow-up,
// which is an ordinary run, and answers the reviewers when the follow-up has ended.
//
// An [Inspector] only reads from the forge, so it can be used without a run. [Pattern] is the pattern of a follow-up.
//
// The markers in Pawl's comments record which causes have been dealt with, so each is paid for once even if the ledger
// is lost.
package tend

import (
	"fmt"
	"slices"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// These limits bound what one pull request can cost, however long its CI and its reviewers keep asking for more.
// A merge of the target that needs no agent does not count.
const (
	maxFollowUps = 3
	// maxUnchangedFollowUps limits the follow-ups that found nothing to change.
	maxUnchangedFollowUps = 6
)

// Needs is what a pull request needs that no follow-up has dealt with yet.
type Needs struct {
	Pull deliver.Pull
	// Handoff is set if an earlier run has the work, and should continue. The other fields are then empty.
	Handoff *run.StopError

	// comments are all the trusted comments, and requests are those that ask for something.
	comments, requests []deliver.TrustedComment
	// failures are the checks that fail because of the pull request.
	failures []failure
	// merge is set if the target must be merged in.
	merge *run.BaseMerge
	// target is the tip of the branch that the pull request is to be merged into.
	target run.Base
	// remarks are comments that the pull request should get, and does not have yet.
	remarks []remark
}

// remark tells the reviewers what Pawl leaves to them. It is posted once.
type remark struct {
	marker deliver.Marker
	body   string
}

func newRemark(cause deliver.Cause, about []string, body string) remark {
	return remark{deliver.Marker{Kind: deliver.MarkerRemark, Causes: []deliver.Cause{cause}, Covers: about}, body}
}

// causes lists the reasons for a follow-up. It returns nil if none is needed.
func (n Needs) causes() (causes []deliver.Cause) {
	if n.merge != nil {
		causes = append(causes, deliver.CauseBase)
	}
	if n.failures != nil {
		causes = append(causes, deliver.CauseCI)
	}
	if n.requests != nil {
		causes = append(causes, deliver.CauseReview)
	}
	return causes
}

func (n Needs) needsAgent() bool {
	return n.failures != nil || n.requests != nil || n.merge != nil && n.merge.NeedsAgent
}

// HasLockfileConflict reports whether a lockfile of the pull request conflicts with the target.
func (n Needs) HasLockfileConflict() bool { return n.merge != nil && n.merge.Lockfiles != nil }

func (n Needs) thread() forge.Thread { return forge.Thread{Number: n.Pull.Number, Pull: true} }

func (n Needs) requestIDs() (ids []string) {
	for _, request := range n.requests {
		ids = append(ids, request.ID)
	}
	return ids
}

// Digest identifies the work. It is part of stored fingerprints, so its input must not change.
func (n Needs) Digest() string {
	input := fmt.Sprintf("{{%d true} %v}%s", n.Pull.Number, n.requestIDs(), n.Pull.Remote.Head)
	if n.merge != nil {
		input += fmt.Sprint(n.causes())
	}
	if n.merge != nil && !n.needsAgent() { // It costs nothing to try such a merge again with each new target.
		input += string(n.target.Commit)
	}
	return text.Digest(input)
}

// Version changes whenever another attempt at the needs could end differently. Unlike the digest, it changes when a
// job that was run again has failed again.
func (n Needs) Version() string {
	var jobs []forge.Job
	for _, f := range n.failures {
		jobs = append(jobs, f.job)
	}
	return text.Digest(fmt.Sprint(n.Digest(), n.ForChild(), len(n.remarks), namesOf(n.failures), jobs))
}

// Title names the follow-up.
func (n Needs) Title() string {
	if n.merge != nil && n.failures == nil && n.requests == nil {
		return fmt.Sprintf("Merge %s into %s", n.Pull.Remote.Target, n.Pull.Branch)
	}
	return "Follow up on the feedback on " + n.Pull.Remote.Title
}

// ForChild returns the follow-up as work for a child run.
func (n Needs) ForChild() run.ChildWork {
	return run.ChildWork{WorkID: n.Pull.WorkID, Title: n.Title(), IsFollowUp: true}.HandedTo(n.Handoff)
}

// history is what the markers in Pawl's comments say about a pull request.
type history []deliver.Marker

func historyOf(comments []deliver.TrustedComment) (h history) {
	for _, c := range comments {
		if c.Marker.Kind == deliver.MarkerFollowUp || c.Marker.Kind == deliver.MarkerRemark {
			h = append(h, c.Marker)
		}
	}
	return h
}

// hasTried reports whether a follow-up has dealt with a cause on a commit. One that names no cause had CI's result.
func (h history) hasTried(cause deliver.Cause, head run.Commit) bool {
	return slices.ContainsFunc(h, func(m deliver.Marker) bool {
		hadCause := slices.Contains(m.Causes, cause) || m.Causes == nil && cause == deliver.CauseCI
		return m.Kind == deliver.MarkerFollowUp && m.Commit == head && hadCause
	})
}

func (h history) hasAnswered(commentID string) bool {
	return slices.ContainsFunc(h, func(m deliver.Marker) bool {
		return m.Kind == deliver.MarkerFollowUp && slices.Contains(m.Covers, commentID)
	})
}

func (h history) hasRemark(r remark) bool {
	return slices.ContainsFunc(h, func(m deliver.Marker) bool {
		return m.Kind == deliver.MarkerRemark && slices.Equal(m.Causes, r.marker.Causes) &&
			slices.Equal(m.Covers, r.marker.Covers)
	})
}

// isOutOfMoney reports whether the last thing that Pawl has said is that the goal's cap is spent.
func (h history) isOutOfMoney() bool {
	return len(h) > 0 && slices.Contains(h[len(h)-1].Causes, deliver.CauseCap)
}

// isAtLimit reports whether the pull request has had all the follow-ups that it may have.
func (h history) isAtLimit() bool {
	runs, unchanged := map[run.ID]bool{}, 0
	for _, marker := range h {
		switch {
		case marker.Kind != deliver.MarkerFollowUp:
		case marker.Unchanged:
			unchanged++
		default:
			runs[marker.Run] = true
		}
	}
	return len(runs) >= maxFollowUps || unchanged >= maxUnchangedFollowUps
}
