package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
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

// Next returns the oldest post that is due, or nil. Unless the caller passes the post to [NoticeQueue.Done], it becomes
// due again after backoff times the square of its tries.
func (q NoticeQueue) Next(ctx context.Context, backoff time.Duration) (*QueuedNotice, error) {
	// No backoff reaches past the horizon, so such a time comes from a wrong clock, and the post is due now.
	const isDue = `due > 0 AND (due <= $1 OR due > $3)`
	posts, err := collect(ctx, q.db, scanPost, `
		UPDATE notices SET tries = tries + 1, due = $1 + $2 * (tries + 1) * (tries + 1)
		WHERE (key, webhook) IN (SELECT key, webhook FROM notices WHERE `+isDue+` ORDER BY made LIMIT 1) AND `+isDue+`
		RETURNING webhook, tries, data`,
		q.db.now().UnixMilli(), backoff.Milliseconds(), q.db.horizon())
	if err != nil || len(posts) == 0 {
		return nil, err
	}
	return &posts[0], nil
}

// Done records that a post must not be tried again.
func (q NoticeQueue) Done(ctx context.Context, p *QueuedNotice) error {
	return q.db.exec(ctx, `UPDATE notices SET due = 0 WHERE key = $1 AND webhook = $2`, p.Key, p.Webhook)
}

func scanPost(rows *sql.Rows) (QueuedNotice, error) {
	var p QueuedNotice
	var data []byte
	if err := rows.Scan(&p.Webhook, &p.Tries, &data); err != nil {
		return QueuedNotice{}, err
	}
	err := json.Unmarshal(data, &p.Notice)
	return p, err
}
