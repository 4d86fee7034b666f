package checkout

import (
	"context"

	"pawl/internal/journal"
)

// Width returns how many of the run's agents may work at once if the user has asked for a number of them.
// It must be called before [Provider.Sibling].
func (p *Provider) Width(ctx context.Context, wanted int) (int, error) {
	if _, err := p.Lease(ctx); err != nil || wanted <= 1 {
		return 1, err
	}
	spec := p.journal.Spec()
	if len(spec.Sidecars) == 0 || !spec.OpenNetwork && p.config.Workspaces.Sandbox.HasOwnLoopback() {
		return wanted, nil
	}
	const note = "the agents work one at a time, because their sidecars would compete for this machine's ports"
	return 1, p.journal.Note(ctx, note)
}

// Sibling returns a provider with workspaces of its own, for an attempt or a task that runs beside others.
// The caller must release it.
func (p *Provider) Sibling(rec *journal.Recorder) *Provider {
	return &Provider{config: p.config, ledger: p.ledger, journal: rec, firstLease: p.firstLease, packed: p.packed}
}
