package pulls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
)

// These limits bound what one pull request can cost, however long its CI and its reviewers keep asking for more.
const (
	maxFollowUps = 3
	// maxUnchangedFollowUps limits the follow-ups that found nothing to change.
	maxUnchangedFollowUps = 6
)

// Feedback is what a pull request's reviewers and CI ask for that no follow-up has dealt with yet.
type Feedback struct {
	Requests     []deliver.TrustedComment
	FailedChecks forge.Checks
	// followUps are the markers of the earlier follow-ups.
	followUps []deliver.Marker
}

// NewFeedback returns the feedback on a pull request. comments holds all its trusted comments, and candidates holds
// those that may be requests: the maintainers' comments that do not answer a question from Pawl.
func NewFeedback(pull deliver.Pull, checks forge.Checks, comments, candidates []deliver.TrustedComment) (f Feedback) {
	for _, c := range comments {
		if c.Marker.Kind == deliver.MarkerFollowUp {
			f.followUps = append(f.followUps, c.Marker)
		}
	}
	for _, c := range candidates {
		answered := slices.ContainsFunc(f.followUps, func(m deliver.Marker) bool { return slices.Contains(m.Covers, c.ID) })
		if !c.Approves && strings.TrimSpace(c.Body) != "" && !answered {
			f.Requests = append(f.Requests, c)
		}
	}
	// Each commit gets one follow-up for its failed checks.
	if !slices.ContainsFunc(f.followUps, func(m deliver.Marker) bool { return m.Commit == pull.Remote.Head }) {
		for _, check := range checks {
			if check.State == forge.Red {
				f.FailedChecks = append(f.FailedChecks, check)
			}
		}
	}
	return f
}

// NeedsFollowUp reports whether there is anything to deal with.
func (f Feedback) NeedsFollowUp() bool { return f.Requests != nil || f.FailedChecks != nil }

// AtLimit reports whether the pull request has had all the follow-ups that it may have.
func (f Feedback) AtLimit() bool {
	runs, unchanged := map[run.ID]bool{}, 0
	for _, marker := range f.followUps {
		if marker.Unchanged {
			unchanged++
		} else {
			runs[marker.Run] = true
		}
	}
	return len(runs) >= maxFollowUps || unchanged >= maxUnchangedFollowUps
}

// RequestIDs returns the IDs of the comments that a follow-up would answer.
func (f Feedback) RequestIDs() (ids []string) {
	for _, request := range f.Requests {
		ids = append(ids, request.ID)
	}
	return ids
}

// Describe returns the pull request and its feedback for an agent to read. The pull request's own description
// is shortened to bodyLimit bytes.
func (f Feedback) Describe(pull deliver.Pull, bodyLimit int) string {
	description := "# " + pull.Remote.Title + "\n" + text.TruncateMiddle(pull.Remote.Body, bodyLimit)
	parts := []string{"The pull request:\n" + deliver.Quote(description)}
	for _, check := range f.FailedChecks {
		detail := deliver.Quote(text.TruncateMiddle(check.Detail, 4000))
		parts = append(parts, fmt.Sprintf("CI fails in %s:\n%s", check.Name, detail))
	}
	for _, request := range f.Requests {
		parts = append(parts, request.Quote())
	}
	return strings.Join(parts, "\n\n")
}

// FollowUpReply returns the comment that tells a pull request's reviewers how a follow-up ended.
func FollowUpReply(r run.Run) string {
	var reply string
	switch {
	case r.AwaitsReview():
		reply = fmt.Sprintf("Pawl has pushed nothing yet: %s. To push it, run `pawl approve %s`.",
			text.EscapeMarkdown(r.Detail), r.ID)
	case r.Outcome != run.Done:
		reply = fmt.Sprintf("Pawl pushed nothing, because its follow-up ended as %s: %s",
			r.Ending, text.EscapeMarkdown(text.FirstLine(r.Detail, 300)))
	case r.URL == "":
		reply = "Pawl pushed nothing.\n\n" + r.Report
	default:
		report := text.TruncateMarkdown(r.Report, 20_000)
		if r.Proof.IsAboutSource() {
			report = proof.Markdown(*r.Proof) + "\n\n" + report
		}
		reply = fmt.Sprintf("Pawl pushed %s.\n\n%s\n\n%s", r.Commit, report, deliver.Verification(r))
	}
	footer := fmt.Sprintf("\n\nPawl changes a pull request at most %d times.", maxFollowUps)
	return text.TruncateMarkdown(reply, 40_000) + footer
}

// FetchHead returns the head of an open pull request as a base for further work.
// trusted is the last commit that no agent has contributed to.
func FetchHead(ctx context.Context, p *deliver.Publisher, pull deliver.Pull, trusted run.Commit) (run.Base, error) {
	start, err := p.Repo.Fetch(ctx, pull.Branch)
	if err != nil {
		return run.Base{}, err
	}
	if !pull.Owns(start.Commit) {
		return run.Base{}, fmt.Errorf("the branch %s is not at the commit that its pull request reports", pull.Branch)
	}
	start.Branch, start.UserCommit = pull.Remote.Target, trusted
	if err := p.Store.Import(ctx, p.Repo, start.Commit); err != nil {
		return run.Base{}, err
	}
	start.Fork = p.Store.MergeBase(ctx, start.Commit, trusted)
	return start.Base, nil
}
