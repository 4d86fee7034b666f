package deliver

import (
	"context"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Records is what the ledger holds about one loop's deliveries.
type Records struct {
	Owner ledger.RepoLoop

	ledger         *ledger.Ledger
	dryRun         bool
	checkOwnership func(context.Context) error
}

// Proposals returns the delivered changes of the whole repository, newest first.
func (r *Records) Proposals(ctx context.Context) ([]run.Proposal, error) {
	return r.ledger.ProposalStore().List(ctx, r.Owner.Repo)
}

// Save stores a proposal.
func (r *Records) Save(ctx context.Context, p run.Proposal) error {
	return r.write(ctx, func() error { return r.ledger.ProposalStore().Save(ctx, p) })
}

// Memo returns the value that the loop has stored under a name, or "".
func (r *Records) Memo(ctx context.Context, name string) (string, error) {
	return r.ledger.Memo(ctx, r.Owner, name)
}

// SetMemo stores a value that saves the loop's next run a lookup on the forge.
func (r *Records) SetMemo(ctx context.Context, name, value string) error {
	return r.write(ctx, func() error { return r.ledger.SetMemo(ctx, r.Owner, name, value) })
}

// write makes a write on this machine, unless the run is a dry run or this process has lost it.
func (r *Records) write(ctx context.Context, do func() error) error {
	if r.dryRun {
		return nil
	}
	if err := r.checkOwnership(ctx); err != nil {
		return err
	}
	return do()
}
