package tend

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/run"
)

// lastRunMemo names the memo that holds a pull request's last follow-up, after the commit that it started from.
func lastRunMemo(url string) string { return "last follow-up " + url }

// RecordStart notes that a run is the follow-up of its pull request, so that no other takes its place if it is cut
// short. It must be called before the run spends anything.
func RecordStart(ctx context.Context, records *deliver.Records, id run.ID, scanned run.Scanned) error {
	return records.SetMemo(ctx, lastRunMemo(scanned.WorkItem.URL), fmt.Sprint(startOf(scanned), " ", id))
}

// startOf returns the head that a pull request had when a follow-up began.
func startOf(scanned run.Scanned) run.Commit {
	if scanned.Merge != nil {
		return scanned.Merge.Head
	}
	return scanned.Base.Commit
}

// checkUnfinished returns a handoff or an idleError if the last follow-up was cut short. A new one would pay for the
// same causes again, and a service would later resume the old one too.
func (i *Inspector) checkUnfinished(ctx context.Context, pull deliver.Pull) error {
	last, err := i.Publisher.Records.Memo(ctx, lastRunMemo(pull.URL))
	id, isOnHead := strings.CutPrefix(last, string(pull.Remote.Head)+" ")
	if err != nil || !isOnHead || i.Force {
		return err
	}
	if err := i.Runs.CheckUndelivered(ctx, run.ID(id)); err != nil {
		return err
	}
	switch r, known := i.Runs.Run(ctx, run.ID(id)); {
	case !known, r.Pruned, !r.AutoResumes() && r.Outcome != run.Interrupted:
		return nil
	case !r.AutoResumes() && i.Polling:
		return idleError(fmt.Sprintf("has the follow-up %s, which was stopped", r.ID))
	case r.ResumeDue(time.Now()):
		return run.Handoff{Run: r.ID}.Err("it was cut short")
	default:
		return idleError(fmt.Sprintf("has the follow-up %s, which continues at %s", r.ID, r.ResumeAt.Format(time.RFC3339)))
	}
}
