package issues

import (
	"context"
	"encoding/json"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// React implements [pattern.Reactor]. It says on the issue or the pull request what people there need to know.
func (t Tracker) React(ctx context.Context, site pattern.Site, result pattern.Outcome) error {
	var about subject
	if err := json.Unmarshal(result.Scanned.Data, &about); err != nil {
		return err
	}
	r, mark := result.Run, deliver.Mark{Run: result.Run.ID, Digest: result.Scanned.Piece.Digest}
	ending := fmt.Sprintf("%s: %s", r.Ending, text.Escape(text.Line(r.Detail, 300)))
	var words string
	switch {
	case r.Ending == run.WaitQuestion:
		mark.Kind, mark.Step = deliver.MarkQuestion, r.Steps
		words = "Pawl has a question. A reply here from anybody with write access lets it go on.\n\n" + r.Question
	case about.Pull && (r.Outcome == run.Done || r.Ending == run.WaitTestsChanged || result.Missed):
		mark.Kind, mark.Commit, mark.Covers = deliver.MarkFollowUp, result.Scanned.Base.Commit, about.Covers
		mark.Step, mark.Idle = r.Interventions, r.Outcome == run.Done && r.URL == ""
		switch {
		case r.Ending == run.WaitTestsChanged:
			words = fmt.Sprintf("Pawl has pushed nothing yet: %s. `pawl approve %s` pushes it.", text.Escape(r.Detail), r.ID)
		case r.Outcome != run.Done:
			words = "Pawl pushed nothing, as its follow-up ended " + ending
		case r.URL == "":
			words = "Pawl pushed nothing.\n\n" + r.Report
		default:
			words = fmt.Sprintf("Pawl pushed %s.\n\n%s\n\n%s", r.Commit, text.Trim(r.Report, 20_000), deliver.Verification(r))
		}
		words = text.Trim(words, 40_000) + fmt.Sprintf("\n\nIt changes a pull request at most %d times.", maxFollowUps)
	case r.Outcome == run.Done && r.Branch == "":
		mark.Kind, words = deliver.MarkSettled, "Pawl changed nothing. To ask again, put the label on anew.\n\n"+r.Report
	case result.Parked:
		mark.Kind = deliver.MarkSettled
		words = fmt.Sprintf("Pawl has failed at this twice, and parks it. Run `%s` ended %s\n\nTo have it try again, edit the issue or put the label on anew.", r.ID, ending)
	default:
		return nil
	}
	return site.Desk().Say(ctx, about.Thread, mark, words)
}
