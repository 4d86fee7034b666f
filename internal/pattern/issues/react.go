package issues

import (
	"context"
	"encoding/json"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/pattern"
	"pawl/internal/pulls"
	"pawl/internal/run"
	"pawl/internal/text"
)

// React implements [pattern.Reactor]. It says on the issue or the pull request what people there need to know.
func (t Tracker) React(ctx context.Context, site pattern.Site, result pattern.Outcome) error {
	var about subject
	if err := json.Unmarshal(result.Scanned.Data, &about); err != nil {
		return err
	}
	r, mark := result.Run, deliver.Marker{Run: result.Run.ID, Digest: result.Scanned.WorkItem.Digest}
	ending := fmt.Sprintf("%s: %s", r.Ending, text.Escape(text.Line(r.Detail, 300)))
	var words string
	switch {
	case r.Ending == run.WaitQuestion:
		mark.Kind, mark.Step = deliver.MarkerQuestion, r.Steps
		words = "Pawl has a question. A reply here from anybody with write access lets it go on.\n\n" + r.Question
	case about.Pull && (r.Outcome == run.Done || r.Ending == run.WaitTestsChanged || result.GaveUp):
		mark.Kind, mark.Commit, mark.Covers = deliver.MarkerFollowUp, result.Scanned.Base.Commit, about.Covers
		mark.Step, mark.Unchanged = r.Interventions, r.Outcome == run.Done && r.URL == ""
		words = pulls.FollowUpReply(r)
	case r.Outcome == run.Done && r.Branch == "":
		mark.Kind, words = deliver.MarkerSettled, "Pawl changed nothing. To ask again, put the label on anew.\n\n"+r.Report
	case result.Parked:
		mark.Kind = deliver.MarkerSettled
		words = fmt.Sprintf("Pawl has failed at this twice, and parks it. Run `%s` ended %s\n\nTo have it try again, edit the issue or put the label on anew.", r.ID, ending)
	default:
		return nil
	}
	return site.Publisher().Discussion.Post(ctx, about.Thread, mark, words)
}
