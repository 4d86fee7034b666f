package checkout

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"pawl/internal/ledger"
	"pawl/internal/run"
)

// packedCommits are the commits that this process has copied into the ledger for one run.
type packedCommits struct {
	sync.Mutex
	commits []run.Commit
}

// Keep makes a commit the head of one of a task's chains of checkpoints, which protects it from garbage collection.
// A chain is a line of commits, each on top of the last, so its head protects all of them. A task's old chains are
// kept too, because the user can still show or rewind to their steps.
//
// Where machines share a ledger, Keep also copies the commit there. Call it before recording an event that refers
// to the commit.
func (p *Provider) Keep(ctx context.Context, task string, chain int, commit run.Commit) error {
	summary, task := p.journal.Summary(), p.journal.StoredName(task)
	if err := p.Store().Keep(ctx, summary.ID, task, chain, commit); err != nil || !p.config.SharedLedger {
		return err
	}
	p.packed.Lock()
	defer p.packed.Unlock()
	known := append([]run.Commit{summary.Base}, p.packed.commits...)
	if slices.Contains(known, commit) {
		return nil
	}
	// A checkpoint with a known secret in its history stays on this machine, so the run can only be resumed here.
	uncanceled := context.WithoutCancel(ctx)
	hasSecret, err := p.Store().HistoryAddsSecret(uncanceled, p.journal.Secrets(), commit, known...)
	if hasSecret || err != nil {
		return err
	}
	data, err := p.Store().Pack(uncanceled, commit, known...)
	if err != nil {
		return err
	}
	if err := p.journal.Writer().SavePack(ctx, ledger.Pack{Base: summary.Base, Data: data}); err != nil {
		return err
	}
	p.packed.commits = append(p.packed.commits, commit)
	return nil
}

// KeepAll keeps every commit that the run's state refers to. A new run needs this for its base, and a rewound run
// for the checkpoints that it has inherited. KeepAll tries every commit, and returns the first error.
func (p *Provider) KeepAll(ctx context.Context) error {
	base := p.journal.Summary().Base
	var first error
	for name, task := range p.journal.State().Tasks() {
		for chain, head := range task.Heads {
			err := p.Keep(ctx, name, chain, cmp.Or(head, base))
			first = cmp.Or(first, err)
		}
	}
	return first
}
