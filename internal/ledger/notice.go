package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"pawl/internal/run"
)

// QueuedNotice is a notice that is queued for one webhook.
type QueuedNotice struct {
	run.Notice
	Webhook string
	// Tries is the number of attempts to send the notice, including the current attempt.
	Tries int
}

// NoticeQueue stores notices until they have been sent to their webhooks.
type NoticeQueue struct{ db *database }

// NoticeQueue returns the ledger's queue of notices.
func (l *Ledger) NoticeQueue() NoticeQueue { return NoticeQueue{l.db} }

// Add queues a notice for a webhook, unless a notice with the same key has already been queued for that webhook.
func (q NoticeQueue) Add(ctx context.Context, notice run.Notice, webhook string) error {
	data, err := json.Marshal(notice)
	if err != nil {
		return err
	}
	return q.db.exec(ctx, `
		INSERT INTO notices (key, webhook, made, due, tries, data) VALUES ($1, $2, $3, $3, 0, $4)
		ON CONFLICT DO NOTHING`,
		notice.Key, webhook, q.db.now().UnixMilli(), q.db.redact(string(data)))
}

// Has reports whether a notice with a key has been queued for a webhook, whether or not it has been sent.
func (q NoticeQueue) Has(ctx context.Context, key, webhook string) (bool, error) {
	var count int
	err := q.db.pool.QueryRowContext(ctx,
		`SELECT COUNT(*) FROM notices WHERE key = $1 AND webhook = $2`, key, webhook).Scan(&count)
	return count > 0, err
}

// Next returns the oldest notice that is due, or nil. Unless the caller passes the notice to [NoticeQueue.Done], it
// becomes due again after backoff times the square of its tries.
func (q NoticeQueue) Next(ctx context.Context, backoff time.Duration) (*QueuedNotice, error) {
	// A transaction ignores cancellation, but a caller that can no longer send a notice must not use up a try.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// No backoff reaches past the horizon, so such a time comes from a wrong clock, and the notice is due now.
	const isDue = `due > 0 AND (due <= $1 OR due > $3)`
	var data []byte
	var next *QueuedNotice
	err := q.db.transact(ctx, func(ctx context.Context, tx *sql.Tx) error {
		var queued QueuedNotice
		row := tx.QueryRowContext(ctx, `
			UPDATE notices SET tries = tries + 1, due = $1 + $2 * (tries + 1) * (tries + 1)
			WHERE (key, webhook) IN (SELECT key, webhook FROM notices WHERE `+isDue+` ORDER BY made LIMIT 1) AND `+isDue+`
			RETURNING webhook, tries, data`,
			q.db.now().UnixMilli(), backoff.Milliseconds(), q.db.horizon())
		switch err := row.Scan(&queued.Webhook, &queued.Tries, &data); {
		case errors.Is(err, sql.ErrNoRows):
			return nil
		case err != nil:
			return fmt.Errorf("writing the ledger: %w", err)
		}
		next = &queued
		return nil
	})
	if err != nil || next == nil {
		return nil, err
	}
	// Decoding follows the commit, so that an unreadable notice is postponed and does not block the queue.
	if err := json.Unmarshal(data, &next.Notice); err != nil {
		return nil, fmt.Errorf("reading the ledger: %w", err)
	}
	return next, nil
}

// Done records that a notice must not be tried again.
func (q NoticeQueue) Done(ctx context.Context, n *QueuedNotice) error {
	return q.db.exec(ctx, `UPDATE notices SET due = 0 WHERE key = $1 AND webhook = $2`, n.Key, n.Webhook)
}
