package ledger

import (
	"context"
	"time"
)

// greenFor is how long a green base is trusted. Its digest cannot cover the
// machine's toolchains, which do change.
const greenFor = 24 * time.Hour

// IsGreen reports whether the gates lately passed on the base with this digest.
func (l *Ledger) IsGreen(ctx context.Context, digest string) (bool, error) {
	var green bool
	err := l.db.QueryRowContext(ctx, `SELECT COUNT(*) > 0 FROM green_bases WHERE digest = $1 AND at > $2 AND at <= $3`,
		digest, l.now().Add(-greenFor).UnixMilli(), l.horizon()).Scan(&green)
	return green, err
}

// MarkGreen notes that the gates passed on the base with this digest.
func (l *Ledger) MarkGreen(ctx context.Context, digest string) error {
	return l.exec(ctx,
		`INSERT INTO green_bases (digest, at) VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET at = excluded.at`,
		digest, l.now().UnixMilli())
}
