package notify

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"pawl/internal/crash"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// changesMemo, followed by a webhook's name, contains the time from which that webhook hears of changes.
	changesMemo = "told of changes since "
	// maxChangeAge is the age beyond which an event is not announced. The queue remembers a notice for longer.
	maxChangeAge = 30 * day
	// maxOpenTime limits the search for changes to those that were delivered within that time.
	maxOpenTime = 365 * day

	day = 24 * time.Hour
)

// AnnouncesChanges reports whether any webhook has asked to hear of changes.
func (n Notifier) AnnouncesChanges() bool {
	for _, webhook := range n.Webhooks {
		if len(webhook.Changes) > 0 {
			return true
		}
	}
	return false
}

// QueueChanges queues a notice for each change that is ready for review or has been merged, for the webhooks that have
// asked for that. It looks at the state of the changes, so it makes up for a process that died before it came here.
func (n Notifier) QueueChanges(ctx context.Context, now time.Time) error {
	if !n.AnnouncesChanges() {
		return nil
	}
	proposals, err := n.Ledger.ProposalStore().Delivered(ctx, ledger.RepoLoop{}, now.Add(-maxOpenTime))
	if err != nil {
		return err
	}
	var errs []error
	for name, webhook := range n.Webhooks {
		if len(webhook.Changes) == 0 {
			continue
		}
		since, err := n.changesSince(ctx, name, now)
		if err != nil {
			return err
		}
		for _, p := range proposals {
			if kind, at := changeEvent(p); slices.Contains(webhook.Changes, kind) && at.After(since) {
				errs = append(errs, n.queueChange(ctx, name, kind, p))
			}
		}
	}
	return errors.Join(errs...)
}

// changesSince returns the time from which a webhook hears of changes. A new webhook hears of only the last day's.
func (n Notifier) changesSince(ctx context.Context, webhook string, now time.Time) (time.Time, error) {
	since, err := n.readTime(ctx, changesMemo+webhook)
	if err == nil && (since.IsZero() || since.After(now)) {
		since = now.Add(-day)
		err = n.writeTime(ctx, changesMemo+webhook, since)
	}
	return later(since, now.Add(-maxChangeAge)), err
}

// changeEvent returns the kind of notice that a change's state calls for, if any, and since when it does.
func changeEvent(p run.Proposal) (run.NoticeKind, time.Time) {
	switch {
	case p.Status.IsMerged():
		return run.NoticeMerged, p.Decided
	case p.Status == run.ProposalOpen && !p.AutoMerge:
		return run.NoticeReview, later(p.Created, p.Pushed)
	default:
		return "", time.Time{}
	}
}

func (n Notifier) queueChange(ctx context.Context, webhook string, kind run.NoticeKind, p run.Proposal) error {
	title := "has a change ready for review"
	if kind == run.NoticeMerged {
		title = "had a change merged"
	}
	// The occasion leaves out the commit, so that a follow-up does not repeat the notice.
	occasion := cmp.Or(p.URL, p.Branch+" "+p.Created.UTC().String())
	notice := newNotice(ledger.RepoLoop{Repo: p.Repo, Loop: p.Loop}, kind, occasion, title, "")
	if known, err := n.Ledger.NoticeQueue().Has(ctx, notice.Key, webhook); known || err != nil {
		return err
	}
	r, selected, err := n.findSelecting(ctx, p.Run, webhook)
	// A run that has ended in another way has a notice of its own. A skipped run may have proposed a revert.
	isReady := r.Outcome == run.Done || r.Outcome == run.Skipped
	if !selected || kind == run.NoticeReview && !isReady {
		return err
	}
	notice.Run, notice.URL = r.ID, p.URL
	label := cmp.Or(p.Title, r.Label())
	notice.Text = strings.Join([]string{label, cmp.Or(p.URL, p.Branch), text.Program + " show " + string(r.ID)}, "\n")
	defer crash.Point("change notice queued")
	return n.Enqueue(ctx, []string{webhook}, notice)
}

// findSelecting returns a run, and whether its settings select a webhook. A run that is not in this ledger selects
// none, because it may have excluded the webhook.
func (n Notifier) findSelecting(ctx context.Context, id run.ID, webhook string) (run.Run, bool, error) {
	r, err := n.Ledger.Find(ctx, id)
	if errors.Is(err, ledger.ErrNoRun) {
		return r, false, nil
	} else if err != nil {
		return r, false, err
	}
	spec, err := n.Ledger.Spec(ctx, id)
	isKnown := err == nil && spec.Repo != ""
	return r, isKnown && (spec.Notify == nil || slices.Contains(spec.Notify, webhook)), err
}

// readTime returns the time in a memo that belongs to no repository, or the zero time.
func (n Notifier) readTime(ctx context.Context, memo string) (time.Time, error) {
	value, err := n.Ledger.Memo(ctx, ledger.RepoLoop{}, memo)
	if err != nil || value == "" {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339Nano, value)
}

func (n Notifier) writeTime(ctx context.Context, memo string, t time.Time) error {
	return n.Ledger.SetMemo(ctx, ledger.RepoLoop{}, memo, t.UTC().Format(time.RFC3339Nano))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
