package ledger

import (
	"context"
	"time"

	"pawl/internal/run"
)

// SaveAudit forwards to its replacement.
//
//go:fix inline
func (l *Ledger) SaveAudit(ctx context.Context, repo, subject string, audit []byte) error {
	return l.AuditStore().Save(ctx, repo, subject, audit)
}

// Audit forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Audit(ctx context.Context, repo, subject string) ([]byte, error) {
	return l.AuditStore().Get(ctx, repo, subject)
}

// Audits forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Audits(ctx context.Context, repo string) ([][]byte, error) {
	return l.AuditStore().List(ctx, repo)
}

// Pause forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Pause(ctx context.Context, p Pause) error {
	return l.PauseStore().Set(ctx, p)
}

// Unpause forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Unpause(ctx context.Context, owner Owner) error {
	return l.PauseStore().Clear(ctx, owner)
}

// Paused forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Paused(ctx context.Context, owner Owner) (*Pause, error) {
	return l.PauseStore().Active(ctx, owner)
}

// Pauses forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Pauses(ctx context.Context) (map[Owner]string, error) {
	return l.PauseStore().Reasons(ctx)
}

// IsGreen forwards to its replacement.
//
//go:fix inline
func (l *Ledger) IsGreen(ctx context.Context, digest string) (bool, error) {
	return l.GateCache().Passed(ctx, digest)
}

// MarkGreen forwards to its replacement.
//
//go:fix inline
func (l *Ledger) MarkGreen(ctx context.Context, digest string) error {
	return l.GateCache().MarkPassed(ctx, digest)
}

// WarnOfRestart forwards to its replacement.
//
//go:fix inline
func (l *Ledger) WarnOfRestart(ctx context.Context, warning string) error {
	return l.LossWarning().Set(ctx, warning)
}

// RestartWarning forwards to its replacement.
//
//go:fix inline
func (l *Ledger) RestartWarning(ctx context.Context) (string, error) {
	return l.LossWarning().Get(ctx)
}

// ClearRestartWarning forwards to its replacement.
//
//go:fix inline
func (l *Ledger) ClearRestartWarning(ctx context.Context) error {
	return l.LossWarning().Clear(ctx)
}

// Notify forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Notify(ctx context.Context, notice run.Notice, webhook string) error {
	return l.NoticeQueue().Add(ctx, notice, webhook)
}

// TakePost forwards to its replacement.
//
//go:fix inline
func (l *Ledger) TakePost(ctx context.Context, backoff time.Duration) (*Post, error) {
	return l.NoticeQueue().Next(ctx, backoff)
}

// ClosePost forwards to its replacement.
//
//go:fix inline
func (l *Ledger) ClosePost(ctx context.Context, p *Post) error {
	return l.NoticeQueue().Done(ctx, p)
}

// SaveProposal forwards to its replacement.
//
//go:fix inline
func (l *Ledger) SaveProposal(ctx context.Context, p run.Proposal) error {
	return l.ProposalStore().Save(ctx, p)
}

// Proposals forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Proposals(ctx context.Context, repo string) ([]run.Proposal, error) {
	return l.ProposalStore().List(ctx, repo)
}

// LastSlot forwards to its replacement.
//
//go:fix inline
func (l *Ledger) LastSlot(ctx context.Context, owner Owner) (time.Time, time.Time, error) {
	return l.SlotStore().Last(ctx, owner)
}

// PassSlot forwards to its replacement.
//
//go:fix inline
func (l *Ledger) PassSlot(ctx context.Context, owner Owner, slot run.Slot) error {
	return l.SlotStore().Skip(ctx, owner, slot)
}

// Slots forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Slots(ctx context.Context, owner Owner, limit int) ([]run.Slot, error) {
	return l.SlotStore().List(ctx, owner, limit)
}

// DropMisdatedSlots forwards to its replacement.
//
//go:fix inline
func (l *Ledger) DropMisdatedSlots(ctx context.Context, owner Owner) error {
	return l.SlotStore().DropMisdated(ctx, owner)
}

// Spent forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Spent(ctx context.Context, owner Owner, scope run.Scope, period run.Period) (run.Money, error) {
	return l.Stats().Spent(ctx, owner, scope, period)
}

// LoopSpend forwards to its replacement.
//
//go:fix inline
func (l *Ledger) LoopSpend(ctx context.Context, owner Owner) (run.Budget, error) {
	return l.Stats().LoopSpend(ctx, owner)
}

// Days forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Days(ctx context.Context, n int) ([]Day, error) {
	return l.Stats().DailySpend(ctx, n)
}

// Briefs forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Briefs(ctx context.Context, owner Owner, skip, limit int) ([]Brief, error) {
	return l.Stats().RecentOutcomes(ctx, owner, skip, limit)
}

// Fates forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Fates(ctx context.Context, owner Owner, since time.Time) (map[run.ProposalStatus]int, error) {
	return l.Stats().ProposalCounts(ctx, owner, since)
}

// Tallies forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Tallies(ctx context.Context, owner Owner, since time.Time) ([]run.Tally, error) {
	return l.Stats().Tallies(ctx, owner, since)
}

// Prune forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Prune(ctx context.Context, endedBy time.Time) (int, error) {
	return l.Maintenance().Prune(ctx, endedBy)
}

// Unpruned forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Unpruned(ctx context.Context) ([]run.Run, error) {
	return l.Maintenance().Unpruned(ctx)
}

// Shrink forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Shrink(ctx context.Context) error {
	return l.Maintenance().Shrink(ctx)
}

// CopyFrom forwards to its replacement.
//
//go:fix inline
func (l *Ledger) CopyFrom(ctx context.Context, from *Ledger) (int, error) {
	return l.Maintenance().CopyFrom(ctx, from)
}

// Probe forwards to its replacement.
//
//go:fix inline
func (l *Ledger) Probe(ctx context.Context) error {
	return l.Maintenance().Probe(ctx)
}
