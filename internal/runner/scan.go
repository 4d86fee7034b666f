package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"pawl/internal/git"
	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/workspace"
)

// parkAfter is how many runs may give up on the same work before no more is spent on it.
const parkAfter = 2

// scan looks for work at no cost. Work that was handled already counts as none.
func (e *execution) scan(ctx context.Context) (run.Scanned, error) {
	if err := e.note(ctx, e.Spec.Notes...); err != nil {
		return run.Scanned{}, err
	}
	found, err := e.Pattern.Scan(ctx, func(ctx context.Context) (*workspace.Workspace, error) {
		lease, err := e.workspaces(ctx)
		if err != nil {
			return nil, err
		}
		return lease.Read, lease.Read.Reset(ctx, e.Spec.Base.Commit)
	})
	switch {
	case err != nil:
		return run.Scanned{}, err
	case !found.Work:
		return run.Scanned{}, run.SkipNoWork.Because("the scan found nothing to do")
	}
	if err := e.supersede(ctx); err != nil || found.Digest == "" {
		return run.Scanned{Findings: found.Text}, err
	}
	scanned := run.Scanned{Findings: found.Text, Item: text.Digest(e.Spec.Declaration, found.Digest)}
	history, err := e.Ledger.History(ctx, e.owner(), scanned.Item)
	switch {
	case err != nil:
		return scanned, err
	case history.Done != "" && !e.Spec.Force:
		return scanned, run.SkipUnchanged.Because("the scan found the same as for run %s, which is done", history.Done)
	case history.Waiting != "" && !e.Spec.Force:
		return scanned, run.SkipParked.Because("run %s has these same findings, and waits for you", history.Waiting)
	case history.Misses >= parkAfter && !e.Spec.Force:
		return scanned, run.SkipParked.Because("%d runs have given up on these same findings", history.Misses)
	case found.Clipped:
		err = e.note(ctx, fmt.Sprintf("the scan's output is too long, so the agent gets only its start and its end (%d bytes)", len(found.Text)))
	}
	return scanned, err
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
	return run.SkipDryRun.Because("there is work. A real run would spend at most %s on %s, and %s.\n%s",
		e.Spec.RunCap(), e.Spec.Model, writes, text.Clip(scanned.Findings, 2000))
}
