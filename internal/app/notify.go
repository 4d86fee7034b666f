package app

import (
	"context"
	"errors"
	"time"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/notify"
	"pawl/internal/run"
)

// NewNotifier returns a notifier with the user's current webhooks, which queues its notices in l.
func NewNotifier(h *home.Home, l *ledger.Ledger) (notify.Notifier, error) {
	user, err := h.LoadUser()
	return notify.Notifier{Ledger: l, Webhooks: user.Notify, Env: h.Env}, err
}

// notifyRunEnd queues the notices about a run's end, even if the run was interrupted, and sends all queued notices.
func notifyRunEnd(ctx context.Context, h *home.Home, l *ledger.Ledger, r run.Run, spec run.Spec) error {
	notifier, err := NewNotifier(h, l)
	if err != nil {
		return err
	}
	queueErr := notifier.AfterRun(context.WithoutCancel(ctx), r, spec)
	changesErr := notifier.QueueChanges(context.WithoutCancel(ctx), time.Now())
	return errors.Join(queueErr, changesErr, notifier.Flush(ctx))
}

// notifyChanges sends the notices about changes, after a run whose own end needs no notice.
func notifyChanges(ctx context.Context, h *home.Home, l *ledger.Ledger) error {
	notifier, err := NewNotifier(h, l)
	if err != nil || !notifier.AnnouncesChanges() {
		return err
	}
	return errors.Join(notifier.QueueChanges(ctx, time.Now()), notifier.Flush(ctx))
}
