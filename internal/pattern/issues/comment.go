package issues

import (
	"context"
	"encoding/json"
	"fmt"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/pattern"
	"pawl/internal/proof"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Comment implements [pattern.Commenter]. It posts on the issue if the maintainers need to know how the run ended.
func (Pattern) Comment(ctx context.Context, env pattern.Environment, end pattern.RunEnd) error {
	var thread forge.Thread
	if err := json.Unmarshal(end.Scanned.Data, &thread); err != nil {
		return err
	}
	marker, body := commentFor(end)
	if marker.Kind == "" {
		return nil
	}
	return env.Publisher().Discussion.Post(ctx, thread, marker, body)
}

// commentFor returns the comment to post at the end of a run. The marker has no kind if no comment is needed.
func commentFor(end pattern.RunEnd) (marker deliver.Marker, body string) {
	r := end.Run
	marker = deliver.Marker{Run: r.ID, Digest: end.Scanned.WorkItem.Digest}
	switch {
	case r.Ending == run.WaitQuestion:
		return deliver.Question(r, marker.Digest)
	case r.Ending == run.WaitUnproven:
		marker.Kind = deliver.MarkerUnproven
		marker.Step = r.Interventions
		body = fmt.Sprintf("Pawl has a change that passes the gates, and has pushed nothing yet.\n\n%s\n\n"+
			"To open a pull request anyway, run %s.", proof.Markdown(*r.Proof), text.Command("approve "+string(r.ID)))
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
