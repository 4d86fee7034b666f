package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
)

// parkAfter is how many runs may give up on the same work before no more is spent on it.
const parkAfter = 2

// scan looks for work at no cost. Work that was handled already counts as none.
func (e *execution) scan(ctx context.Context) (run.Scanned, error) {
	if err := e.note(ctx, e.Spec.Notes...); err != nil {
		return run.Scanned{}, err
	}
	found, err := e.Pattern.Scan(ctx, site{e})
	scanned := run.Scanned{Findings: found.Text, Data: found.Data}
	switch {
	case err == nil && !found.Work:
		return scanned, run.SkipNoWork.Because("%s", cmp.Or(found.Text, "the scan found nothing to do"))
	case err == nil:
		scanned.Item, err = e.admitWork(ctx, found.Digest)
	}
	if found.Report != "" && endingOf(err).Ending != run.SkipUnchanged {
		err = errors.Join(err, e.record(ctx, run.Reported{Text: found.Report, Findings: found.Keys}))
	}
	if err == nil && found.Clipped {
		err = e.note(ctx, fmt.Sprintf("the scan's output is too long, so the agent gets only its start and its end (%d bytes)", len(found.Text)))
	}
	return scanned, err
}

// admitWork returns the item for a scan's digest, or the error that skips work which was handled already.
func (e *execution) admitWork(ctx context.Context, digest string) (item string, err error) {
	if err := e.supersede(ctx); err != nil || digest == "" {
		return "", err
	}
	// What was reported without a model is worth another look with one.
	if e.Spec.Model == "" {
		digest += " by rule"
	}
	item = text.Digest(e.Spec.Declaration, digest)
	history, err := e.Ledger.History(ctx, e.owner(), item)
	switch {
	case err != nil, e.Spec.Force:
	case history.Done != "" && (!history.Cleared || !e.reportsByRule()):
		err = &run.StopError{Ending: run.SkipUnchanged, SameAs: history.Done, Cause: fmt.Errorf("the scan found the same as for run %s, which is done", history.Done)}
	case history.Waiting != "":
		err = run.SkipParked.Because("run %s has these same findings, and waits for you", history.Waiting)
	case history.Misses >= parkAfter:
		err = run.SkipParked.Because("%d runs have given up on these same findings", history.Misses)
	}
	return item, err
}

// supersede ends the loop's earlier runs that wait for their quota, so that they do not pile up. One
// that has paid for some of its work keeps its place until its time to resume.
func (e *execution) supersede(ctx context.Context) error {
	if e.Spec.Kind != run.KindLoop || e.Spec.DryRun {
		return nil
	}
	waiting, err := e.Ledger.OutOfQuota(ctx, e.owner())
	for _, earlier := range waiting {
		if earlier.Steps > 0 && time.Now().Before(earlier.ResumeAt) && !e.Spec.Force {
			return run.SkipParked.Because("run %s is under way, and waits for its quota until %s", earlier.ID, earlier.ResumeAt.Format(time.RFC3339))
		}
		err = errors.Join(err, e.dismiss(ctx, earlier.ID, "run "+string(e.state.ID)+" took its place"))
	}
	return err
}

// rehearsal ends a dry run with what a real one would spend and write.
func (e *execution) rehearsal(scanned run.Scanned) error {
	writes := "write nothing but its report"
	if e.Spec.Level.Writes() {
		var names []string
		for _, gate := range e.Spec.Gates {
			names = append(names, gate.Name)
		}
		writes = fmt.Sprintf("deliver a branch %s%s-… if its gates pass (%s)", git.BranchPrefix, slug(e.Spec.Loop), strings.Join(names, ", "))
	}
	spends := fmt.Sprintf("at most %s on %s", e.Spec.RunCap(), e.Spec.Model)
	if e.Spec.Model == "" {
		spends = "nothing"
	}
	if e.state.ByRule {
		scanned.Findings = "" // The report has them.
	}
	return run.SkipDryRun.Because("there is work. A real run would spend %s, and %s.\n%s", spends, writes, text.Clip(scanned.Findings, 2000))
}
