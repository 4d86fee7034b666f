package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"pawl/internal/run"
)

// Post is a notice on its way to one webhook.
type Post struct {
	run.Notice
	Webhook string
	// Tries counts this one.
	Tries int
}

// Notify has a notice sent to a webhook, unless one with its key has been.
func (l *Ledger) Notify(ctx context.Context, notice run.Notice, webhook string) error {
	data, err := json.Marshal(notice)
	if err == nil {
		err = l.exec(ctx, `INSERT INTO notices (key, webhook, made, due, tries, data) VALUES ($1, $2, $3, $3, 0, $4) ON CONFLICT DO NOTHING`,
			notice.Key, webhook, l.now().UnixMilli(), l.redact(string(data)))
	}
	return err
}

// TakePost returns the oldest that is due, or nil. It is due again after a pause that grows with its tries, unless it is closed.
func (l *Ledger) TakePost(ctx context.Context, pause time.Duration) (*Post, error) {
	const due = `due > 0 AND (due <= $1 OR due > $3)` // No pause reaches the horizon, so that time is from a wrong clock.
	posts, err := collect(ctx, l.db, func(rows *sql.Rows) (p Post, err error) {
		var data []byte
		if err = rows.Scan(&p.Webhook, &p.Tries, &data); err == nil {
			err = json.Unmarshal(data, &p.Notice)
		}
		return p, err
	}, `UPDATE notices SET tries = tries + 1, due = $1 + $2 * (tries + 1) * (tries + 1)
		WHERE (key, webhook) IN (SELECT key, webhook FROM notices WHERE `+due+` ORDER BY made LIMIT 1) AND `+due+`
		RETURNING webhook, tries, data`, l.now().UnixMilli(), pause.Milliseconds(), l.horizon())
	if len(posts) == 0 {
		return nil, err
	}
	return &posts[0], err
}

// ClosePost has a post tried no more.
func (l *Ledger) ClosePost(ctx context.Context, p *Post) error {
	return l.exec(ctx, `UPDATE notices SET due = 0 WHERE key = $1 AND webhook = $2`, p.Key, p.Webhook)
}
