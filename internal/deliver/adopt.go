package deliver

import (
	"context"

	"pawl/internal/run"
)

// Adopt makes the loop the owner of the pull requests for a work item that belong to a loop which is no longer
// declared. That is what a renamed loop finds, and it would otherwise propose the same work again.
//
// A merged pull request keeps its owner, and an adopted one is not merged automatically, because a loop earns its
// level under its own name.
func (t *Tracker) Adopt(ctx context.Context, workID string, isDeclared func(loop string) bool) error {
	// The forge is asked first, because it may have pull requests that the ledger does not.
	open, err := t.allOpen(ctx)
	if err != nil {
		return err
	}
	adopt := func(p *run.Proposal) error {
		isOrphan := p.Loop != "" && p.Loop != t.records.Owner.Loop && !isDeclared(p.Loop)
		if p.WorkID != workID || p.Number == 0 || !isOrphan {
			return nil
		}
		p.Loop, p.AutoMerge = t.records.Owner.Loop, false
		return t.records.Save(ctx, *p)
	}
	for i := range open {
		if err := adopt(&open[i].Proposal); err != nil {
			return err
		}
	}
	known, err := t.records.Proposals(ctx)
	for _, p := range known {
		if p.Status.IsRejected() && err == nil {
			err = adopt(&p)
		}
	}
	return err
}
