package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/model"
	"pawl/internal/run"
)

// end records how the run ended, and updates its loop accordingly.
func (p *pipeline) end(ctx context.Context, cause error) error {
	spec, ended := p.journal.Spec(), run.EndOf(cause)
	// A program that cancels the run's context stops the run on purpose, as a user does.
	onPurpose := errors.Is(cause, run.ErrStopped) || errors.Is(cause, context.Canceled) ||
		errors.Is(cause, context.DeadlineExceeded)
	ended.Involuntary = ended.Outcome == run.Interrupted && !onPurpose
	if ended.Ending == run.ErrorForge && ended.Until.IsZero() && deliver.IsOutage(cause) {
		ended.Until = time.Now().Add(outageDelay(p.journal.Events())).UTC().Truncate(time.Second)
	}
	if ended.RefusedKey = isRefusedKey(cause); ended.RefusedKey {
		advice := "check " + cmp.Or(strings.Join(keyVariables(p.job), " and "), "the provider's key_env")
		if spec.Agent.Unmetered {
			advice = "log in with " + spec.Agent.Name + " again"
		}
		ended.Detail += "\nTo continue, " + advice
	}
	// The endings of child runs have already counted for the loop.
	if !spec.DryRun && !p.journal.Summary().OnlyChildren {
		if err := p.updateLoop(ctx, cause, ended); err != nil {
			return err
		}
	}
	return p.journal.Add(ctx, ended)
}

// outageDelay returns how long a run waits after an outage of its forge. The delay triples each time that the run has
// ended this way, so that a run's resumes last for about a day.
func outageDelay(events []run.Event) time.Duration {
	delay := 15 * time.Second
	for _, event := range events {
		if ended, ok := event.Data.(run.Ended); ok && ended.Ending == run.ErrorForge {
			delay = min(3*delay, 6*time.Hour)
		}
	}
	return delay
}

func (p *pipeline) updateLoop(ctx context.Context, cause error, ended run.Ended) error {
	loop, summary := p.history(), p.journal.Summary()
	if p.isUnrelatedToWork(cause) {
		// Without its fingerprint, this run does not count as a failed run for its findings.
		if err := p.journal.Writer().ClearFingerprint(ctx); err != nil {
			return err
		}
	}
	if isRefusedKey(cause) && loop.Spec.Kind == run.KindLoop && !writesOwnReport(p.pattern) {
		note, err := loop.PauseForRefusedKey(ctx, summary.ID, keyDigest(p.job))
		if err := errors.Join(err, p.journal.Note(ctx, note)); err != nil {
			return err
		}
	}
	note, err := loop.RecordEnding(ctx, summary, ended)
	return errors.Join(err, p.journal.Note(ctx, note))
}

// isUnrelatedToWork reports whether a failure says nothing about the work: the provider refused the key or was
// unreachable, or other runs had spent a cap before the run could take a step.
func (p *pipeline) isUnrelatedToWork(failure error) bool {
	ended := run.EndOf(failure)
	capWasSpent := ended.Ending == run.HaltBudget && (!ended.Until.IsZero() || ended.AtParentCap) &&
		p.journal.Summary().Steps == 0 && p.logins.acquired == nil
	return isRefusedKey(failure) || ended.IsOutage() || capWasSpent
}

// gaveUp reports whether a failure counts as a failed run for the findings, as it will in the ledger's history.
func (p *pipeline) gaveUp(failure error) bool {
	ended := run.EndOf(failure)
	freeError := ended.Outcome == run.Errored && p.journal.Summary().Cost == 0
	return ended.IsFailure() && !freeError && !ended.AtParentCap && !p.isUnrelatedToWork(failure)
}

func isRefusedKey(err error) bool {
	modelErr, ok := errors.AsType[*model.Error](err)
	return ok && modelErr.Kind == model.Unauthorized
}

// keyVariables returns the environment variables that hold the keys of the job's workers.
func keyVariables(job Job) []string {
	names := []string{job.Model.KeyEnv}
	for _, worker := range job.Workers {
		names = append(names, worker.Model.KeyEnv)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
