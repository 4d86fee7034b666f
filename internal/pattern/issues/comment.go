package issues

import (
	"context"
	"encoding/json"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/pattern"
	"pawl/internal/proof"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Comment implements [pattern.Commenter]. It posts on the issue or pull request if the maintainers need to know how the
// run ended.
func (Pattern) Comment(ctx context.Context, env pattern.Environment, end pattern.RunEnd) error {
	var about subject
	if err := json.Unmarshal(end.Scanned.Data, &about); err != nil {
		return err
	}
	marker, body := commentFor(about, end)
	if marker.Kind == "" {
		return nil
	}
	return env.Publisher().Discussion.Post(ctx, about.Thread, marker, body)
}

// commentFor returns the comment to post at the end of a run. The marker has no kind if no comment is needed.
func commentFor(about subject, end pattern.RunEnd) (marker deliver.Marker, body string) {
	r := end.Run
	marker = deliver.Marker{Run: r.ID, Digest: end.Scanned.WorkItem.Digest}
	switch {
	case r.Ending == run.WaitQuestion:
		marker.Kind = deliver.MarkerQuestion
		marker.Step = r.Steps
		body = "Pawl has a question. It continues when somebody with write access replies here.\n\n" + r.Question
	case about.Pull && (r.Outcome == run.Done || r.AwaitsReview() || end.GaveUp):
		marker.Kind = deliver.MarkerFollowUp
		marker.Commit = end.Scanned.Base.Commit
		marker.Covers = about.Covers
		marker.Step = r.Interventions
		marker.Unchanged = r.Outcome == run.Done && r.URL == ""
		body = pulls.FollowUpReply(r)
	case r.Ending == run.WaitUnproven:
		marker.Kind = deliver.MarkerUnproven
		marker.Step = r.Interventions
		body = fmt.Sprintf("Pawl has a change that passes the gates, and has pushed nothing yet.\n\n%s\n\n"+
			"To open a pull request anyway, run `pawl approve %s`.", proof.Markdown(*r.Proof), r.ID)
	case r.Outcome == run.Done && r.Branch == "":
		marker.Kind = deliver.MarkerSettled
		body = "Pawl changed nothing. To have it try again, remove the label and add it again.\n\n" + r.Report
	case end.Parked:
		marker.Kind = deliver.MarkerSettled
		body = fmt.Sprintf("Pawl has failed at this twice, and has stopped trying. Run `%s` ended %s: %s\n\n"+
			"To have it try again, edit the issue, or remove the label and add it again.",
			r.ID, r.Ending, text.EscapeMarkdown(text.FirstLine(r.Detail, 300)))
	}
	return marker, body
}
