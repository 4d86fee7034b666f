// Package history applies what a loop's earlier runs mean for the next one. It skips work that is done, waiting or
// has failed too often, and it pauses a loop that keeps ending badly.
package history

import (
	"context"
	"errors"
	"fmt"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// parkAfter is how many runs may give up on the same work before no more money is spent on it.
	parkAfter = 2
	// maxDeliveryResumes is how often a run is resumed only to deliver, before it stops holding up other work.
	maxDeliveryResumes = 2
)

// Loop is the history of one loop. For a goal or a question, it is the history of the repository's goals.
type Loop struct {
	Ledger *ledger.Ledger
	// Spec is that of the current run.
	Spec run.Spec
}

// Owner returns the loop's key in the ledger.
func (l Loop) Owner() ledger.RepoLoop { return ledger.RepoLoop{Repo: l.Spec.Repo, Loop: l.Spec.Loop} }

// Fingerprint identifies findings across runs, as long as the loop's declaration stays the same.
// It is empty if the findings have no digest. Fingerprints are stored, so the suffixes must not change.
func (l Loop) Fingerprint(digest string) string {
	if digest == "" {
		return ""
	}
	// Findings that were only reported are new work for a run that has a model, or that may change files.
	if !l.Spec.HasAgent() {
		digest += " by rule"
	}
	if l.Spec.LoweredToReport() {
		digest += " lowered"
	}
	return text.Digest(l.Spec.ConfigDigest, digest)
}

// Run returns one of the loop's runs, and whether the ledger has it.
func (l Loop) Run(ctx context.Context, id run.ID) (run.Run, bool) {
	r, err := l.Ledger.Find(ctx, id)
	return r, err == nil && r.ID == id && r.Repo == l.Spec.Repo && r.Loop == l.Spec.Loop
}

// Answers returns what the user has said to one of the loop's runs, oldest first. An unknown run has no answers.
func (l Loop) Answers(ctx context.Context, id run.ID) (answers []string, err error) {
	if r, known := l.Run(ctx, id); !known || r.Interventions == 0 {
		return nil, nil
	}
	events, err := l.Ledger.Events(ctx, id, 0)
	for _, event := range events {
		if said, ok := event.Data.(run.Intervened); ok && (said.Action == run.Answer || said.Action == run.HintRepair) {
			answers = append(answers, said.Text)
		}
	}
	return answers, err
}

// CheckFindings returns the error that skips the run if earlier runs have dealt with the same findings.
// If reportAgain is true, findings that disappeared and then returned count as new.
func (l Loop) CheckFindings(ctx context.Context, digest string, reportAgain bool) error {
	if digest == "" || l.Spec.Force {
		return nil
	}
	earlier, err := l.Ledger.History(ctx, l.Owner(), l.Fingerprint(digest))
	if err == nil && earlier.Last != "" {
		err = l.CheckUndelivered(ctx, earlier.Last)
	}
	switch returned := earlier.Cleared && reportAgain; {
	case err != nil:
		return err
	case earlier.Done != "" && !returned:
		cause := fmt.Errorf("the findings are the same as those of run %s, which is done", earlier.Done)
		return &run.StopError{Ending: run.SkipUnchanged, SameAs: earlier.Done, Cause: cause}
	case earlier.Waiting != "":
		return run.SkipParked.Errorf("run %s has the same findings, and is waiting for you", earlier.Waiting)
	case earlier.Misses >= parkAfter:
		return run.SkipParked.Errorf("%d runs have given up on the same findings. To try again, run `%s run %s --force`",
			earlier.Misses, text.Program, l.Spec.Loop)
	default:
		return nil
	}
}

// CheckUndelivered returns the error that hands the work to an earlier run which has only its delivery left,
// or which got only the remainder of its parent's cap.
func (l Loop) CheckUndelivered(ctx context.Context, id run.ID) error {
	switch r, known := l.Run(ctx, id); {
	case !known, l.Spec.Force:
		return nil
	case r.AtParentCap && r.Kind == run.KindLoop && r.Steps > 0 && !r.Pruned:
		return run.Handoff{Run: id}.Err("its parent's cap ran out before it had finished")
	case !r.OnlyDeliveryLeft():
		return nil
	case r.Resumes >= maxDeliveryResumes && !r.Involuntary: // A crash says nothing about the delivery.
		const format = "run %[1]s has done this work but cannot deliver it. " +
			"Fix the cause and run `%[3]s resume %[1]s`: %[2]s"
		return run.SkipParked.Errorf(format, id, text.FirstLine(r.Detail, 300), text.Program)
	default:
		return run.Handoff{Run: id}.Err("only its delivery is left")
	}
}

// CheckWaiting returns the error that skips the run if an earlier run is waiting for the user. Without this check,
// a scheduled loop whose findings have no digest would pay for the same question every time that it is due.
func (l Loop) CheckWaiting(ctx context.Context) error {
	waiting, err := l.Ledger.List(ctx, ledger.Filter{RepoLoop: l.Owner(), Outcome: run.Waiting, Limit: 1})
	if err != nil || len(waiting) == 0 || !waiting[0].ResumeAt.IsZero() {
		return err
	}
	const format = "run %[1]s is waiting for you. Answer it with `%[2]s answer %[1]s`, or end it with `%[2]s stop %[1]s`"
	return run.SkipParked.Errorf(format, waiting[0].ID, text.Program)
}

// Supersede ends the loop's earlier runs that are waiting for their quota, so that they do not pile up. If one of
// them has already paid for some work and is not yet due to resume, Supersede skips the current run instead.
func (l Loop) Supersede(ctx context.Context, current run.ID) error {
	if l.Spec.Kind != run.KindLoop || l.Spec.DryRun || l.Spec.Parent != "" || l.Spec.MaintenanceOnly {
		return nil
	}
	waiting, err := l.Ledger.OutOfQuota(ctx, l.Owner())
	for _, earlier := range waiting {
		if earlier.Steps > 0 && !earlier.ResumeDue(time.Now()) && !l.Spec.Force {
			return run.SkipParked.Errorf("run %s has started this work, and is waiting for its quota until %s",
				earlier.ID, earlier.ResumeAt.Format(time.RFC3339))
		}
		err = errors.Join(err, EndWaitingRun(ctx, l.Ledger, earlier.ID, fmt.Sprintf("run %s replaced it", current)))
	}
	return err
}

// WouldPark reports whether one more failure would make later runs skip the findings with a fingerprint.
func (l Loop) WouldPark(ctx context.Context, fingerprint string) (bool, error) {
	earlier, err := l.Ledger.History(ctx, l.Owner(), fingerprint)
	return earlier.Misses+1 >= parkAfter, err
}

// EndWaitingRun ends a run that has no process as interrupted, so that it is no longer waiting.
func EndWaitingRun(ctx context.Context, l *ledger.Ledger, id run.ID, why string) error {
	events, err := l.Events(ctx, id, 0)
	if err != nil {
		return err
	}
	ended := run.Event{Data: run.Ended{Ending: run.Interruption, Detail: why}}
	_, err = l.Resume(ctx, id, events[len(events)-1].Seq, ended)
	return err
}

// EndQueuedRun ends a run before it has started. It reports false if the run is no longer queued.
func EndQueuedRun(ctx context.Context, l *ledger.Ledger, id run.ID, ending run.Ending, cause error) (bool, error) {
	events, err := l.Events(ctx, id, 0)
	if err != nil || len(events) == 0 {
		return false, err
	}
	last := events[len(events)-1]
	if last.Kind != (run.Enqueued{}).Kind() {
		return false, nil
	}
	_, err = l.Resume(ctx, id, last.Seq, run.Event{Data: run.Ended{Ending: ending, Detail: cause.Error()}})
	if errors.Is(err, ledger.ErrFenced) {
		return false, nil
	}
	return err == nil, err
}
