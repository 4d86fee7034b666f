package deliver

import (
	"fmt"
	"regexp"

	"pawl/internal/forge"
	"pawl/internal/run"
	"pawl/internal/text"
)

// closesLine matches the line by which one of Pawl's pull requests closes its issue.
var closesLine = regexp.MustCompile(`(?m)^Closes #\d+`)

// describe returns a pull request with the title and the body for a change. A follow-up changes only the body.
// A maintainer's edits to the title and the draft status are kept, and so is whatever a maintainer has written.
func describe(c Change, proposal run.Proposal, pull forge.Pull) forge.Pull {
	body := parseIssueBody(pull.Body)
	before, marker := body.marker, &body.marker
	marker.Kind, marker.Loop, marker.Run, marker.Commit = MarkerPull, proposal.Loop, proposal.Run, proposal.Commit
	marker.WorkID, marker.Digest, marker.Patch = proposal.WorkID, proposal.Digest, proposal.PatchID
	marker.Worker = proposal.Worker
	var lead string
	switch {
	case c.WorkItem.IsFollowUp && c.Body == "":
		_, above, below := splitAtMarker(pull.Body)
		pull.Body = paragraphs(above, marker.String(), below)
		return pull
	case c.WorkItem.IsFollowUp:
		lead = closesLine.FindString(body.ours)
		if notice := draftLine.FindString(body.ours); notice != "" && pull.Draft {
			c.Body = notice + "\n\n" + c.Body
		}
		if before.Lines == "" && body.ours != "" {
			body.below = paragraphs(body.below, foldEarlier(body.ours))
		}
	default:
		if c.WorkItem.Closes != 0 {
			lead = fmt.Sprintf("Closes #%d", c.WorkItem.Closes)
		}
		title := formatTitle(c.Title)
		if proposal.Number == 0 || before.Title == text.Digest(pull.Title) {
			pull.Title = title
		}
		marker.Title, marker.Draft = text.Digest(title), c.Draft
		pull.Draft = c.Draft || pull.Draft && !before.Draft
	}
	pull.Body = body.fit(func(limit int) string { return paragraphs(lead, sanitizeWithin(c.Body, limit)) }).String()
	return pull
}

// foldEarlier folds away a description in which Pawl's lines cannot be told from a maintainer's.
func foldEarlier(description string) string {
	return "<details><summary>An earlier description, which may no longer be true</summary>\n\n" +
		description + "\n\n</details>"
}
